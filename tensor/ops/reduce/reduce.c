// Reductions. One operation reduces adjacent axes; a set of axes with gaps takes one for each run.
#include "tensor/ops/reduce/reduce.h"

#include <stdlib.h>

#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// A smaller view stays in the cache, so the order in which it is read does not matter.
enum { MIN_REORDERED_SIZE = 8192 };

static FoldAxes axes_of(const Tensor *y) {
    return *(const FoldAxes *)ts_attrs(y);
}

static bool fold_infer(const Call *call, TensorType *out) {
    Tensor *x = call->in[0];
    const FoldAxes *axes = call->attrs;
    if (x->dtype == TS_STR)
        return ts_fail_not_numeric(x);
    if (!ts_fold_takes(call->op->fold, x->dtype))
        return ts_fail("%s is not defined for %s", ts_op_label(call->op), ts_dtype_name(x->dtype));
    for (int axis = axes->first; axis < axes->end; axis++)
        ts_shape_remove(&out->shape, axes->first);
    return true;
}

static bool extreme_infer(const Call *call, TensorType *out) {
    const Shape *shape = &call->in[0]->shape;
    const FoldAxes *axes = call->attrs;
    if (!fold_infer(call, out))
        return false;
    if (ts_shape_product(shape, axes->first, axes->end) == 0)
        return ts_fail("there are no elements to choose from in the shape %s", TS_SHOW(shape));
    return true;
}

Tensor *ts_batch_fold(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    const FoldAxes *axes = call->attrs;
    FoldAxes shifted = {axes->first + 1, axes->end + 1};
    return TS_APPLY(call->op, &shifted, call->in[0]);
}

// Puts the axes that y reduced back into a tensor of y's shape, with length 1, so that it broadcasts against y's input.
static Tensor *tmp_unreduced(const Tensor *y, Tensor *reduced) {
    FoldAxes axes = axes_of(y);
    if (axes.first == 0)
        return reduced;
    Shape shape = ts_input(y, 0)->shape;
    for (int axis = axes.first; axis < axes.end; axis++)
        shape.dim[axis] = 1;
    return tmp_reshape(reduced, &shape);
}

static Tensor *sum_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_broadcast_to(tmp_unreduced(y, dy), &ts_input(y, i)->shape);
}

TS_OP(sum_op) = {.name = "sum",
                 .attrs_size = sizeof(FoldAxes),
                 .infer = fold_infer,
                 .fold = FOLD_SUM,
                 .reverse = sum_reverse,
                 .linear = true,
                 .batch = ts_batch_fold};

// For each position along the middle axis of three, the product of the others. It divides by nothing, so it and its
// derivatives are right at zeros too. Each level of the recursion pairs the first half with the second.
static Tensor *tmp_product_of_others(Tensor *x) {
    if (!x)
        return NULL;
    int64_t length = ts_dim(x, 1);
    if (length <= 1)
        return tmp_full(ts_type(x), &x->shape, 1);
    int64_t half = ts_pieces(length, 2);
    // If the length is odd, the last of the first half is paired with a 1.
    Tensor *padding = tmp_full(ts_type(x), TS_SHAPE(ts_dim(x, 0), length % 2, ts_dim(x, 2)), 1);
    Tensor *front = tmp_slice(x, 1, 0, half, 1);
    Tensor *back = tmp_concat_pair(tmp_slice(x, 1, half, length - half, 1), padding, 1);
    Tensor *other_pairs = tmp_product_of_others(tmp_mul(front, back));
    Tensor *for_front = tmp_mul(other_pairs, back);
    Tensor *for_back = tmp_mul(other_pairs, front);
    return tmp_slice(tmp_concat_pair(for_front, for_back, 1), 1, 0, length, 1);
}

static Tensor *prod_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    FoldAxes axes = axes_of(y);
    int64_t outer = ts_shape_product(&x->shape, 0, axes.first);
    int64_t reduced = ts_shape_product(&x->shape, axes.first, axes.end);
    int64_t inner = ts_shape_product(&x->shape, axes.end, ts_rank(x));
    Tensor *others = tmp_product_of_others(tmp_reshape(x, TS_SHAPE(outer, reduced, inner)));
    Tensor *slope = tmp_conj(tmp_reshape(others, &x->shape));
    return ts_scale(tmp_unreduced(y, dy), slope);
}

TS_OP(prod_op) = {.name = "prod",
                  .attrs_size = sizeof(FoldAxes),
                  .infer = fold_infer,
                  .fold = FOLD_PROD,
                  .keeps = KEEP_INPUTS,
                  .reverse = prod_reverse,
                  .batch = ts_batch_fold};

// Ties share equally. If there is a NaN, that is the result, although it equals nothing.
static Tensor *extreme_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    Tensor *is_nan = ts_tmp(ts_is_nan(x));
    Tensor *chosen = ts_tmp(ts_or(tmp_equal(x, tmp_unreduced(y, y)), is_nan));
    Tensor *ties = ts_tmp(TS_APPLY(&sum_op, ts_attrs(y), tmp_convert(chosen, ts_type(y))));
    Tensor *share = tmp_unreduced(y, tmp_div(dy, ties));
    return ts_where(chosen, share, tmp_number(dy, 0));
}

#define EXTREME                                                                                 \
    .attrs_size = sizeof(FoldAxes), .infer = extreme_infer, .keeps = KEEP_INPUTS | KEEP_OUTPUT, \
    .reverse = extreme_reverse, .batch = ts_batch_fold
TS_OP(max_op) = {.name = "max", EXTREME, .fold = FOLD_MAX};
TS_OP(min_op) = {.name = "min", EXTREME, .fold = FOLD_MIN};

// Whether the axes are not all adjacent. Adding its lowest bit to a set clears the lowest run of bits.
static bool has_gap(Axes axes) {
    Axes lowest = axes & -axes;
    return ((axes + lowest) & axes) != 0;
}

// The run of adjacent axes that ends a set.
static FoldAxes last_run(Axes axes) {
    assert(axes != 0);
    int end = 32 - __builtin_clz(axes);
    int first = end - 1;
    while (first > 0 && ts_has_axis(axes, first - 1))
        first--;
    return (FoldAxes){first, end};
}

// Whether axis a, which precedes b, would be read faster after it. A broadcast axis stays where it is.
static bool belongs_after(const Tensor *x, int64_t a, int64_t b) {
    return x->strides[a] != 0 && llabs(x->strides[a]) < llabs(x->strides[b]);
}

// The axes from the greatest stride to the least, if x is computed and they are not in that order already.
static bool find_memory_order(const Tensor *x, Shape *order) {
    if (!ts_is_computed(x) || x->contiguous || x->size < MIN_REORDERED_SIZE)
        return false;
    bool moves = false;
    order->rank = 0;
    for (int axis = 0; axis < ts_rank(x); axis++) {
        int at = axis;
        while (at > 0 && belongs_after(x, order->dim[at - 1], axis))
            at--;
        moves |= at != axis;
        ts_shape_insert(order, at, axis);
    }
    return moves;
}

static Tensor *tmp_fold(const Op *op, Tensor *x, Axes axes, bool keepdims);

// Reduces a transposed view as it lies in memory, and transposes the small result instead. The axes are kept.
static Tensor *tmp_fold_in_order(const Op *op, Tensor *x, Axes axes, const Shape *order) {
    Shape back = {.rank = order->rank};
    Axes moved = 0;
    for (int axis = 0; axis < order->rank; axis++) {
        back.dim[order->dim[axis]] = axis;
        if (ts_has_axis(axes, (int)order->dim[axis]))
            moved |= ts_only_axis(axis);
    }
    Tensor *as_stored = ts_tmp(ts_permute(x, order));
    return ts_tmp(ts_permute(tmp_fold(op, as_stored, moved, true), &back));
}

// Reduces each run of adjacent axes, the last first, so that the others keep their numbers.
static Tensor *tmp_fold_runs(const Op *op, Tensor *x, Axes axes) {
    // Ties must all be seen at once to get equal shares of a gradient, so the axes are made one run.
    if (op->reverse == extreme_reverse && has_gap(axes) && ts_is_traced(x)) {
        int rank = ts_rank(x);
        x = ts_tmp(ts_move_axes_last(x, axes));
        axes = ts_all_axes(rank) & ~ts_all_axes(rank - __builtin_popcount(axes));
    }
    if (!axes && x->dtype == TS_STR) // No shape rule will see this text, so a cast gives the error.
        return tmp_cast(x, TS_F64);
    while (axes) {
        FoldAxes run = last_run(axes);
        x = ts_tmp(TS_APPLY(op, &run, x));
        axes &= ts_all_axes(run.first);
    }
    return x;
}

// With no axes to reduce, it gives x itself.
static Tensor *tmp_fold(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    if (axes == TS_EVERY_AXIS)
        axes = ts_all_axes(ts_rank(x));
    if (axes > ts_all_axes(ts_rank(x)))
        return ts_fail_null("axis %d is out of range for a tensor of rank %d", 31 - __builtin_clz(axes), ts_rank(x));
    Shape order;
    if (find_memory_order(x, &order)) {
        Tensor *reduced = tmp_fold_in_order(op, x, axes, &order);
        if (keepdims)
            return reduced;
        return ts_tmp(ts_squeeze(reduced, axes));
    }
    Tensor *reduced = tmp_fold_runs(op, x, axes);
    if (!keepdims)
        return reduced;
    Shape kept = ts_reduced_shape(&x->shape, axes, true);
    return tmp_reshape(reduced, &kept);
}

static Tensor *reduce_in_own_type(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_half_to_f32(x), axes, keepdims);
    return ts_tmp_end(mark, ts_convert(result, ts_type(x)));
}

// A result that wrapped is off by a multiple of 2^64, which even the same reduction in floats cannot miss.
static Tensor *unless_wrapped(const Op *op, Tensor *result, Tensor *x, Axes axes, bool keepdims) {
    Tensor *estimate = tmp_fold(op, tmp_cast(x, TS_F64), axes, keepdims);
    Tensor *error = tmp_abs(tmp_sub(estimate, result));
    Tensor *wrapped = ts_tmp(ts_greater(error, tmp_number(estimate, 0x1p63)));
    return ts_unless(result, wrapped, TS_OVERFLOW_MESSAGE);
}

// Integers accumulate in i64, and weak ones must not overflow.
static Tensor *sum_or_product(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x || !ts_is_exact(x->dtype))
        return reduce_in_own_type(op, x, axes, keepdims);
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_as_i64(x), axes, keepdims);
    if (x->weak)
        return ts_tmp_end(mark, unless_wrapped(op, result, x, axes, keepdims));
    return ts_tmp_end(mark, ts_retain(result));
}

Tensor *ts_sum(Tensor *x, Axes axes, bool keepdims) {
    return sum_or_product(&sum_op, x, axes, keepdims);
}

Tensor *ts_prod(Tensor *x, Axes axes, bool keepdims) {
    return sum_or_product(&prod_op, x, axes, keepdims);
}

Tensor *ts_mean(Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    ElementType type = ts_inexact_type(ts_type(x));
    double count = (double)ts_reduced_count(&x->shape, axes);
    TmpMark mark = ts_tmp_mark();
    if (ts_is_exact(x->dtype))
        x = tmp_convert(x, type);
    Tensor *total = tmp_fold(&sum_op, tmp_half_to_f32(x), axes, keepdims);
    Tensor *mean = ts_tmp(ts_div_number(total, count));
    return ts_tmp_end(mark, ts_convert(mean, type));
}

Tensor *ts_amax(Tensor *x, Axes axes, bool keepdims) {
    return reduce_in_own_type(&max_op, x, axes, keepdims);
}

Tensor *ts_amin(Tensor *x, Axes axes, bool keepdims) {
    return reduce_in_own_type(&min_op, x, axes, keepdims);
}

// The extremes of booleans, which also have a value where there are no elements.
TS_OP(any_op) = {
    .name = "any", .attrs_size = sizeof(FoldAxes), .infer = fold_infer, .fold = FOLD_MAX, .batch = ts_batch_fold};
TS_OP(all_op) = {
    .name = "all", .attrs_size = sizeof(FoldAxes), .infer = fold_infer, .fold = FOLD_MIN, .batch = ts_batch_fold};

static Tensor *reduce_truth(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_cast(x, TS_BOOL), axes, keepdims);
    return ts_tmp_end(mark, ts_retain(result));
}

Tensor *ts_any(Tensor *x, Axes axes, bool keepdims) {
    return reduce_truth(&any_op, x, axes, keepdims);
}

Tensor *ts_all(Tensor *x, Axes axes, bool keepdims) {
    return reduce_truth(&all_op, x, axes, keepdims);
}

Tensor *ts_sum_to(Tensor *x, const Shape *shape) {
    if (!x || ts_shape_equal(&x->shape, shape))
        return ts_retain(x);
    int extra = ts_rank(x) - shape->rank;
    Axes axes = 0;
    for (int axis = 0; axis < ts_rank(x); axis++)
        if (axis < extra || shape->dim[axis - extra] != ts_dim(x, axis))
            axes |= ts_only_axis(axis);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_reshape(ts_tmp(ts_sum(x, axes, false)), shape));
}
