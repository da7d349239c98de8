// Medians and quantiles. Only the neighbours in the sorted order are searched for.
#include "tensor/ops/reduce/sort.h"

#include <math.h>

#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/fold.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// The neighbours in the sorted order of some fractional places, for each row: all are [..., places].
typedef struct {
    Tensor *below, *above;
    Tensor *fraction; // of the way from one to the other; only [places] if all rows have the same
    Tensor *has_nan;  // [..., 1]
    ElementType type; // of the result
} Neighbours;

// Rows along the last axis, with all of the axes merged into it. An empty row becomes one NaN.
static Tensor *tmp_rows_to_rank(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    if (x->dtype == TS_STR) {
        ts_fail_not_numeric(x);
        return NULL;
    }
    if (ts_is_complex(x->dtype))
        return ts_fail_null("complex numbers (%s) have no middle", ts_dtype_name(x->dtype));
    Tensor *rows = ts_tmp(ts_merge_axes_last(x, axes));
    if (!rows || ts_dim(rows, -1) > 0)
        return rows;
    Shape shape = rows->shape;
    shape.dim[shape.rank - 1] = 1;
    return tmp_full(ts_inexact_type(ts_type(x)), &shape, NAN);
}

// `q` is a weak vector of fractions. The neighbours are lent until the enclosing mark ends.
static bool find_neighbours(Tensor *x, Axes axes, Tensor *q, Neighbours *near) {
    Tensor *rows = tmp_rows_to_rank(x, axes);
    if (!rows || !q)
        return false;
    double last = (double)(ts_dim(rows, -1) - 1);
    Tensor *place = tmp_times(last, q);
    Tensor *floor = ts_tmp(ts_floor(place));
    // One search finds the lower neighbours, the upper ones, and the greatest element, which is NaN if any is.
    Tensor *parts[] = {floor, ts_tmp(ts_ceil(place)), tmp_full(ts_type(q), TS_SHAPE(1), last)};
    Tensor *ranks = tmp_convert(ts_tmp(ts_concat(parts, 3, 0)), ts_weak(TS_I64));
    Tensor *found = ts_tmp(ts_sorted_at(rows, ranks));
    near->type = ts_inexact_type(ts_type(x));
    found = tmp_convert(found, ts_working_type(near->type));
    near->below = tmp_slice(found, -1, 0, q->size, 1);
    near->above = tmp_slice(found, -1, q->size, q->size, 1);
    Tensor *greatest = tmp_slice(found, -1, 2 * q->size, 1, 1);
    near->has_nan = ts_tmp(ts_is_nan(greatest));
    near->fraction = tmp_sub(place, floor);
    return near->below && near->above && near->has_nan && near->fraction;
}

// Likewise among the elements that are not NaN. Those come first in the sorted order, but each row has its own number.
static bool find_present_neighbours(Tensor *x, Axes axes, Tensor *q, Neighbours *near) {
    Tensor *rows = tmp_rows_to_rank(x, axes);
    if (!rows || !q)
        return false;
    Tensor *present = tmp_convert(ts_tmp(ts_not(ts_tmp(ts_is_nan(rows)))), ts_weak(TS_BOOL));
    Tensor *count = tmp_convert(ts_tmp(ts_sum(present, ts_last_axis(rows), true)), ts_type(q));
    Tensor *place = tmp_mul(ts_tmp(ts_maximum(tmp_plus(-1, count), tmp_int(0))), q);
    Tensor *floor = ts_tmp(ts_floor(place));
    Tensor *ranks = tmp_convert(tmp_concat_pair(floor, ts_tmp(ts_ceil(place)), -1), ts_weak(TS_I64));
    Tensor *found;
    if (rows->size == ts_dim(rows, -1)) // One row need not be wholly sorted.
        found = ts_tmp(ts_sorted_at(rows, ts_tmp(ts_flatten(ranks, 0))));
    else
        found = ts_tmp(ts_take_along(ts_tmp(ts_sort(rows, -1, false)), ranks, -1));
    near->type = ts_inexact_type(ts_type(x));
    found = tmp_convert(found, ts_working_type(near->type));
    near->below = tmp_slice(found, -1, 0, q->size, 1);
    near->above = tmp_slice(found, -1, q->size, q->size, 1);
    near->has_nan = tmp_equal(count, tmp_int(0));
    near->fraction = tmp_sub(place, floor);
    return near->below && near->above && near->has_nan && near->fraction;
}

typedef bool (*NeighbourSearch)(Tensor *x, Axes axes, Tensor *q, Neighbours *near);

// This form cannot overflow, and is right for infinities.
static Tensor *tmp_weighted_mean(const Neighbours *near) {
    Tensor *from_above = tmp_scale(near->fraction, near->above);
    Tensor *from_below = tmp_scale(tmp_minus(1, near->fraction), near->below);
    return tmp_add(from_below, from_above);
}

// Halving each would round a subnormal number, so that is left for where the sum overflows.
static Tensor *tmp_midpoint(const Neighbours *near) {
    Tensor *sum = tmp_add(near->below, near->above);
    return tmp_where(ts_tmp(ts_is_finite(sum)), tmp_times(0.5, sum), tmp_weighted_mean(near));
}

// Stepping from the nearer end is exact at both ends and between equal neighbours.
static Tensor *tmp_interpolate(const Neighbours *near) {
    Tensor *gap = tmp_sub(near->above, near->below);
    Tensor *up = tmp_add(near->below, tmp_mul(gap, near->fraction));
    Tensor *down = tmp_sub(near->above, tmp_mul(gap, tmp_minus(1, near->fraction)));
    Tensor *nearer = tmp_where(tmp_less(near->fraction, tmp_float(0.5)), up, down);
    return tmp_where(ts_tmp(ts_is_finite(gap)), nearer, tmp_weighted_mean(near));
}

static Tensor *tmp_propagate_nan(const Neighbours *near, Tensor *values) {
    values = tmp_where(near->has_nan, tmp_float(NAN), values);
    return tmp_convert(values, near->type);
}

static Tensor *tmp_seconds_from_earliest(Tensor *times, Axes axes) {
    return tmp_sub(times, ts_tmp_earliest(times, axes, true));
}

static Tensor *median_by(NeighbourSearch find, Tensor *x, Axes axes, bool keepdims) {
    TmpMark mark = ts_tmp_mark();
    if (ts_is_time(x)) {
        Tensor *seconds = ts_tmp(ts_median(tmp_seconds_from_earliest(x, axes), axes, keepdims));
        return ts_tmp_end(mark, ts_add(ts_tmp_earliest(x, axes, keepdims), seconds));
    }
    Tensor *half = tmp_full(ts_weak(TS_F64), TS_SHAPE(1), 0.5);
    Neighbours near;
    if (!find(x, axes, half, &near))
        return ts_tmp_end(mark, NULL);
    Shape shape = ts_reduced_shape(&x->shape, axes, keepdims);
    Tensor *median = tmp_propagate_nan(&near, tmp_midpoint(&near));
    return ts_tmp_end(mark, ts_reshape(median, &shape));
}

Tensor *ts_median(Tensor *x, Axes axes, bool keepdims) {
    return median_by(find_neighbours, x, axes, keepdims);
}

Tensor *ts_median_of_present(Tensor *x, Axes axes, bool keepdims) {
    assert(!ts_is_time(x));
    return median_by(find_present_neighbours, x, axes, keepdims);
}

// Gives its input, of f64, if every element is from 0 to 1.
TS_OP(check_fractions_op) = {
    .name = "check_shares",
    .check = CHECK_FRACTIONS,
    .identity = true,
    .reverse = ts_rule_unchanged,
    .forward = ts_rule_unchanged,
    .batch = ts_batch_unchanged,
};

static Tensor *quantile_by(NeighbourSearch find, Tensor *x, Tensor *q, Axes axes) {
    if (!x || !q)
        return NULL;
    Shape shape = ts_reduced_shape(&x->shape, axes, false);
    for (int i = 0; i < ts_rank(q); i++)
        if (!ts_shape_insert(&shape, i, ts_dim(q, i)))
            return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_is_time(x)) {
        Tensor *seconds = ts_tmp(ts_quantile(tmp_seconds_from_earliest(x, axes), q, axes));
        return ts_tmp_end(mark, ts_add(ts_tmp_earliest(x, axes, false), seconds));
    }
    q = tmp_convert(ts_tmp(ts_flatten(q, 0)), ts_weak(TS_F64));
    q = ts_tmp(TS_APPLY(&check_fractions_op, NULL, q));
    Neighbours near;
    if (!find(x, axes, q, &near))
        return ts_tmp_end(mark, NULL);
    Tensor *quantiles = tmp_propagate_nan(&near, tmp_interpolate(&near));
    return ts_tmp_end(mark, ts_reshape(tmp_move_axis(quantiles, -1, 0), &shape));
}

Tensor *ts_quantile(Tensor *x, Tensor *q, Axes axes) {
    return quantile_by(find_neighbours, x, q, axes);
}

Tensor *ts_quantile_of_present(Tensor *x, Tensor *q, Axes axes) {
    assert(!ts_is_time(x));
    return quantile_by(find_present_neighbours, x, q, axes);
}
