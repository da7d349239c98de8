// Sorting along the last axis. One operation finds positions. The other is the same as gathering at those, but quicker,
// and finds them only for its derivatives.
#include "tensor/ops/reduce/sort.h"

#include <inttypes.h>

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool sort_infer(const Call *call, TensorType *out) {
    const SortAttrs *attrs = call->attrs;
    int64_t places = attrs->leading;
    if (call->count > 1)
        places = call->in[1]->size;
    out->shape.dim[out->shape.rank - 1] = places;
    return true;
}

static bool argsort_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    return sort_infer(call, out);
}

static Tensor *sort_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (call->count == 1 || !batched[1])
        return ts_apply(call->op, call->in, call->count, call->attrs);
    // The primitives take one vector of ranks. If each example has its own, they are picked from the whole order.
    SortAttrs all = *(const SortAttrs *)call->attrs;
    all.leading = ts_dim(call->in[0], -1);
    TmpMark mark = ts_tmp_mark();
    Tensor *sorted = ts_tmp(TS_APPLY(call->op, &all, call->in[0]));
    Tensor *ranks = tmp_batched_input(call, batched, 1, ts_rank(y));
    if (!batched[0])
        sorted = tmp_expand_dims(sorted, 0);
    return ts_tmp_end(mark, ts_take_along(sorted, ranks, -1));
}

TS_OP(argsort_op) = {
    .name = "argsort",
    .attrs_size = sizeof(SortAttrs),
    .infer = argsort_infer,
    .primitive = PRIM_ARGSORT,
    .batch = sort_batch,
};

// Where in its row each element of a sort's result came from.
static Tensor *tmp_origins(const Tensor *y) {
    const Call *call = ts_call(y);
    return ts_tmp(ts_apply(&argsort_op, call->in, call->count, call->attrs));
}

static Tensor *sort_forward(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_take_along(d, tmp_origins(y), -1);
}

static Tensor *sort_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    if (x->size == 0)
        return ts_retain(dy);
    Shape column = x->shape;
    column.dim[column.rank - 1] = 1;
    Tensor *row_starts = tmp_reshape(tmp_range(0, x->size, ts_dim(x, -1)), &column);
    Tensor *origins = tmp_add(row_starts, tmp_origins(y));
    return ts_reshape(ts_tmp(ts_segment_sum(dy, origins, x->size)), &x->shape);
}

TS_OP(sort_op) = {
    .name = "sort",
    .attrs_size = sizeof(SortAttrs),
    .infer = sort_infer,
    .primitive = PRIM_SORT,
    .keeps = KEEP_INPUTS,
    .reverse = sort_reverse,
    .forward = sort_forward,
    .batch = sort_batch,
};

Tensor *ts_argsort_first(Tensor *x, int64_t count, bool descending) {
    SortAttrs attrs = {.leading = count, .descending = descending};
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, TS_APPLY(&argsort_op, &attrs, ts_tmp_time_keys(x)));
}

Tensor *ts_sorted_at(Tensor *x, Tensor *ranks) {
    return TS_APPLY(&sort_op, &(SortAttrs){0}, x, ranks);
}

static Tensor *along_axis(const Op *op, Tensor *x, int64_t axis, bool descending) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    SortAttrs attrs = {.leading = ts_dim(x, along), .descending = descending};
    if (along == ts_rank(x) - 1)
        return TS_APPLY(op, &attrs, x);
    TmpMark mark = ts_tmp_mark();
    Tensor *rows = ts_tmp(TS_APPLY(op, &attrs, tmp_move_axis(x, along, -1)));
    return ts_tmp_end(mark, ts_move_axis(rows, -1, along));
}

Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, along_axis(&argsort_op, ts_tmp_time_keys(x), axis, descending));
}

Tensor *ts_sort(Tensor *x, int64_t axis, bool descending) {
    if (x && ts_is_real(x->dtype))
        return along_axis(&sort_op, x, axis, descending);
    TmpMark mark = ts_tmp_mark();
    if (ts_is_time(x)) {
        Tensor *keys = ts_tmp(ts_sort(ts_tmp_time_keys(x), axis, descending));
        return ts_tmp_end(mark, ts_retain(ts_tmp_times_of_keys(keys)));
    }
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
