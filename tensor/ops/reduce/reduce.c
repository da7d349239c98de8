// Reductions. One operation reduces adjacent axes; a set of axes with gaps takes one for each run.
#include "tensor/ops/reduce/reduce.h"

#include <stdlib.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// A smaller view stays in the cache, so the order in which it is read does not matter.
enum { MIN_REORDERED_SIZE = 8192 };

static FoldAxes axes_of(const Tensor *y) {
    return *(const FoldAxes *)ts_attrs(y);
}

static bool fold_infer(const Call *call, TensorType *out) {
    Tensor *x = call->in[0];
    const FoldAxes *axes = call->attrs;
    FoldId fold = call->op->fold;
    if (x->dtype == TS_STR)
        return ts_fail_not_numeric(x);
    if (!ts_fold_takes(fold, x->dtype))
        return ts_fail("%s is not defined for %s", ts_op_label(call->op), ts_dtype_name(x->dtype));
    for (int axis = axes->first; axis < axes->end; axis++)
        ts_shape_remove(&out->shape, axes->first);
    return true;
}

static bool extreme_infer(const Call *call, TensorType *out) {
    const Shape *shape = &call->in[0]->shape;
    const FoldAxes *axes = call->attrs;
    return fold_infer(call, out) && (ts_shape_product(shape, axes->first, axes->end) > 0 ||
                                     ts_fail("there are no elements to choose from in the shape %s", TS_SHOW(shape)));
}

Tensor *ts_batch_fold(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    const FoldAxes *axes = call->attrs;
    return TS_APPLY(call->op, (&(FoldAxes){axes->first + 1, axes->end + 1}), call->in[0]);
}

// Makes something of the shape of the result y broadcast against y's input. This gives a temporary.
static Tensor *spread(const Tensor *y, Tensor *reduced) {
    FoldAxes axes = axes_of(y);
    if (axes.first == 0)
        return reduced;
    Shape shape = ts_input(y, 0)->shape;
    for (int axis = axes.first; axis < axes.end; axis++)
        shape.dim[axis] = 1;
    return ts_tmp(ts_reshape(reduced, &shape));
}

static Tensor *sum_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_broadcast_to(spread(y, dy), &ts_input(y, i)->shape);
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
static Tensor *others(Tensor *x) {
    if (!x || ts_dim(x, 1) <= 1)
        return x ? ts_tmp(ts_full(ts_type(x), &x->shape, 1)) : NULL;
    int64_t length = ts_dim(x, 1), half = ts_pieces(length, 2);
    Tensor *one = ts_tmp(ts_full(ts_type(x), TS_SHAPE(ts_dim(x, 0), length % 2, ts_dim(x, 2)), 1));
    Tensor *front = ts_tmp(ts_slice(x, 1, 0, half, 1));
    Tensor *back = ts_tmp(ts_concat((Tensor *[]){ts_tmp(ts_slice(x, 1, half, length - half, 1)), one}, 2, 1));
    Tensor *other_pairs = others(tmp_mul(front, back));
    Tensor *both = ts_tmp(ts_concat((Tensor *[]){tmp_mul(other_pairs, back), tmp_mul(other_pairs, front)}, 2, 1));
    return ts_tmp(ts_slice(both, 1, 0, length, 1));
}

static Tensor *prod_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    FoldAxes axes = axes_of(y);
    const Shape *folded =
        TS_SHAPE(ts_shape_product(&x->shape, 0, axes.first), ts_shape_product(&x->shape, axes.first, axes.end),
                 ts_shape_product(&x->shape, axes.end, ts_rank(x)));
    Tensor *rest = ts_tmp(ts_reshape(others(ts_tmp(ts_reshape(x, folded))), &x->shape));
    return ts_scale(spread(y, dy), ts_tmp(ts_conj(rest)));
}

TS_OP(prod_op) = {.name = "prod",
                  .attrs_size = sizeof(FoldAxes),
                  .infer = fold_infer,
                  .fold = FOLD_PROD,
                  .keeps = KEEP_INPUTS,
                  .reverse = prod_reverse,
                  .batch = ts_batch_fold};

// Ties share equally.
static Tensor *extreme_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    Tensor *chosen = ts_tmp(ts_or(ts_tmp(ts_equal(x, spread(y, y))), ts_tmp(ts_is_nan(x))));
    Tensor *ties = ts_tmp(TS_APPLY(&sum_op, ts_attrs(y), ts_tmp(ts_convert(chosen, ts_type(y)))));
    return ts_where(chosen, spread(y, tmp_div(dy, ties)), tmp_number(dy, 0));
}

#define EXTREME                                                                                 \
    .attrs_size = sizeof(FoldAxes), .infer = extreme_infer, .keeps = KEEP_INPUTS | KEEP_OUTPUT, \
    .reverse = extreme_reverse, .batch = ts_batch_fold
TS_OP(max_op) = {.name = "max", EXTREME, .fold = FOLD_MAX};
TS_OP(min_op) = {.name = "min", EXTREME, .fold = FOLD_MIN};

// Moves the axes to be reduced to the end, where they are adjacent.
static Tensor *gather_axes(Tensor *x, Axes *axes) {
    Shape order = {0};
    for (unsigned reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < ts_rank(x); axis++)
            if ((*axes >> axis & 1) == reduced)
                order.dim[order.rank++] = axis;
    *axes = ts_all_axes(ts_rank(x)) & ~ts_all_axes(ts_rank(x) - __builtin_popcount(*axes));
    return ts_tmp(ts_permute(x, &order));
}

static bool has_gap(Axes axes) {
    return axes && (axes + (axes & -axes)) & axes;
}

// The axes from the greatest stride to the least, if x is computed and they are not in that order already.
static bool find_memory_order(const Tensor *x, Shape *order) {
    if (!ts_is_computed(x) || x->contiguous || x->size < MIN_REORDERED_SIZE)
        return false;
    bool moves = false;
    for (order->rank = 0; order->rank < ts_rank(x);) {
        int axis = order->rank, at = axis;
        while (at > 0 && x->strides[order->dim[at - 1]] != 0 &&
               llabs(x->strides[order->dim[at - 1]]) < llabs(x->strides[axis]))
            at--;
        moves |= at != axis;
        ts_shape_insert(order, at, axis);
    }
    return moves;
}

static Tensor *fold(const Op *op, Tensor *x, Axes axes, bool keepdims);

// Reduces a transposed view as it lies in memory, and transposes the small result instead. The axes are kept.
static Tensor *fold_in_order(const Op *op, Tensor *x, Axes axes, const Shape *order) {
    Shape back = {.rank = order->rank};
    Axes moved = 0;
    for (int axis = 0; axis < order->rank; axis++) {
        back.dim[order->dim[axis]] = axis;
        moved |= (axes >> order->dim[axis] & 1) << axis;
    }
    return ts_tmp(ts_permute(fold(op, ts_tmp(ts_permute(x, order)), moved, true), &back));
}

// Gives a temporary, or x itself.
static Tensor *fold(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    if (axes == TS_EVERY_AXIS)
        axes = ts_all_axes(ts_rank(x));
    if (axes > ts_all_axes(ts_rank(x)))
        return ts_fail_null("axis %d is out of range for a tensor of rank %d", 31 - __builtin_clz(axes), ts_rank(x));
    Shape order;
    if (find_memory_order(x, &order)) {
        Tensor *reduced = fold_in_order(op, x, axes, &order);
        return keepdims ? reduced : ts_tmp(ts_squeeze(reduced, axes));
    }
    Shape kept;
    kept.rank = ts_rank(x);
    for (int axis = 0; axis < kept.rank; axis++)
        kept.dim[axis] = axes >> axis & 1 ? 1 : ts_dim(x, axis);
    // Ties must all be seen at once to get equal shares of a gradient.
    if (op->reverse == extreme_reverse && has_gap(axes) && ts_is_traced(x))
        x = gather_axes(x, &axes);
    if (!axes && x->dtype == TS_STR)
        x = ts_tmp(ts_cast(x, TS_F64));
    while (axes) {
        int end = 32 - __builtin_clz(axes), first = end - 1;
        while (first > 0 && axes >> (first - 1) & 1)
            first--;
        x = ts_tmp(TS_APPLY(op, (&(FoldAxes){first, end}), x));
        axes &= ts_all_axes(first);
    }
    return keepdims ? ts_tmp(ts_reshape(x, &kept)) : x;
}

static Tensor *reduce_in_own_type(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_convert(fold(op, tmp_widened(x), axes, keepdims), ts_type(x)));
}

// A result that wrapped is off by a multiple of 2^64, which even the same reduction in floats cannot miss.
static Tensor *unless_wrapped(const Op *op, Tensor *result, Tensor *x, Axes axes, bool keepdims) {
    Tensor *estimate = fold(op, ts_tmp(ts_cast(x, TS_F64)), axes, keepdims);
    Tensor *wrapped = ts_tmp(ts_greater(ts_tmp(ts_abs(tmp_sub(estimate, result))), tmp_number(estimate, 0x1p63)));
    return ts_unless(result, wrapped, TS_OVERFLOW_MESSAGE);
}

static Tensor *accumulate(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x || x->dtype > TS_U64)
        return reduce_in_own_type(op, x, axes, keepdims);
    TmpMark mark = ts_tmp_mark();
    Tensor *result = fold(op, x->dtype == TS_I64 ? x : ts_tmp(ts_cast(x, TS_I64)), axes, keepdims);
    return ts_tmp_end(mark, x->weak ? unless_wrapped(op, result, x, axes, keepdims) : ts_retain(result));
}

Tensor *ts_sum(Tensor *x, Axes axes, bool keepdims) {
    return accumulate(&sum_op, x, axes, keepdims);
}

Tensor *ts_prod(Tensor *x, Axes axes, bool keepdims) {
    return accumulate(&prod_op, x, axes, keepdims);
}

Tensor *ts_mean(Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    ElementType type = ts_inexact_type(ts_type(x));
    double count = 1;
    for (int axis = 0; axis < ts_rank(x); axis++)
        count *= axes >> axis & 1 ? (double)ts_dim(x, axis) : 1;
    TmpMark mark = ts_tmp_mark();
    Tensor *total = fold(&sum_op, x->dtype <= TS_U64 ? ts_tmp(ts_convert(x, type)) : tmp_widened(x), axes, keepdims);
    return ts_tmp_end(mark, ts_convert(ts_tmp(ts_div_number(total, count)), type));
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
    return ts_tmp_end(mark, ts_retain(fold(op, ts_tmp(ts_cast(x, TS_BOOL)), axes, keepdims)));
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
            axes |= (Axes)1 << axis;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_reshape(ts_tmp(ts_sum(x, axes, false)), shape));
}
