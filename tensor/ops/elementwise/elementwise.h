// Element-wise operations. They broadcast and promote, and on large tensors are deferred and fused.
#ifndef TENSOR_OPS_ELEMENTWISE_ELEMENTWISE_H
#define TENSOR_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "tensor/graph/op.h"

#define TS_OVERFLOW_MESSAGE \
    "integer overflow: the result does not fit in i64; use a float, or a strong dtype, which wraps"

// Arithmetic (arithmetic.c). Weak integers that overflow and integer division by zero are errors. ts_add joins strings.
Tensor *ts_add(Tensor *a, Tensor *b);
Tensor *ts_sub(Tensor *a, Tensor *b);
Tensor *ts_mul(Tensor *a, Tensor *b);
Tensor *ts_div(Tensor *a, Tensor *b);
Tensor *ts_floor_div(Tensor *a, Tensor *b);
Tensor *ts_mod(Tensor *a, Tensor *b);
Tensor *ts_neg(Tensor *x);
Tensor *ts_abs(Tensor *x);
Tensor *ts_sign(Tensor *x);
Tensor *ts_square(Tensor *x);
Tensor *ts_floor(Tensor *x);
Tensor *ts_ceil(Tensor *x);
Tensor *ts_round(Tensor *x);

// `weight * x`, but 0 wherever the weight is 0, even if x is infinite or NaN. Gradient rules multiply with this.
Tensor *ts_scale(Tensor *weight, Tensor *x);

// `weight / x`, likewise. Unlike a product with 1 / x, it overflows only if its result does.
Tensor *ts_unscale(Tensor *weight, Tensor *x);

// Powers (power.c). They are those of C's `pow`, and an integer exponent keeps its parity in any dtype.
Tensor *ts_pow(Tensor *a, Tensor *b);

// The sum of one or more tensors of one shape (add_n.c), with the accuracy and the check for overflow of ts_sum.
Tensor *ts_add_n(Tensor *const *terms, int count);

// A number of rank 0 in the type of `like` if that is inexact, and otherwise a weak float.
Tensor *ts_number_like(const Tensor *like, double number);

// With a weak float.
Tensor *ts_add_number(Tensor *x, double number);
Tensor *ts_mul_number(Tensor *x, double number);
Tensor *ts_div_number(Tensor *x, double number);

// Comparison and choice (compare.c). Integers are compared exactly. Either bound of ts_clip may be absent.
Tensor *ts_equal(Tensor *a, Tensor *b);
Tensor *ts_not_equal(Tensor *a, Tensor *b);
Tensor *ts_less(Tensor *a, Tensor *b);
Tensor *ts_less_equal(Tensor *a, Tensor *b);
Tensor *ts_greater(Tensor *a, Tensor *b);
Tensor *ts_greater_equal(Tensor *a, Tensor *b);
Tensor *ts_and(Tensor *a, Tensor *b);
Tensor *ts_or(Tensor *a, Tensor *b);
Tensor *ts_not(Tensor *x);
Tensor *ts_is_nan(Tensor *x);
Tensor *ts_is_inf(Tensor *x);
Tensor *ts_is_finite(Tensor *x);
Tensor *ts_where(Tensor *condition, Tensor *a, Tensor *b);
Tensor *ts_maximum(Tensor *a, Tensor *b);
Tensor *ts_minimum(Tensor *a, Tensor *b);
Tensor *ts_clip(Tensor *x, Tensor *low, Tensor *high);

// Checks (guard.c). Whether a bool tensor is true anywhere. This needs its value.
bool ts_holds_anywhere(Tensor *condition, bool *holds);

// Gives x, or fails with the message if `wrong` is true anywhere. If `wrong` is symbolic, the graph checks when it
// runs.
Tensor *ts_unless(Tensor *x, Tensor *wrong, const char *message);

// Gives an i64 sum or product, or fails if it overflowed. `estimate` is the same computed in f64.
Tensor *ts_unless_wrapped(Tensor *result, Tensor *estimate);

// Real and complex functions (math.c).
Tensor *ts_sqrt(Tensor *x);
Tensor *ts_rsqrt(Tensor *x);
Tensor *ts_exp(Tensor *x);
Tensor *ts_expm1(Tensor *x);
Tensor *ts_log(Tensor *x);
Tensor *ts_log1p(Tensor *x);
Tensor *ts_log2(Tensor *x);
Tensor *ts_log10(Tensor *x);
Tensor *ts_sin(Tensor *x);
Tensor *ts_cos(Tensor *x);
Tensor *ts_tan(Tensor *x);
Tensor *ts_asin(Tensor *x);
Tensor *ts_acos(Tensor *x);
Tensor *ts_atan(Tensor *x);
Tensor *ts_atan2(Tensor *y, Tensor *x);
Tensor *ts_sinh(Tensor *x);
Tensor *ts_cosh(Tensor *x);
Tensor *ts_tanh(Tensor *x);
Tensor *ts_erf(Tensor *x);
Tensor *ts_erfinv(Tensor *x);
Tensor *ts_lgamma(Tensor *x);
Tensor *ts_digamma(Tensor *x);

// Parts of complex numbers (complex.c). They also take real ones.
Tensor *ts_complex(Tensor *real, Tensor *imaginary);
Tensor *ts_real(Tensor *x);
Tensor *ts_imag(Tensor *x);
Tensor *ts_conj(Tensor *x);

// Activations (activation.c).
Tensor *ts_relu(Tensor *x);
Tensor *ts_relu_grad(Tensor *gradients, Tensor *features);
Tensor *ts_leaky_relu(Tensor *x, Tensor *slope);
Tensor *ts_sigmoid(Tensor *x);
Tensor *ts_silu(Tensor *x);
Tensor *ts_softplus(Tensor *x);
Tensor *ts_gelu(Tensor *x, bool approximate);

#endif
