// The position of the greatest or the least element.
#include "tensor/ops/reduce/sort.h"

#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

static bool position_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    out->shape.rank = ((const FoldAxes *)call->attrs)->first;
    return true;
}

#define POSITION_OP .attrs_size = sizeof(FoldAxes), .infer = position_infer, .batch = ts_batch_fold
TS_OP(argmax_op) = {.name = "argmax", POSITION_OP, .fold = FOLD_ARGMAX};
TS_OP(argmin_op) = {.name = "argmin", POSITION_OP, .fold = FOLD_ARGMIN};

// Searches the axes from `first` on as one.
static Tensor *extreme_of_last(Tensor *x, int first, bool greatest) {
    if (!x)
        return NULL;
    const Op *op = greatest ? &argmax_op : &argmin_op;
    if (ts_fold_takes(op->fold, x->dtype))
        return TS_APPLY(op, (&(FoldAxes){first, ts_rank(x)}), x);
    TmpMark mark = ts_tmp_mark();
    if (ts_is_half(x->dtype))
        return ts_tmp_end(mark, extreme_of_last(ts_tmp(ts_cast(x, TS_F32)), first, greatest));
    Tensor *rows = ts_tmp(ts_flatten(x, first));
    return ts_tmp_end(mark, ts_select(ts_tmp(ts_argsort_first(rows, 1, greatest)), -1, 0));
}

static Tensor *arg_extreme(Tensor *x, int64_t axis, bool greatest) {
    int along = 0;
    if (!x || (axis != TS_FLAT && !ts_axis(axis, ts_rank(x), &along)))
        return NULL;
    if (axis == TS_FLAT ? x->size == 0 : ts_dim(x, along) == 0)
        return ts_fail_null("there is no element to choose in an empty tensor of shape %s", TS_SHOW(&x->shape));
    if (axis == TS_FLAT || along == ts_rank(x) - 1)
        return extreme_of_last(x, along, greatest);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, extreme_of_last(ts_tmp(ts_move_axis(x, along, -1)), ts_rank(x) - 1, greatest));
}

Tensor *ts_argmax(Tensor *x, int64_t axis) {
    return arg_extreme(x, axis, true);
}

Tensor *ts_argmin(Tensor *x, int64_t axis) {
    return arg_extreme(x, axis, false);
}
