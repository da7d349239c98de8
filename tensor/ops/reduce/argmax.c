// The position of the greatest or the least element.
#include "tensor/ops/reduce/sort.h"

#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/reduce/fold.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool position_infer(const Call *call, TensorType *out) {
    const FoldAxes *axes = call->attrs;
    assert(axes->end == out->shape.rank);
    out->type.dtype = TS_I64;
    out->shape.rank = axes->first;
    return true;
}

#define POSITION_OP .attrs_size = sizeof(FoldAxes), .infer = position_infer, .batch = ts_batch_fold
TS_OP(argmax_op) = {.name = "argmax", POSITION_OP, .fold = FOLD_ARGMAX};
TS_OP(argmin_op) = {.name = "argmin", POSITION_OP, .fold = FOLD_ARGMIN};

// Searches the axes from `first` on as one.
static Tensor *extreme_of_last(const Op *op, Tensor *x, int first) {
    if (!x)
        return NULL;
    if (ts_fold_takes(op->fold, x->dtype)) {
        FoldAxes axes = ts_fold_axes(first, ts_rank(x));
        return TS_APPLY(op, &axes, x);
    }
    TmpMark mark = ts_tmp_mark();
    if (ts_is_time(x)) { // A gap wins, as NaN does. It is the greatest key, and has the least ticks.
        Tensor *integers = op == &argmax_op ? ts_tmp_time_keys(x) : ts_tmp(ts_ticks(x));
        return ts_tmp_end(mark, extreme_of_last(op, integers, first));
    }
    if (ts_is_half(x->dtype))
        return ts_tmp_end(mark, extreme_of_last(op, tmp_cast(x, TS_F32), first));
    // Any other dtype has an order, and the answer is the first place of the sorted order.
    Tensor *rows = ts_tmp(ts_flatten(x, first));
    Tensor *leading = ts_tmp(ts_argsort_first(rows, 1, op == &argmax_op));
    return ts_tmp_end(mark, ts_select(leading, -1, 0));
}

static Tensor *fail_empty(const Tensor *x) {
    return ts_fail_null("there is no element to choose in an empty tensor of shape %s", TS_SHOW(&x->shape));
}

static Tensor *arg_extreme(const Op *op, Tensor *x, int64_t axis) {
    if (!x)
        return NULL;
    if (axis == TS_FLAT) {
        if (x->size == 0)
            return fail_empty(x);
        return extreme_of_last(op, x, 0);
    }
    int along;
    if (!ts_axis(axis, ts_rank(x), &along))
        return NULL;
    if (ts_dim(x, along) == 0)
        return fail_empty(x);
    int last = ts_rank(x) - 1;
    if (along == last)
        return extreme_of_last(op, x, last);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, extreme_of_last(op, tmp_move_axis(x, along, last), last));
}

Tensor *ts_argmax(Tensor *x, int64_t axis) {
    return arg_extreme(&argmax_op, x, axis);
}

Tensor *ts_argmin(Tensor *x, int64_t axis) {
    return arg_extreme(&argmin_op, x, axis);
}
