#include "tensor/ops/shape/batch_axes.h"

#include "tensor/ops/shape/formula.h"

Tensor *ts_batch_stacks(const Call *call, const bool *batched, const Tensor *y) {
    assert(call->count <= TS_MAX_STACKS);
    int rank = ts_rank(ts_stored_result(y, 0));
    Tensor *in[TS_MAX_STACKS];
    for (int i = 0; i < call->count; i++) {
        in[i] = call->in[i];
        if (batched[i])
            in[i] = tmp_batched_input(call, batched, i, rank);
    }
    return ts_apply(call->op, in, call->count, call->attrs);
}
