// For writing rules so that they read like their formulas. tmp_f(x) is ts_f(x), lent until the enclosing mark ends.
#ifndef TENSOR_OPS_ELEMENTWISE_FORMULA_H
#define TENSOR_OPS_ELEMENTWISE_FORMULA_H

#include "tensor/ops/elementwise/elementwise.h"

// Shape rules for element-wise operations that give bool, or the real type of their operand.
bool ts_infer_bool(const Call *call, TensorType *out);
bool ts_infer_real(const Call *call, TensorType *out);

// Fails unless the elements are real numbers.
static inline bool ts_need_real(const Tensor *x) {
    if (!ts_is_real(x->dtype))
        return ts_fail("expected real numbers, got %s", ts_dtype_name(x->dtype));
    return true;
}

// Whether x is one real number that is known and needs no gradient.
bool ts_is_constant(const Tensor *x, double *value);

// ---- Constants

static inline Tensor *tmp_int(int64_t value) {
    return ts_tmp(ts_int(value));
}

static inline Tensor *tmp_float(double value) {
    return ts_tmp(ts_float(value));
}

// A constant in the type of `like`.
static inline Tensor *tmp_number(const Tensor *like, double number) {
    return ts_tmp(ts_number_like(like, number));
}

// ---- Conversions

static inline Tensor *tmp_cast(Tensor *x, DType dtype) {
    return ts_tmp(ts_cast(x, dtype));
}

static inline Tensor *tmp_convert(Tensor *x, ElementType type) {
    return ts_tmp(ts_convert(x, type));
}

// Unlike a cast, this leaves a weak integer or boolean weak.
static inline Tensor *tmp_as_i64(Tensor *x) {
    if (!x || x->dtype == TS_I64)
        return x;
    return tmp_convert(x, (ElementType){TS_I64, x->weak});
}

// f16 and bf16 as f32; anything else as it is.
static inline Tensor *tmp_half_to_f32(Tensor *x) {
    if (x && ts_is_half(x->dtype))
        return tmp_cast(x, TS_F32);
    return x;
}

// ---- Arithmetic

static inline Tensor *tmp_add(Tensor *a, Tensor *b) {
    return ts_tmp(ts_add(a, b));
}

static inline Tensor *tmp_sub(Tensor *a, Tensor *b) {
    return ts_tmp(ts_sub(a, b));
}

static inline Tensor *tmp_mul(Tensor *a, Tensor *b) {
    return ts_tmp(ts_mul(a, b));
}

static inline Tensor *tmp_div(Tensor *a, Tensor *b) {
    return ts_tmp(ts_div(a, b));
}

static inline Tensor *tmp_square(Tensor *x) {
    return ts_tmp(ts_square(x));
}

static inline Tensor *tmp_scale(Tensor *weight, Tensor *x) {
    return ts_tmp(ts_scale(weight, x));
}

static inline Tensor *tmp_unscale(Tensor *weight, Tensor *x) {
    return ts_tmp(ts_unscale(weight, x));
}

static inline Tensor *tmp_pow(Tensor *a, Tensor *b) {
    return ts_tmp(ts_pow(a, b));
}

static inline Tensor *tmp_neg(Tensor *x) {
    return ts_tmp(ts_neg(x));
}

static inline Tensor *tmp_abs(Tensor *x) {
    return ts_tmp(ts_abs(x));
}

static inline Tensor *tmp_sqrt(Tensor *x) {
    return ts_tmp(ts_sqrt(x));
}

static inline Tensor *tmp_exp(Tensor *x) {
    return ts_tmp(ts_exp(x));
}

static inline Tensor *tmp_log(Tensor *x) {
    return ts_tmp(ts_log(x));
}

static inline Tensor *tmp_real(Tensor *x) {
    return ts_tmp(ts_real(x));
}

static inline Tensor *tmp_imag(Tensor *x) {
    return ts_tmp(ts_imag(x));
}

static inline Tensor *tmp_conj(Tensor *x) {
    return ts_tmp(ts_conj(x));
}

static inline Tensor *tmp_complex(Tensor *real, Tensor *imaginary) {
    return ts_tmp(ts_complex(real, imaginary));
}

// ---- With a number: number + x, number - x, number * x and number / x

static inline Tensor *tmp_plus(double number, Tensor *x) {
    return ts_tmp(ts_add_number(x, number));
}

static inline Tensor *tmp_minus(double number, Tensor *x) {
    return tmp_sub(tmp_number(x, number), x);
}

static inline Tensor *tmp_times(double number, Tensor *x) {
    return ts_tmp(ts_mul_number(x, number));
}

static inline Tensor *tmp_over(double number, Tensor *x) {
    return tmp_div(tmp_number(x, number), x);
}

// ---- Comparison and choice

static inline Tensor *tmp_equal(Tensor *a, Tensor *b) {
    return ts_tmp(ts_equal(a, b));
}

static inline Tensor *tmp_less(Tensor *a, Tensor *b) {
    return ts_tmp(ts_less(a, b));
}

static inline Tensor *tmp_where(Tensor *condition, Tensor *a, Tensor *b) {
    return ts_tmp(ts_where(condition, a, b));
}

// Where x is zero, `instead`, and elsewhere `value`.
static inline Tensor *tmp_if_zero(Tensor *x, double instead, Tensor *value) {
    Tensor *is_zero = tmp_equal(x, tmp_number(x, 0));
    return tmp_where(is_zero, tmp_number(value, instead), value);
}

#endif
