#include "tensor/ops/shape/batch_axes.h"

#include "tensor/ops/shape/view.h"

Tensor *ts_batch_stacks(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *in[TS_MAX_STACKS];
    for (int i = 0; i < call->count; i++)
        in[i] = batched[i] ? ts_tmp(ts_batched_input(call, batched, i, ts_rank(ts_stored_result(y, 0)))) : call->in[i];
    return ts_apply(call->op, in, call->count, call->attrs);
}
