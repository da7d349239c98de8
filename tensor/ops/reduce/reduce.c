// Sums, means, products and extremes.
#include "tensor/ops/reduce/reduce.h"

#include <math.h>

#include "tensor/ops/elementwise/times.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/fold.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool fail_no_choice(const Shape *shape) {
    return ts_fail("there are no elements to choose from in the shape %s", TS_SHOW(shape));
}

static bool extreme_infer(const Call *call, TensorType *out) {
    const Shape *shape = &call->in[0]->shape;
    const FoldAxes *axes = call->attrs;
    if (!ts_infer_fold(call, out))
        return false;
    if (ts_shape_product(shape, axes->first, axes->end) == 0)
        return fail_no_choice(shape);
    return true;
}

static Tensor *sum_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_broadcast_to(ts_tmp_unreduced(y, dy), &ts_input(y, i)->shape);
}

TS_OP(sum_op) = {.name = "sum",
                 .attrs_size = sizeof(FoldAxes),
                 .infer = ts_infer_fold,
                 .fold = FOLD_SUM,
                 .reverse = sum_reverse,
                 .linear = true,
                 .batch = ts_batch_fold};

static Tensor *mean_reverse(Tensor *y, Tensor *dy, int i) {
    return sum_reverse(y, ts_tmp(ts_div_number(dy, ts_axes_of_fold(y).divisor)), i);
}

TS_OP(mean_op) = {.name = "mean",
                  .attrs_size = sizeof(FoldAxes),
                  .infer = ts_infer_fold,
                  .fold = FOLD_SUM,
                  .reverse = mean_reverse,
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
    FoldAxes axes = ts_axes_of_fold(y);
    int64_t outer = ts_shape_product(&x->shape, 0, axes.first);
    int64_t reduced = ts_shape_product(&x->shape, axes.first, axes.end);
    int64_t inner = ts_shape_product(&x->shape, axes.end, ts_rank(x));
    Tensor *others = tmp_product_of_others(tmp_reshape(x, TS_SHAPE(outer, reduced, inner)));
    Tensor *slope = tmp_conj(tmp_reshape(others, &x->shape));
    return ts_scale(ts_tmp_unreduced(y, dy), slope);
}

TS_OP(prod_op) = {.name = "prod",
                  .attrs_size = sizeof(FoldAxes),
                  .infer = ts_infer_fold,
                  .fold = FOLD_PROD,
                  .keeps = KEEP_INPUTS,
                  .reverse = prod_reverse,
                  .batch = ts_batch_fold};

// Ties share equally. If there is a NaN, that is the result, although it equals nothing.
static Tensor *extreme_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *x = ts_input(y, i);
    Tensor *is_nan = ts_tmp(ts_is_nan(x));
    Tensor *chosen = ts_tmp(ts_or(tmp_equal(x, ts_tmp_unreduced(y, y)), is_nan));
    Tensor *ties = ts_tmp(TS_APPLY(&sum_op, ts_attrs(y), tmp_convert(chosen, ts_type(y))));
    Tensor *share = ts_tmp_unreduced(y, tmp_div(dy, ties));
    return ts_where(chosen, share, tmp_number(dy, 0));
}

#define EXTREME                                                                                 \
    .attrs_size = sizeof(FoldAxes), .infer = extreme_infer, .keeps = KEEP_INPUTS | KEEP_OUTPUT, \
    .reverse = extreme_reverse, .batch = ts_batch_fold
TS_OP(max_op) = {.name = "max", EXTREME, .fold = FOLD_MAX};
TS_OP(min_op) = {.name = "min", EXTREME, .fold = FOLD_MIN};

// Ties must all be seen at once to get equal shares of a gradient, so the axes are made one run.
static Tensor *tmp_fold(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    Folding folding = {.op = op, .divisor = 1, .gaps = GAPS_RUN_BY_RUN};
    if (x && op->reverse == extreme_reverse && ts_is_traced(x))
        folding.gaps = GAPS_MOVED_LAST;
    return ts_tmp_fold_axes(&folding, x, axes, keepdims);
}

static Tensor *reduce_in_own_type(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_half_to_f32(x), axes, keepdims);
    return ts_tmp_end(mark, ts_convert(result, ts_type(x)));
}

// Integers accumulate in i64, and weak ones must not overflow.
static Tensor *sum_or_product(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x || !ts_is_exact(x->dtype))
        return reduce_in_own_type(op, x, axes, keepdims);
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_as_i64(x), axes, keepdims);
    if (!ts_is_weak_integer(x))
        return ts_tmp_end(mark, ts_retain(result));
    Tensor *estimate = tmp_fold(op, tmp_cast(x, TS_F64), axes, keepdims);
    return ts_tmp_end(mark, ts_unless_wrapped(result, estimate));
}

Tensor *ts_sum(Tensor *x, Axes axes, bool keepdims) {
    return sum_or_product(&sum_op, x, axes, keepdims);
}

Tensor *ts_prod(Tensor *x, Axes axes, bool keepdims) {
    return sum_or_product(&prod_op, x, axes, keepdims);
}

// Large integers that cancel leave little but the rounding of their floats. Their sum then fits i64, and is exact.
static Tensor *tmp_exact_where_small(Tensor *estimate, Tensor *integers, Axes axes, bool keepdims, double count) {
    Tensor *sum = tmp_convert(tmp_fold(&sum_op, integers, axes, keepdims), ts_inexact_type(ts_type(integers)));
    Tensor *fits = tmp_less(tmp_abs(estimate), tmp_float(0x1p62 / count));
    return tmp_where(fits, ts_tmp(ts_div_number(sum, count)), estimate);
}

Tensor *ts_tmp_earliest(Tensor *times, Axes axes, bool keepdims) {
    if (ts_reduced_count(&times->shape, axes) > 0)
        return ts_tmp(ts_amin(times, axes, keepdims));
    Shape shape = ts_reduced_shape(&times->shape, axes, keepdims);
    return tmp_full(ts_type(times), &shape, NAN);
}

static Tensor *mean_of_times(Tensor *times, Axes axes, bool keepdims) {
    TmpMark mark = ts_tmp_mark();
    Tensor *origin = ts_tmp_earliest(times, axes, true);
    Tensor *mean = tmp_add(origin, ts_tmp(ts_mean(tmp_sub(times, origin), axes, true)));
    Shape shape = ts_reduced_shape(&times->shape, axes, keepdims);
    return ts_tmp_end(mark, ts_reshape(mean, &shape));
}

Tensor *ts_mean(Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    if (ts_is_time(x))
        return mean_of_times(x, axes, keepdims);
    ElementType type = ts_inexact_type(ts_type(x));
    double count = (double)ts_reduced_count(&x->shape, axes);
    TmpMark mark = ts_tmp_mark();
    Tensor *terms = ts_is_exact(x->dtype) ? tmp_convert(x, type) : tmp_half_to_f32(x);
    Folding folding = {.op = &mean_op, .divisor = count, .gaps = GAPS_RUN_BY_RUN};
    Tensor *mean = ts_tmp_fold_axes(&folding, terms, axes, keepdims);
    if (mean && x->dtype == TS_I64)
        mean = tmp_exact_where_small(mean, x, axes, keepdims, count);
    return ts_tmp_end(mark, ts_convert(mean, type));
}

// No fold takes text, but one pass finds the first place of its sorted order.
static Tensor *extreme_text(Tensor *text, Axes axes, bool keepdims, bool greatest) {
    TmpMark mark = ts_tmp_mark();
    Tensor *rows = ts_tmp(ts_merge_axes_last(text, axes));
    if (rows && ts_dim(rows, -1) == 0) {
        fail_no_choice(&text->shape);
        return ts_tmp_end(mark, NULL);
    }
    Tensor *places = ts_tmp(ts_argsort_first(rows, 1, greatest));
    Tensor *found = ts_tmp(ts_take_along(rows, places, -1));
    Shape shape = ts_reduced_shape(&text->shape, axes, keepdims);
    return ts_tmp_end(mark, ts_reshape(found, &shape));
}

// A gap wins, as NaN does. It is the greatest key, and has the least ticks.
Tensor *ts_amax(Tensor *x, Axes axes, bool keepdims) {
    if (x && x->dtype == TS_STR)
        return extreme_text(x, axes, keepdims, true);
    if (!ts_is_time(x))
        return reduce_in_own_type(&max_op, x, axes, keepdims);
    TmpMark mark = ts_tmp_mark();
    Tensor *keys = tmp_fold(&max_op, ts_tmp_time_keys(x), axes, keepdims);
    return ts_tmp_end(mark, ts_retain(ts_tmp_times_of_keys(keys)));
}

Tensor *ts_amin(Tensor *x, Axes axes, bool keepdims) {
    if (x && x->dtype == TS_STR)
        return extreme_text(x, axes, keepdims, false);
    if (!ts_is_time(x))
        return reduce_in_own_type(&min_op, x, axes, keepdims);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_from_ticks(tmp_fold(&min_op, ts_tmp(ts_ticks(x)), axes, keepdims)));
}

// The extremes of booleans, which also have a value where there are no elements.
TS_OP(any_op) = {
    .name = "any", .attrs_size = sizeof(FoldAxes), .infer = ts_infer_fold, .fold = FOLD_MAX, .batch = ts_batch_fold};
TS_OP(all_op) = {
    .name = "all", .attrs_size = sizeof(FoldAxes), .infer = ts_infer_fold, .fold = FOLD_MIN, .batch = ts_batch_fold};

static Tensor *reduce_truth(const Op *op, Tensor *x, Axes axes, bool keepdims) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *result = tmp_fold(op, tmp_convert(x, (ElementType){TS_BOOL, x->weak}), axes, keepdims);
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
