// Sorting. The operation finds only positions, along the last axis. Values are then gathered, which gives them their
// gradients.
#include "tensor/ops/reduce/sort.h"

#include <inttypes.h>

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool argsort_infer(const Call *call, TensorType *out) {
    const SortAttrs *attrs = call->attrs;
    int64_t places = attrs->leading;
    if (call->count > 1)
        places = call->in[1]->size;
    out->type.dtype = TS_I64;
    out->shape.dim[out->shape.rank - 1] = places;
    return true;
}

static Tensor *argsort_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (call->count == 1 || !batched[1])
        return ts_apply(call->op, call->in, call->count, call->attrs);
    // The primitive takes one vector of ranks. If each example has its own, they are picked from the whole order.
    const SortAttrs *attrs = call->attrs;
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort(call->in[0], -1, attrs->descending));
    Tensor *ranks = tmp_batched_input(call, batched, 1, ts_rank(y));
    if (!batched[0])
        order = tmp_expand_dims(order, 0);
    return ts_tmp_end(mark, ts_take_along(order, ranks, -1));
}

TS_OP(argsort_op) = {
    .name = "argsort",
    .attrs_size = sizeof(SortAttrs),
    .infer = argsort_infer,
    .primitive = PRIM_ARGSORT,
    .batch = argsort_batch,
};

Tensor *ts_argsort_first(Tensor *x, int64_t count, bool descending) {
    SortAttrs attrs = {.leading = count, .descending = descending};
    return TS_APPLY(&argsort_op, &attrs, x);
}

Tensor *ts_argsort_at(Tensor *x, Tensor *ranks) {
    return TS_APPLY(&argsort_op, &(SortAttrs){0}, x, ranks);
}

Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    if (along == ts_rank(x) - 1)
        return ts_argsort_first(x, ts_dim(x, along), descending);
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort_first(tmp_move_axis(x, along, -1), ts_dim(x, along), descending));
    return ts_tmp_end(mark, ts_move_axis(order, -1, along));
}

Tensor *ts_sort(Tensor *x, int64_t axis, bool descending) {
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort(x, axis, descending));
    return ts_tmp_end(mark, ts_take_along(x, order, axis));
}

Tensor *ts_top_positions(Tensor *x, int64_t k) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0 || k < 0 || k > ts_dim(x, -1))
        return ts_fail_null("cannot take %" PRId64 " from the last axis of a tensor of shape %s", k,
                            TS_SHOW(&x->shape));
    return ts_argsort_first(x, k, true);
}
