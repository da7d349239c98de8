// The constants of the f32 functions that are written twice: as loops in isa/math/, which explains them, and as
// native code in native/elementary.c.
#ifndef TENSOR_BACKEND_CPU_KERNELS_APPROXIMATIONS_H
#define TENSOR_BACKEND_CPU_KERNELS_APPROXIMATIONS_H

// Adding this rounds a small number to a whole one, n, and leaves n + 127, the exponent field of 2^n, in the low bits.
#define F32_ROUNDER (0x1.8p23F + 127)
// log(2) in two parts, the first so short that its product with any exponent is exact.
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)
// exp is 0 from the first down, even times its argument, and infinite from the second up.
#define F32_EXP_MIN_ARGUMENT (-110.0F)
#define F32_EXP_MAX_ARGUMENT 89.0F

// tanh(x) rounds to 1 from where 2x is this.
#define F32_TANH_MAX_EXPONENT 20.0F

// The coefficients of (exp(r) - 1 - r) / r², for |r| <= log(2) / 2.
#define F32_EXP_CURVE 0.49999997F, 0.16666546F, 0.041667435F, 0.008366265F, 0.0013870675F
// Those of (log(1 + f) - f) / f², for 1 + f from sqrt(1/2) to sqrt(2).
#define F32_LOG_CURVE \
    -0.4999999F, 0.33333948F, -0.25001785F, 0.19962157F, -0.1657003F, 0.14916763F, -0.14309868F, 0.087405376F

#endif
