// Sorting. The operation finds only positions, along the last axis. Values are then gathered,
// which gives them their gradients.
#include "tensor/ops/reduce/sort.h"

#include <inttypes.h>

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

static bool order_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    out->shape.dim[out->shape.rank - 1] =
        call->count > 1 ? call->in[1]->size : ((const SortAttrs *)call->attrs)->leading;
    return true;
}

static Tensor *order_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (call->count == 1 || !batched[1])
        return ts_apply(call->op, call->in, call->count, call->attrs);
    TmpMark mark = ts_tmp_mark();
    Tensor *sorted = ts_tmp(ts_argsort(call->in[0], -1, ((const SortAttrs *)call->attrs)->descending));
    Tensor *ranks = ts_tmp(ts_batched_input(call, batched, 1, ts_rank(y)));
    return ts_tmp_end(mark, ts_take_along(batched[0] ? sorted : ts_tmp(ts_expand_dims(sorted, 0)), ranks, -1));
}

TS_OP(order_op) = {
    .name = "argsort",
    .attrs_size = sizeof(SortAttrs),
    .infer = order_infer,
    .primitive = PRIM_ARGSORT,
    .batch = order_batch,
};

Tensor *ts_argsort_first(Tensor *x, int64_t count, bool descending) {
    return TS_APPLY(&order_op, (&(SortAttrs){count, descending}), x);
}

Tensor *ts_argsort_at(Tensor *x, Tensor *ranks) {
    return TS_APPLY(&order_op, &(SortAttrs){0}, x, ranks);
}

Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    if (along == ts_rank(x) - 1)
        return ts_argsort_first(x, ts_dim(x, along), descending);
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort_first(ts_tmp(ts_move_axis(x, along, -1)), ts_dim(x, along), descending));
    return ts_tmp_end(mark, ts_move_axis(order, -1, along));
}

Tensor *ts_sort(Tensor *x, int64_t axis, bool descending) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_take_along(x, ts_tmp(ts_argsort(x, axis, descending)), axis));
}

Tensor *ts_top_positions(Tensor *x, int64_t k) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0 || k < 0 || k > ts_dim(x, -1))
        return ts_fail_null("cannot take %" PRId64 " from the last axis of a tensor of shape %s", k,
                            TS_SHOW(&x->shape));
    return ts_argsort_first(x, k, true);
}
