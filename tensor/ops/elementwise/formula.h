// For writing rules. The results of the tmp_ functions are temporaries, so that a rule can read like its formula.
#ifndef TENSOR_OPS_ELEMENTWISE_FORMULA_H
#define TENSOR_OPS_ELEMENTWISE_FORMULA_H

#include "tensor/ops/elementwise/elementwise.h"

// Shape rules for element-wise operations that give bool, or the real type of their operand.
bool ts_infer_bool(const Call *call, TensorType *out);
bool ts_infer_real(const Call *call, TensorType *out);

// Fails unless the elements are real numbers.
static inline bool ts_need_real(const Tensor *x) {
    return (!ts_is_complex(x->dtype) && x->dtype != TS_STR) ||
           ts_fail("expected real numbers, got %s", ts_dtype_name(x->dtype));
}

// A constant in the type of `like`.
static inline Tensor *tmp_number(const Tensor *like, double number) {
    return ts_tmp(ts_number_like(like, number));
}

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

// f16 and bf16 as f32; anything else as it is.
static inline Tensor *tmp_widened(Tensor *x) {
    return x && ts_is_half(x->dtype) ? ts_tmp(ts_cast(x, TS_F32)) : x;
}

// Where x is zero, `instead`, and elsewhere `value`.
static inline Tensor *tmp_if_zero(Tensor *x, double instead, Tensor *value) {
    return ts_tmp(ts_where(ts_tmp(ts_equal(x, tmp_number(x, 0))), tmp_number(value, instead), value));
}

#endif
