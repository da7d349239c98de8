// Clipping gradients by their joint norm.
#include <float.h>

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/nn/optim.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

static Tensor *tmp_as_double(Tensor *x) {
    return tmp_convert(x, ts_weak(TS_F64));
}

// Rows with the same id must be added before they are squared.
static Tensor *tmp_elements(Tensor *gradient) {
    if (!ts_is_sparse(gradient))
        return gradient;
    Tensor *merged = ts_tmp(ts_sparse_merge(gradient));
    return merged ? ts_sparse_values(merged) : NULL;
}

// In double precision, and in multiples of `unit` unless that is NULL.
static Tensor *sum_of_squares(Tensor *x, Tensor *unit) {
    if (!x)
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_is_complex(x->dtype)) {
        Tensor *of_real = ts_tmp(sum_of_squares(tmp_real(x), unit));
        Tensor *of_imaginary = ts_tmp(sum_of_squares(tmp_imag(x), unit));
        return ts_tmp_end(mark, ts_add(of_real, of_imaginary));
    }
    x = tmp_as_double(x);
    if (unit)
        x = tmp_div(x, unit);
    return ts_tmp_end(mark, ts_sum(tmp_square(x), TS_EVERY_AXIS, false));
}

static Tensor *tmp_joint_norm(Tensor *const *gradients, size_t count, Tensor *unit) {
    Tensor *total = tmp_float(0);
    for (size_t i = 0; i < count; i++) {
        if (!gradients[i])
            continue;
        TmpMark mark = ts_tmp_mark();
        Tensor *squares = ts_tmp_end(mark, sum_of_squares(tmp_elements(gradients[i]), unit));
        total = tmp_add(total, ts_tmp(squares));
    }
    return tmp_sqrt(total);
}

static bool has_doubles(Tensor *const *gradients, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (gradients[i] && ts_real_dtype(gradients[i]->dtype) == TS_F64)
            return true;
    return false;
}

// A constant near the largest magnitude, in multiples of which no square that matters leaves the range of doubles.
static Tensor *tmp_unit(Tensor *const *gradients, size_t count) {
    Tensor *largest = tmp_float(DBL_MIN);
    for (size_t i = 0; i < count; i++) {
        if (!gradients[i])
            continue;
        Tensor *x = tmp_elements(gradients[i]);
        if (x && x->size == 0)
            continue;
        Tensor *own = ts_tmp(ts_amax(tmp_abs(x), TS_EVERY_AXIS, false));
        largest = ts_tmp(ts_maximum(largest, tmp_as_double(own)));
    }
    return ts_tmp(ts_stop_gradient(ts_tmp(ts_minimum(largest, tmp_float(DBL_MAX)))));
}

// What is added to the norm before dividing by it. It is PyTorch's for a limit of 1 or more, and shrinks with a smaller
// one, which it would otherwise swamp.
static Tensor *tmp_guard(Tensor *limit) {
    const double guard = 1e-6;
    return ts_tmp(ts_clip(tmp_times(guard, limit), tmp_float(DBL_TRUE_MIN), tmp_float(guard)));
}

static Tensor *tmp_at_most_one(Tensor *x) {
    return ts_tmp(ts_minimum(x, tmp_float(1)));
}

static Tensor *scaled(Tensor *x, Tensor *factor, int times) {
    if (ts_is_sparse(x))
        return ts_sparse_with_values(x, scaled(ts_sparse_values(x), factor, times));
    TmpMark mark = ts_tmp_mark();
    Tensor *product = tmp_half_to_f32(x);
    for (int i = 0; i < times; i++)
        product = tmp_mul(product, factor);
    return ts_tmp_end(mark, ts_convert(product, ts_type(x)));
}

static bool scale_all(Tensor **gradients, size_t count, Tensor *factor, int times) {
    for (size_t i = 0; factor && i < count; i++) {
        if (!gradients[i])
            continue;
        Tensor *product = scaled(gradients[i], factor, times);
        if (!product)
            return false;
        ts_release(gradients[i]);
        gradients[i] = product;
    }
    return factor != NULL;
}

// The norm or the factor may be out of range where the result is not. Their roots are in range.
static bool clip_any_magnitude(Tensor **gradients, size_t count, Tensor *limit) {
    Tensor *unit = has_doubles(gradients, count) ? tmp_unit(gradients, count) : tmp_float(1);
    if (!unit)
        return false;
    Tensor *norm = tmp_joint_norm(gradients, count, unit);
    Tensor *guarded = tmp_add(norm, tmp_div(tmp_guard(limit), unit));
    Tensor *root_of_norm = tmp_mul(tmp_sqrt(guarded), tmp_sqrt(unit));
    Tensor *root_of_factor = tmp_at_most_one(tmp_div(tmp_sqrt(limit), root_of_norm));
    return scale_all(gradients, count, root_of_factor, 2);
}

static bool clip(Tensor **gradients, size_t count, Tensor *limit) {
    const double least_exact_norm = 0x1p-480; // Squares that underflow are far below its own.
    Tensor *norm = tmp_joint_norm(gradients, count, NULL);
    Tensor *factor = tmp_at_most_one(tmp_div(limit, tmp_add(norm, tmp_guard(limit))));
    if (!factor)
        return false;
    if (factor->symbolic)
        return clip_any_magnitude(gradients, count, limit);
    double norm_value, factor_value;
    if (!ts_read_float(norm, &norm_value) || !ts_read_float(factor, &factor_value))
        return false;
    if (norm_value < least_exact_norm || factor_value < FLT_MIN)
        return clip_any_magnitude(gradients, count, limit);
    return scale_all(gradients, count, factor, 1);
}

bool ts_clip_by_norm(Tensor **gradients, size_t count, Tensor *limit) {
    TmpMark mark = ts_tmp_mark();
    bool ok = clip(gradients, count, tmp_as_double(limit));
    ts_tmp_end(mark, NULL);
    return ok;
}
