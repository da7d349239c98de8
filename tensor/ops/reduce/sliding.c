#include "tensor/ops/reduce/sliding.h"

#include "tensor/backend/primitives/reduce.h"
#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"

// The axis is the first, but for those that batching has put before it.
typedef struct {
    int64_t axis, width;
} SlidingViewAttrs;

static bool view_infer(const Call *call, TensorType *out) {
    const SlidingViewAttrs *attrs = call->attrs;
    int64_t *windows = &out->shape.dim[attrs->axis];
    *windows = ts_max(*windows - attrs->width + 1, 0);
    int64_t size;
    return ts_shape_insert(&out->shape, (int)attrs->axis + 1, attrs->width) && ts_shape_size(&out->shape, &size);
}

// The next window and the next position in a window are both one step further.
static bool view_strides(const Call *call, Tensor *out, int64_t *offset) {
    const SlidingViewAttrs *attrs = call->attrs;
    for (int axis = 0; axis < ts_rank(out); axis++)
        out->strides[axis] = call->in[0]->strides[axis - (axis > attrs->axis)];
    *offset = 0;
    return true;
}

static Tensor *view_reverse(Tensor *y, Tensor *dy, int i) {
    int axis = (int)((const SlidingViewAttrs *)ts_attrs(y))->axis;
    Tensor *starts = tmp_expand_dims(tmp_range(0, ts_dim(y, axis), 1), 1);
    Tensor *positions = tmp_add(starts, tmp_range(0, ts_dim(y, axis + 1), 1));
    Tensor *terms = tmp_move_axis(tmp_move_axis(dy, axis, 0), axis + 1, 1);
    Tensor *sums = ts_tmp(ts_segment_sum(terms, positions, ts_dim(ts_input(y, i), axis)));
    return ts_move_axis(sums, 0, axis);
}

static Tensor *view_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    SlidingViewAttrs attrs = *(const SlidingViewAttrs *)call->attrs;
    attrs.axis++;
    return TS_APPLY(call->op, &attrs, call->in[0]);
}

TS_OP(sliding_view_op) = {.name = "sliding_view",
                          .attrs_size = sizeof(SlidingViewAttrs),
                          .infer = view_infer,
                          .view = view_strides,
                          .reverse = view_reverse,
                          .linear = true,
                          .batch = view_batch};

Tensor *ts_sliding_view(Tensor *x, int64_t width) {
    assert(width > 0 && (!x || ts_rank(x) > 0));
    return TS_APPLY(&sliding_view_op, &(SlidingViewAttrs){.width = width}, x);
}

static bool sum_infer(const Call *call, TensorType *out) {
    (void)out;
    return ts_need_real(call->in[0]);
}

// A term goes into the sums that end at it and after it, so its gradient is the sum of the window that starts there.
static Tensor *sum_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    SlidingAttrs attrs = *(const SlidingAttrs *)ts_attrs(y);
    attrs.reversed = !attrs.reversed;
    return TS_APPLY(ts_call(y)->op, &attrs, tmp_convert(dy, ts_type(y)));
}

TS_OP(sliding_sum_op) = {.name = "sliding_sum",
                         .attrs_size = sizeof(SlidingAttrs),
                         .infer = sum_infer,
                         .primitive = PRIM_SLIDING_SUM,
                         .reverse = sum_reverse,
                         .linear = true,
                         .batch = ts_batch_unchanged};

static bool argmax_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    return ts_need_real(call->in[0]);
}

TS_OP(sliding_argmax_op) = {.name = "sliding_argmax",
                            .attrs_size = sizeof(SlidingAttrs),
                            .infer = argmax_infer,
                            .primitive = PRIM_SLIDING_ARGMAX,
                            .batch = ts_batch_unchanged};

// The primitives go along the last axis.
static Tensor *along_first_axis(const Op *op, Tensor *x, int64_t width, bool reversed) {
    assert(width > 0);
    SlidingAttrs attrs = {.width = width, .reversed = reversed};
    Tensor *rows = ts_tmp(TS_APPLY(op, &attrs, tmp_move_axis(x, 0, -1)));
    return ts_move_axis(rows, -1, 0);
}

Tensor *ts_sliding_sum(Tensor *x, int64_t width) {
    if (!x || !ts_need_real(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *terms = tmp_convert(x, (ElementType){TS_F64, x->weak || ts_is_exact(x->dtype)});
    return ts_tmp_end(mark, along_first_axis(&sliding_sum_op, terms, width, false));
}

Tensor *ts_sliding_argmax(Tensor *x, int64_t width) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, along_first_axis(&sliding_argmax_op, ts_tmp_time_keys(x), width, false));
}

// Reversing the order would make a NaN lose, so floats are negated. A missing datetime has the least ticks.
Tensor *ts_sliding_argmin(Tensor *x, int64_t width) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_is_float(x->dtype))
        return ts_tmp_end(mark, ts_sliding_argmax(tmp_neg(x), width));
    Tensor *integers = ts_is_time(x) ? ts_tmp(ts_ticks(x)) : x;
    return ts_tmp_end(mark, along_first_axis(&sliding_argmax_op, integers, width, true));
}
