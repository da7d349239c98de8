// Reductions that are formulas over the plain ones.
//
// Fusion stores any intermediate that is still held. So the terms of each sum are built by a function of their own,
// which releases its temporaries before the sum runs, and nothing of the input's size is ever made.
#include "tensor/ops/reduce/statistics.h"

#include <math.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/products/matmul.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/view.h"

static bool is_numeric(Tensor *x) {
    return x && (x->dtype != TS_STR || ts_fail_not_numeric(x));
}

static Tensor *widened(Tensor *x) {
    return ts_convert(x, ts_is_half(x->dtype) ? ts_strong(TS_F32) : ts_inexact_type(ts_type(x)));
}

// Converts a result back to the precision of the input, if that was widened.
static Tensor *narrowed(Tensor *result, const Tensor *x) {
    return ts_is_half(x->dtype) ? ts_cast(result, x->dtype) : ts_retain(result);
}

// Takes over the terms.
static Tensor *reduce_terms(Tensor *(*reduce)(Tensor *, Axes, bool), Tensor *terms, Axes axes, bool keepdims) {
    Tensor *result = reduce(terms, axes, keepdims);
    ts_release(terms);
    return ts_tmp(result);
}

static int64_t count_along(const Tensor *x, Axes axes) {
    int64_t count = 1;
    for (int i = 0; i < ts_rank(x); i++)
        count *= axes >> i & 1 ? ts_dim(x, i) : 1;
    return count;
}

// `value`, except for a constant where `argument` is 0 and the slope would be infinite.
static Tensor *flat_at_zero(Tensor *argument, Tensor *value) {
    if (!value || !ts_is_traced(value))
        return value;
    Tensor *at_zero = ts_tmp(ts_equal(argument, ts_tmp(ts_int(0))));
    return ts_tmp(ts_where(at_zero, ts_tmp(ts_stop_gradient(value)), value));
}

static Tensor *squared_magnitude(Tensor *x) {
    if (!x || !ts_is_complex(x->dtype))
        return ts_square(x);
    return ts_add(tmp_square(ts_tmp(ts_real(x))), tmp_square(ts_tmp(ts_imag(x))));
}

static Tensor *squared_deviations(Tensor *x, Tensor *mean) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, squared_magnitude(tmp_sub(ts_tmp(widened(x)), mean)));
}

static Tensor *wide_variance(Tensor *x, Axes axes, bool keepdims, double ddof) {
    Tensor *mean = reduce_terms(ts_mean, widened(x), axes, true);
    Tensor *sum = reduce_terms(ts_sum, squared_deviations(x, mean), axes, keepdims);
    return ts_tmp(ts_div_number(sum, fmax((double)count_along(x, axes) - ddof, 0)));
}

Tensor *ts_variance(Tensor *x, Axes axes, bool keepdims, double ddof) {
    if (!is_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, narrowed(wide_variance(x, axes, keepdims, ddof), x));
}

Tensor *ts_deviation(Tensor *x, Axes axes, bool keepdims, double ddof) {
    if (!is_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *variance = wide_variance(x, axes, keepdims, ddof);
    return ts_tmp_end(mark, narrowed(flat_at_zero(variance, ts_tmp(ts_sqrt(variance))), x));
}

static Tensor *norm_terms(Tensor *x, double p) {
    TmpMark mark = ts_tmp_mark();
    Tensor *wide = ts_tmp(widened(x));
    if (p == 2)
        return ts_tmp_end(mark, squared_magnitude(wide));
    Tensor *terms = ts_tmp(ts_abs(wide));
    if (p == 0)
        terms = ts_tmp(ts_sign(terms));
    else if (p != 1 && isfinite(p))
        terms = flat_at_zero(terms, ts_tmp(ts_pow(terms, ts_tmp(ts_float(p)))));
    return ts_tmp_end(mark, ts_retain(terms));
}

Tensor *ts_norm(Tensor *x, double p, Axes axes, bool keepdims) {
    if (!is_numeric(x))
        return NULL;
    if (isnan(p))
        return ts_fail_null("p cannot be nan");
    TmpMark mark = ts_tmp_mark();
    bool greatest = p == INFINITY && count_along(x, axes) > 0;
    Tensor *norm = reduce_terms(greatest         ? ts_amax
                                : p == -INFINITY ? ts_amin
                                                 : ts_sum,
                                norm_terms(x, p), axes, keepdims);
    if (p != 0 && p != 1 && isfinite(p))
        norm = flat_at_zero(norm, ts_tmp(p == 2 ? ts_sqrt(norm) : ts_pow(norm, ts_tmp(ts_float(1 / p)))));
    return ts_tmp_end(mark, narrowed(norm, x));
}

// What to subtract so that no exponential overflows: the greatest element, or 0 if that is not finite.
static Tensor *exponent_shift(Tensor *x, Axes axes) {
    Shape shape = ts_reduced_shape(&x->shape, axes, true);
    if (x->size == 0)
        return ts_tmp(ts_zeros((ElementType){TS_I64, true}, &shape));
    Tensor *real = ts_is_complex(x->dtype) ? ts_real(x) : ts_retain(x);
    Tensor *greatest = ts_tmp(ts_stop_gradient(reduce_terms(ts_amax, real, axes, true)));
    greatest = greatest ? ts_tmp(widened(greatest)) : NULL;
    return ts_tmp(ts_where(ts_tmp(ts_is_finite(greatest)), greatest, ts_tmp(ts_int(0))));
}

static Tensor *shifted_exponentials(Tensor *x, Tensor *shift) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_exp(tmp_sub(ts_tmp(widened(x)), shift)));
}

Tensor *ts_logsumexp(Tensor *x, Axes axes, bool keepdims) {
    if (!is_numeric(x))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *shift = exponent_shift(x, axes);
    Tensor *sum = reduce_terms(ts_sum, shifted_exponentials(x, shift), axes, keepdims);
    if (sum && !keepdims)
        shift = ts_tmp(ts_reshape(shift, &sum->shape));
    return ts_tmp_end(mark, narrowed(tmp_add(flat_at_zero(sum, ts_tmp(ts_log(sum))), shift), x));
}

static Tensor *wide_covariance(Tensor *x, double ddof) {
    if (!is_numeric(x))
        return NULL;
    if (ts_rank(x) != 1 && ts_rank(x) != 2)
        return ts_fail_null("expected a matrix with a variable in each column, got shape %s", TS_SHOW(&x->shape));
    Tensor *columns = ts_tmp(ts_flatten(ts_tmp(widened(x)), 1));
    Tensor *centred = tmp_sub(columns, ts_tmp(ts_mean(columns, 1U << 0, true)));
    Tensor *products = ts_tmp(ts_matmul(ts_tmp(ts_mat_transpose(centred)), ts_tmp(ts_conj(centred))));
    return ts_tmp(ts_div_number(products, fmax((double)ts_dim(x, 0) - ddof, 0)));
}

static Tensor *pairwise_result(Tensor *matrix, const Tensor *x) {
    if (!matrix)
        return NULL;
    return narrowed(ts_rank(x) == 1 ? ts_tmp(ts_reshape(matrix, &ts_scalar_shape)) : matrix, x);
}

Tensor *ts_covariance(Tensor *x, double ddof) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, pairwise_result(wide_covariance(x, ddof), x));
}

Tensor *ts_correlation(Tensor *x) {
    TmpMark mark = ts_tmp_mark();
    Tensor *covariance = wide_covariance(x, 0);
    if (!covariance)
        return ts_tmp_end(mark, NULL);
    Tensor *variance = ts_tmp(ts_real(ts_tmp(ts_diagonal(covariance)))), *spread = ts_tmp(ts_sqrt(variance));
    // Rounding must not take the diagonal away from 1, nor anything else beyond it.
    Tensor *scale = ts_tmp(ts_where(ts_tmp(ts_eye(ts_strong(TS_BOOL), ts_dim(covariance, 0))), variance,
                                    tmp_mul(ts_tmp(ts_expand_dims(spread, 1)), spread)));
    Tensor *correlation = tmp_div(covariance, scale);
    if (!ts_is_complex(x->dtype))
        correlation = ts_tmp(ts_clip(correlation, ts_tmp(ts_int(-1)), ts_tmp(ts_int(1))));
    return ts_tmp_end(mark, pairwise_result(correlation, x));
}
