#include "tensor/ops/reduce/fold.h"

#include <stdlib.h>

#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

// A smaller view stays in the cache, so the order in which it is read does not matter.
enum { MIN_REORDERED_SIZE = 8192 };

bool ts_infer_fold(const Call *call, TensorType *out) {
    Tensor *x = call->in[0];
    const FoldAxes *axes = call->attrs;
    if (!ts_is_number(x->dtype))
        return ts_fail_not_numeric(x);
    if (!ts_fold_takes(call->op->fold, x->dtype))
        return ts_fail("%s is not defined for %s", ts_op_label(call->op), ts_dtype_name(x->dtype));
    if (ts_fold_squares(call->op->fold))
        out->type.dtype = ts_real_dtype(x->dtype);
    for (int axis = axes->end - 1; axis >= 0; axis--)
        if (axis >= axes->first || ts_has_axis(axes->earlier, axis))
            ts_shape_remove(&out->shape, axis);
    return true;
}

Tensor *ts_batch_fold(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    FoldAxes shifted = *(const FoldAxes *)call->attrs;
    shifted.first++;
    shifted.end++;
    shifted.earlier <<= 1;
    return TS_APPLY(call->op, &shifted, call->in[0]);
}

Tensor *ts_tmp_unreduced(const Tensor *y, Tensor *reduced) {
    FoldAxes axes = ts_axes_of_fold(y);
    if (axes.first == 0)
        return reduced;
    Shape shape = ts_reduced_shape(&ts_input(y, 0)->shape, ts_folded_axes(axes), true);
    return tmp_reshape(reduced, &shape);
}

// Whether the axes are not all adjacent. Adding its lowest bit to a set clears the lowest run of bits.
static bool has_gap(Axes axes) {
    Axes lowest = axes & -axes;
    return ((axes + lowest) & axes) != 0;
}

// The run of adjacent axes that ends a set.
static FoldAxes last_run(Axes axes) {
    if (!axes)
        return ts_fold_axes(0, 0);
    int end = 32 - __builtin_clz(axes);
    int first = end - 1;
    while (first > 0 && ts_has_axis(axes, first - 1))
        first--;
    return ts_fold_axes(first, end);
}

// Whether axis a, which precedes b, would be read faster after it. A broadcast axis stays where it is.
static bool belongs_after(const Tensor *x, int64_t a, int64_t b) {
    return x->strides[a] != 0 && llabs(x->strides[a]) < llabs(x->strides[b]);
}

// The axes from the greatest stride to the least, if they are not in that order already.
static bool find_memory_order(const Tensor *x, Shape *order) {
    if (x->contiguous || x->size < MIN_REORDERED_SIZE)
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

// Reduces a transposed view as it lies in memory, and transposes the small result instead. The axes are kept.
static Tensor *tmp_fold_in_order(const Folding *folding, Tensor *x, Axes axes, const Shape *order) {
    Shape back = {.rank = order->rank};
    Axes moved = 0;
    for (int axis = 0; axis < order->rank; axis++) {
        back.dim[order->dim[axis]] = axis;
        if (ts_has_axis(axes, (int)order->dim[axis]))
            moved |= ts_only_axis(axis);
    }
    Tensor *as_stored = ts_tmp(ts_permute(x, order));
    return ts_tmp(ts_permute(ts_tmp_fold_axes(folding, as_stored, moved, true), &back));
}

static Tensor *tmp_fold_at_once(const Folding *folding, Tensor *x, Axes axes) {
    FoldAxes run = last_run(axes);
    run.earlier = axes & ts_all_axes(run.first);
    run.divisor = folding->divisor;
    return ts_tmp(TS_APPLY(folding->op, &run, x));
}

static double power_of_two_from(int64_t least) {
    double power = 1;
    while (power < (double)least)
        power *= 2;
    return power;
}

// Reduces each run of adjacent axes, the last first, so that the others keep their numbers. A mean divides each total
// on the way by a power of two, which keeps it in range and does not round it.
static Tensor *tmp_fold_runs(const Folding *folding, Tensor *x, Axes axes) {
    if (!axes && !ts_is_number(x->dtype)) // No shape rule will see this, so a cast gives the error.
        return tmp_cast(x, TS_F64);
    double divisor = folding->divisor;
    while (x && axes) {
        FoldAxes run = last_run(axes);
        axes &= ts_all_axes(run.first);
        if (!axes)
            run.divisor = divisor;
        else if (folding->divisor != 1)
            run.divisor = power_of_two_from(ts_shape_product(&x->shape, run.first, run.end));
        divisor /= run.divisor;
        x = ts_tmp(TS_APPLY(folding->op, &run, x));
    }
    return x;
}

static Tensor *tmp_fold_across_gaps(const Folding *folding, Tensor *x, Axes axes) {
    if (folding->gaps == GAPS_AT_ONCE)
        return tmp_fold_at_once(folding, x, axes);
    if (folding->gaps == GAPS_MOVED_LAST && has_gap(axes)) {
        int rank = ts_rank(x);
        x = ts_tmp(ts_move_axes_last(x, axes));
        axes = ts_all_axes(rank) & ~ts_all_axes(rank - __builtin_popcount(axes));
    }
    return tmp_fold_runs(folding, x, axes);
}

Tensor *ts_tmp_fold_axes(const Folding *folding, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    if (axes == TS_EVERY_AXIS)
        axes = ts_all_axes(ts_rank(x));
    if (axes > ts_all_axes(ts_rank(x)))
        return ts_fail_null("axis %d is out of range for a tensor of rank %d", 31 - __builtin_clz(axes), ts_rank(x));
    Shape order;
    if (find_memory_order(x, &order)) {
        Tensor *reduced = tmp_fold_in_order(folding, x, axes, &order);
        if (keepdims)
            return reduced;
        return ts_tmp(ts_squeeze(reduced, axes));
    }
    Tensor *reduced = tmp_fold_across_gaps(folding, x, axes);
    if (!keepdims)
        return reduced;
    Shape kept = ts_reduced_shape(&x->shape, axes, true);
    return tmp_reshape(reduced, &kept);
}
