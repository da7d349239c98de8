// Reductions that are formulas over the plain ones.
//
// Fusion stores any intermediate that is still held. So the terms of each sum are built by a function of their own,
// which releases its temporaries before the sum runs, and nothing of the input's size is ever made.
#include "tensor/ops/reduce/statistics.h"

#include <math.h>

#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool check_numeric(Tensor *x) {
    if (!x)
        return false;
    if (x->dtype == TS_STR)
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

static Tensor *squared_magnitude(Tensor *x) {
    if (!x || !ts_is_complex(x->dtype))
        return ts_square(x);
    return ts_add(tmp_square(tmp_real(x)), tmp_square(tmp_imag(x)));
}

static Tensor *squared_deviations(Tensor *x, Tensor *mean) {
    TmpMark mark = ts_tmp_mark();
    Tensor *deviations = tmp_sub(ts_tmp(to_working_type(x)), mean);
    return ts_tmp_end(mark, squared_magnitude(deviations));
}

static Tensor *tmp_variance(Tensor *x, Axes axes, bool keepdims, double ddof) {
    Tensor *mean = tmp_reduce_terms(ts_mean, to_working_type(x), axes, true);
    Tensor *sum = tmp_reduce_terms(ts_sum, squared_deviations(x, mean), axes, keepdims);
    double count = (double)ts_reduced_count(&x->shape, axes);
    return ts_tmp(ts_div_number(sum, fmax(count - ddof, 0)));
}

Tensor *ts_variance(Tensor *x, Axes axes, bool keepdims, double ddof) {
    if (!check_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, to_precision_of(tmp_variance(x, axes, keepdims, ddof), x));
}

Tensor *ts_deviation(Tensor *x, Axes axes, bool keepdims, double ddof) {
    if (!check_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *variance = tmp_variance(x, axes, keepdims, ddof);
    Tensor *deviation = tmp_flat_at_zero(variance, tmp_sqrt(variance));
    return ts_tmp_end(mark, to_precision_of(deviation, x));
}

static Tensor *norm_terms(Tensor *x, double p) {
    TmpMark mark = ts_tmp_mark();
    Tensor *floats = ts_tmp(to_working_type(x));
    if (p == 2)
        return ts_tmp_end(mark, squared_magnitude(floats));
    Tensor *terms = tmp_abs(floats);
    if (p == 0)
        terms = ts_tmp(ts_sign(terms));
    else if (p != 1 && isfinite(p))
        terms = tmp_flat_at_zero(terms, tmp_pow(terms, tmp_float(p)));
    return ts_tmp_end(mark, ts_retain(terms));
}

Tensor *ts_norm(Tensor *x, double p, Axes axes, bool keepdims) {
    if (!check_numeric(x))
        return NULL;
    if (isnan(p))
        return ts_fail_null("p cannot be nan");
    TmpMark mark = ts_tmp_mark();
    // With no elements the norm is 0, which a sum gives and a maximum does not.
    Tensor *(*reduce)(Tensor *, Axes, bool) = ts_sum;
    if (p == INFINITY && ts_reduced_count(&x->shape, axes) > 0)
        reduce = ts_amax;
    else if (p == -INFINITY)
        reduce = ts_amin;
    Tensor *norm = tmp_reduce_terms(reduce, norm_terms(x, p), axes, keepdims);
    if (p == 2)
        norm = tmp_flat_at_zero(norm, tmp_sqrt(norm));
    else if (p != 0 && p != 1 && isfinite(p))
        norm = tmp_flat_at_zero(norm, tmp_pow(norm, tmp_float(1 / p)));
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

static Tensor *tmp_covariance(Tensor *x, double ddof) {
    if (!check_numeric(x))
        return NULL;
    if (ts_rank(x) != 1 && ts_rank(x) != 2)
        return ts_fail_null("expected a matrix with a variable in each column, got shape %s", TS_SHOW(&x->shape));
    Tensor *columns = ts_tmp(ts_flatten(ts_tmp(to_working_type(x)), 1));
    Tensor *centred = tmp_sub(columns, ts_tmp(ts_mean(columns, ts_only_axis(0), true)));
    Tensor *products = ts_tmp(ts_matmul(ts_tmp(ts_mat_transpose(centred)), tmp_conj(centred)));
    return ts_tmp(ts_div_number(products, fmax((double)ts_dim(x, 0) - ddof, 0)));
}

static Tensor *pairwise_result(Tensor *matrix, const Tensor *x) {
    if (!matrix)
        return NULL;
    if (ts_rank(x) == 1)
        matrix = tmp_reshape(matrix, &ts_scalar_shape);
    return to_precision_of(matrix, x);
}

Tensor *ts_covariance(Tensor *x, double ddof) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, pairwise_result(tmp_covariance(x, ddof), x));
}

Tensor *ts_correlation(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    Tensor *covariance = tmp_covariance(x, 0);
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
