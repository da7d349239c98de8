// Medians and quantiles. Only the positions of the neighbours are searched for. Their values are then gathered, which
// gives them their gradients.
#include "tensor/ops/reduce/sort.h"

#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

// The neighbours in the sorted order of some fractional places, for each row: all are [..., places].
typedef struct {
    Tensor *below, *above;
    Tensor *fraction; // of the way from one to the other, [places]
    Tensor *has_nan;  // [..., 1]
    ElementType type; // of the result
} Neighbours;

// Rows along the last axis, with all of the axes merged into it. An empty row becomes one NaN.
static Tensor *rows_to_rank(Tensor *x, Axes axes) {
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
    return ts_tmp(ts_full(ts_inexact_type(ts_type(x)), &shape, NAN));
}

// `q` is a weak vector. The results are temporaries.
static bool find_neighbours(Tensor *x, Axes axes, Tensor *q, Neighbours *near) {
    Tensor *rows = rows_to_rank(x, axes);
    if (!rows || !q)
        return false;
    ElementType index = {TS_I64, true};
    double last = (double)(ts_dim(rows, -1) - 1);
    Tensor *place = ts_tmp(ts_mul_number(q, last)), *floor = ts_tmp(ts_floor(place));
    Tensor *parts[] = {floor, ts_tmp(ts_ceil(place)), ts_tmp(ts_full(ts_type(q), TS_SHAPE(1), last))};
    Tensor *ranks = ts_tmp(ts_convert(ts_tmp(ts_concat(parts, 3, 0)), index));
    Tensor *found = ts_tmp(ts_take_along(rows, ts_tmp(ts_argsort_at(rows, ranks)), -1));
    near->type = ts_inexact_type(ts_type(x));
    found = ts_tmp(ts_convert(found, ts_is_half(x->dtype) ? ts_strong(TS_F32) : near->type));
    near->below = ts_tmp(ts_slice(found, -1, 0, q->size, 1));
    near->above = ts_tmp(ts_slice(found, -1, q->size, q->size, 1));
    near->has_nan = ts_tmp(ts_is_nan(ts_tmp(ts_slice(found, -1, 2 * q->size, 1, 1))));
    near->fraction = tmp_sub(place, floor);
    return near->below && near->above && near->has_nan && near->fraction;
}

// This form cannot overflow, and is right for infinities.
static Tensor *weighted_mean(const Neighbours *near) {
    return tmp_add(ts_tmp(ts_scale(tmp_minus(1, near->fraction), near->below)),
                   ts_tmp(ts_scale(near->fraction, near->above)));
}

// Stepping from the nearer end is exact at both ends and between equal neighbours.
static Tensor *interpolate(const Neighbours *near) {
    Tensor *gap = tmp_sub(near->above, near->below);
    Tensor *up = tmp_add(near->below, tmp_mul(gap, near->fraction));
    Tensor *down = tmp_sub(near->above, tmp_mul(gap, tmp_minus(1, near->fraction)));
    Tensor *nearer = ts_tmp(ts_where(ts_tmp(ts_less(near->fraction, ts_tmp(ts_float(0.5)))), up, down));
    return ts_tmp(ts_where(ts_tmp(ts_is_finite(gap)), nearer, weighted_mean(near)));
}

static Tensor *unless_nan(const Neighbours *near, Tensor *values) {
    return ts_tmp(ts_convert(ts_tmp(ts_where(near->has_nan, ts_tmp(ts_float(NAN)), values)), near->type));
}

Tensor *ts_median(Tensor *x, Axes axes, bool keepdims) {
    TmpMark mark = ts_tmp_mark();
    Neighbours near;
    if (!find_neighbours(x, axes, ts_tmp(ts_full((ElementType){TS_F64, true}, TS_SHAPE(1), 0.5)), &near))
        return ts_tmp_end(mark, NULL);
    Shape shape = ts_reduced_shape(&x->shape, axes, keepdims);
    return ts_tmp_end(mark, ts_reshape(unless_nan(&near, weighted_mean(&near)), &shape));
}

// Gives its input, of f64, if every element is from 0 to 1.
TS_OP(shares_op) = {
    .name = "check_shares",
    .check = CHECK_FRACTIONS,
    .identity = true,
    .reverse = ts_rule_unchanged,
    .forward = ts_rule_unchanged,
    .batch = ts_batch_unchanged,
};

Tensor *ts_quantile(Tensor *x, Tensor *q, Axes axes) {
    if (!x || !q)
        return NULL;
    Shape shape = ts_reduced_shape(&x->shape, axes, false);
    for (int i = 0; i < ts_rank(q); i++)
        if (!ts_shape_insert(&shape, i, ts_dim(q, i)))
            return NULL;
    TmpMark mark = ts_tmp_mark();
    q = ts_tmp(TS_APPLY(&shares_op, NULL, ts_tmp(ts_convert(ts_tmp(ts_flatten(q, 0)), (ElementType){TS_F64, true}))));
    Neighbours near;
    if (!find_neighbours(x, axes, q, &near))
        return ts_tmp_end(mark, NULL);
    return ts_tmp_end(mark, ts_reshape(ts_tmp(ts_move_axis(unless_nan(&near, interpolate(&near)), -1, 0)), &shape));
}
