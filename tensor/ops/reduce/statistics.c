// Reductions that are formulas over the plain ones.
//
// Fusion stores any intermediate that is still held. So the terms of each sum are built by a function of their own,
// which releases its temporaries before the sum runs, and nothing of the input's size is ever made.
#include "tensor/ops/reduce/statistics.h"

#include <math.h>

#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/scaling.h"
#include "tensor/ops/reduce/squares.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool check_numeric(Tensor *x) {
    if (!x)
        return false;
    if (!ts_is_number(x->dtype))
        return ts_fail_not_numeric(x);
    return true;
}

// As floats of at least 32 bits.
static Tensor *to_working_type(Tensor *x) {
    if (!x)
        return NULL;
    return ts_convert(x, ts_working_type(ts_inexact_type(ts_type(x))));
}

// Converts a result back to f16 or bf16, if the input x was that.
static Tensor *to_precision_of(Tensor *result, const Tensor *x) {
    if (ts_is_half(x->dtype))
        return ts_cast(result, x->dtype);
    return ts_retain(result);
}

// Takes over the terms.
static Tensor *tmp_reduce_terms(Tensor *(*reduce)(Tensor *, Axes, bool), Tensor *terms, Axes axes, bool keepdims) {
    Tensor *result = reduce(terms, axes, keepdims);
    ts_release(terms);
    return ts_tmp(result);
}

// `value`, except for a constant where `argument` is 0 and the slope would be infinite.
static Tensor *tmp_flat_at_zero(Tensor *argument, Tensor *value) {
    if (!value || !ts_is_traced(value))
        return value;
    Tensor *at_zero = tmp_equal(argument, tmp_int(0));
    return tmp_where(at_zero, ts_tmp(ts_stop_gradient(value)), value);
}

// As floats with the same differences along the axes.
static Tensor *to_working_differences(Tensor *x, Axes axes) {
    Tensor *shifted = ts_without_offset(x, axes);
    Tensor *floats = to_working_type(shifted);
    ts_release(shifted);
    return floats;
}

static double degrees_of_freedom(const Tensor *x, Axes axes, double ddof) {
    return fmax((double)ts_reduced_count(&x->shape, axes) - ddof, 0);
}

static Tensor *spread(Tensor *x, Axes axes, bool keepdims, double ddof, bool root) {
    if (!check_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    SquareSum sum = {.centred = true, .divisor = degrees_of_freedom(x, axes, ddof), .root = root};
    Tensor *result = ts_tmp(ts_sum_of_squares(ts_tmp(to_working_differences(x, axes)), axes, keepdims, sum));
    return ts_tmp_end(mark, to_precision_of(result, x));
}

Tensor *ts_variance(Tensor *x, Axes axes, bool keepdims, double ddof) {
    return spread(x, axes, keepdims, ddof, false);
}

Tensor *ts_deviation(Tensor *x, Axes axes, bool keepdims, double ddof) {
    return spread(x, axes, keepdims, ddof, true);
}

static Tensor *magnitudes(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_abs(ts_tmp(to_working_type(x))));
}

// The norm for a `p` of 0, 1 or either infinity, which needs no powers.
static Tensor *tmp_plain_norm(Tensor *x, double p, Axes axes, bool keepdims) {
    Tensor *terms = magnitudes(x);
    if (p == 0) {
        Tensor *sizes = ts_tmp(terms);
        Tensor *is_nan = ts_tmp(ts_is_nan(sizes));
        terms = ts_sign(tmp_where(is_nan, tmp_number(sizes, 1), sizes));
    }
    if (p == -INFINITY)
        return tmp_reduce_terms(ts_amin, terms, axes, keepdims);
    // With no elements the norm is 0, which a sum gives and a maximum does not.
    if (p == INFINITY && ts_reduced_count(&x->shape, axes) > 0)
        return tmp_reduce_terms(ts_amax, terms, axes, keepdims);
    return tmp_reduce_terms(ts_sum, terms, axes, keepdims);
}

// What the elements of a norm are measured in: `size / lift`. It is in two parts, so that nothing is divided by a
// subnormal number. Both are NULL for a unit of 1.
typedef struct {
    Tensor *size, *lift;
} NormUnit;

// The unit is the magnitude whose power is the greatest, so that every power is at most 1, however large p is. A small
// p keeps the powers in range by itself, and gives weight to elements whose quotient would underflow.
static bool find_norm_unit(Tensor *x, double p, Axes axes, NormUnit *unit) {
    *unit = (NormUnit){0};
    if (x->size == 0 || (p > -0.5 && p < 1))
        return true;
    Tensor *dominant = ts_tmp(ts_stop_gradient(tmp_plain_norm(x, copysign(INFINITY, p), axes, true)));
    dominant = tmp_where(ts_tmp(ts_is_finite(dominant)), tmp_if_zero(dominant, 1, dominant), tmp_number(dominant, 1));
    unit->lift = ts_tmp(ts_unit_scale(dominant, TS_ANY_EXPONENT));
    unit->size = tmp_mul(dominant, unit->lift);
    return unit->size != NULL;
}

static Tensor *powers(Tensor *x, double p, NormUnit unit) {
    TmpMark mark = ts_tmp_mark();
    Tensor *bases = ts_tmp(magnitudes(x));
    if (unit.size)
        bases = tmp_div(tmp_mul(bases, unit.lift), unit.size);
    return ts_tmp_end(mark, ts_retain(tmp_flat_at_zero(bases, tmp_pow(bases, tmp_float(p)))));
}

static Tensor *tmp_power_norm(Tensor *x, double p, Axes axes, bool keepdims) {
    NormUnit unit;
    if (!find_norm_unit(x, p, axes, &unit))
        return NULL;
    Tensor *sum = tmp_reduce_terms(ts_sum, powers(x, p, unit), axes, true);
    Tensor *norm = tmp_flat_at_zero(sum, tmp_pow(sum, tmp_float(1 / p)));
    if (unit.size)
        norm = tmp_div(tmp_mul(norm, unit.size), unit.lift);
    Shape shape = ts_reduced_shape(&x->shape, axes, keepdims);
    return tmp_reshape(norm, &shape);
}

Tensor *ts_norm(Tensor *x, double p, Axes axes, bool keepdims) {
    if (!check_numeric(x))
        return NULL;
    if (isnan(p))
        return ts_fail_null("p cannot be nan");
    TmpMark mark = ts_tmp_mark();
    Tensor *norm;
    if (p == 2)
        norm = ts_tmp(
            ts_sum_of_squares(ts_tmp(to_working_type(x)), axes, keepdims, (SquareSum){.divisor = 1, .root = true}));
    else if (p == 0 || p == 1 || isinf(p))
        norm = tmp_plain_norm(x, p, axes, keepdims);
    else
        norm = tmp_power_norm(x, p, axes, keepdims);
    return ts_tmp_end(mark, to_precision_of(norm, x));
}

// What to subtract so that no exponential overflows: the greatest element, or 0 if that is not finite.
static Tensor *tmp_exponent_shift(Tensor *x, Axes axes) {
    Shape shape = ts_reduced_shape(&x->shape, axes, true);
    if (x->size == 0)
        return tmp_zeros(ts_weak(TS_I64), &shape);
    Tensor *greatest = tmp_reduce_terms(ts_amax, ts_real(x), axes, true);
    greatest = ts_tmp(ts_stop_gradient(greatest));
    greatest = ts_tmp(to_working_type(greatest));
    return tmp_where(ts_tmp(ts_is_finite(greatest)), greatest, tmp_int(0));
}

static Tensor *shifted_exponentials(Tensor *x, Tensor *shift) {
    TmpMark mark = ts_tmp_mark();
    Tensor *shifted = tmp_sub(ts_tmp(to_working_type(x)), shift);
    return ts_tmp_end(mark, ts_exp(shifted));
}

Tensor *ts_logsumexp(Tensor *x, Axes axes, bool keepdims) {
    if (!check_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *shift = tmp_exponent_shift(x, axes);
    Tensor *sum = tmp_reduce_terms(ts_sum, shifted_exponentials(x, shift), axes, keepdims);
    if (sum && !keepdims)
        shift = tmp_reshape(shift, &sum->shape);
    Tensor *log_sum = tmp_flat_at_zero(sum, tmp_log(sum));
    return ts_tmp_end(mark, to_precision_of(tmp_add(log_sum, shift), x));
}

static Tensor *tmp_mean_products(Tensor *centred, double divisor) {
    Tensor *products = ts_tmp(ts_matmul(ts_tmp(ts_mat_transpose(centred)), tmp_conj(centred)));
    return ts_tmp(ts_div_number(products, divisor));
}

// Sets the covariance by the plain formula if that turns out to be right, and otherwise NULL. It is right if every
// variance is far from both ends of the dtype's range, and far above what the rounding of its mean adds to it.
static bool try_plain_covariance(Tensor *columns, double divisor, Tensor **covariance) {
    Tensor *means = ts_tmp(ts_mean(columns, ts_only_axis(0), true));
    *covariance = tmp_mean_products(tmp_sub(columns, means), divisor);
    Tensor *variances = tmp_real(ts_tmp(ts_diagonal(*covariance)));
    double epsilon = ts_dtype_epsilon(columns->dtype);
    Tensor *least = ts_tmp(ts_maximum(tmp_times(epsilon, tmp_square(tmp_abs(means))), tmp_float(0x1p-60)));
    Tensor *ordinary = ts_tmp(ts_and(tmp_less(least, variances), tmp_less(variances, tmp_float(0x1p60))));
    bool any_other;
    if (!ts_holds_anywhere(ts_tmp(ts_not(ordinary)), &any_other))
        return false;
    if (any_other)
        *covariance = NULL;
    return true;
}

// The covariance of the columns after each is multiplied by its element of `*scale`: the power of two nearest to 1 that
// brings its magnitude between 2^-leeway and 2^leeway. Ordinary values need no scaling, and get 1.
static Tensor *tmp_scaled_covariance(Tensor *x, double ddof, int leeway, Tensor **scale) {
    if (!check_numeric(x))
        return NULL;
    if (ts_rank(x) != 1 && ts_rank(x) != 2)
        return ts_fail_null("expected a matrix with a variable in each column, got shape %s", TS_SHOW(&x->shape));
    Axes down = ts_only_axis(0);
    Tensor *columns = ts_tmp(ts_flatten(ts_tmp(to_working_differences(x, down)), 1));
    double divisor = degrees_of_freedom(x, down, ddof);
    Tensor *plain = NULL;
    if (!columns || (!columns->symbolic && !try_plain_covariance(columns, divisor, &plain)))
        return NULL;
    if (plain) {
        *scale = tmp_full(ts_type(plain), TS_SHAPE(1), 1);
        return plain;
    }
    Tensor *sizes = ts_tmp(ts_norm(columns, INFINITY, down, false));
    *scale = tmp_div(ts_tmp(ts_unit_scale(sizes, TS_ANY_EXPONENT)), ts_tmp(ts_unit_scale(sizes, leeway)));
    return tmp_mean_products(ts_tmp(ts_centred(tmp_mul(columns, *scale), down)), divisor);
}

static Tensor *pairwise_result(Tensor *matrix, const Tensor *x) {
    if (!matrix)
        return NULL;
    if (ts_rank(x) == 1)
        matrix = tmp_reshape(matrix, &ts_scalar_shape);
    return to_precision_of(matrix, x);
}

Tensor *ts_covariance(Tensor *x, double ddof) {
    // This keeps the sums of products within f32. Scaling further would only make the gradient overflow sooner.
    enum { LEEWAY = 40 };
    TmpMark mark = ts_tmp_mark();
    Tensor *scale = NULL;
    Tensor *scaled = tmp_scaled_covariance(x, ddof, LEEWAY, &scale);
    Tensor *covariance = tmp_div(tmp_div(scaled, scale), tmp_expand_dims(scale, 1));
    return ts_tmp_end(mark, pairwise_result(covariance, x));
}

Tensor *ts_correlation(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    Tensor *unused;
    Tensor *covariance = tmp_scaled_covariance(x, 0, 0, &unused);
    if (!covariance)
        return ts_tmp_end(mark, NULL);
    Tensor *variance = tmp_real(ts_tmp(ts_diagonal(covariance)));
    Tensor *deviation = tmp_sqrt(variance);
    Tensor *products = tmp_mul(tmp_expand_dims(deviation, 1), deviation);
    // Rounding must not take the diagonal away from 1, nor anything else beyond it.
    Tensor *on_diagonal = ts_tmp(ts_eye(ts_strong(TS_BOOL), ts_dim(covariance, 0)));
    Tensor *scale = tmp_where(on_diagonal, variance, products);
    Tensor *correlation = tmp_div(covariance, scale);
    if (!ts_is_complex(x->dtype))
        correlation = ts_tmp(ts_clip(correlation, tmp_int(-1), tmp_int(1)));
    return ts_tmp_end(mark, pairwise_result(correlation, x));
}
