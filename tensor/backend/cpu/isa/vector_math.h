// Elementary functions of vectors, right on NaN, infinities and subnormals.
//
// Those of f64 come from SLEEF. The f32 ones that networks spend their time in are written here, since inlined they are
// several times faster. They stay within 4 ULP. Their polynomials are minimax fits over the ranges stated.
#ifndef TENSOR_BACKEND_CPU_ISA_VECTOR_MATH_H
#define TENSOR_BACKEND_CPU_ISA_VECTOR_MATH_H

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/backend/cpu/kernels/approximations.h"

// SLEEF's header qualifies its return types, which draws warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-qualifiers"
#include <sleef.h>
#pragma GCC diagnostic pop

// SLEEF(sin, 32, u10) is the f32 sine that is within 1.0 ULP, for this width: Sleef_sinf8_u10 on AVX2.
#if VECTOR_BYTES == 64
#define SLEEF_LANES_32 f16
#define SLEEF_LANES_64 d8
#elif VECTOR_BYTES == 32
#define SLEEF_LANES_32 f8
#define SLEEF_LANES_64 d4
#else
#define SLEEF_LANES_32 f4
#define SLEEF_LANES_64 d2
#endif
#define SLEEF(name, bits, bound) REAL_PASTE(Sleef_##name, REAL_PASTE(SLEEF_LANES_, bits, ), _##bound)

// c[0] + c[1] x + c[2] x² + …
#define POLYNOMIAL(x, c) f32_horner(x, c, sizeof(c) / sizeof *(c))
ALWAYS_INLINE VecF32 f32_horner(VecF32 x, const float *c, int count) {
    VecF32 sum = f32_splat(c[count - 1]);
#pragma GCC unroll 16
    for (int i = count - 2; i >= 0; i--)
        sum = f32_fma(sum, x, f32_splat(c[i]));
    return sum;
}

// (exp(r) - 1 - r) / r², for |r| <= log(2) / 2.
ALWAYS_INLINE VecF32 f32_exp_curve(VecF32 r) {
    static const float c[] = {F32_EXP_CURVE};
    return POLYNOMIAL(r, c);
}

ALWAYS_INLINE VecF32 f32_expm1_reduced(VecF32 r) {
    return f32_fma(r * r, f32_exp_curve(r), r);
}

// x * 2^n for x below 2, where `rounded` is n + F32_ROUNDER. `positive` says whether n may be above 0.
ALWAYS_INLINE VecF32 f32_scale_up(VecF32 x, VecF32 rounded, bool positive) {
#if VECTOR_BYTES == 64
    (void)positive;
    return _mm512_scalef_ps(x, rounded - F32_ROUNDER);
#else
    // It takes two factors to reach subnormal numbers and infinity.
    VecU32 field = (VecU32)rounded;
    if (!positive)
        return x * (VecF32)((field + 64) << 23) * 0x1p-64F;
    VecU32 half = (field + 127) >> 1;
    return x * (VecF32)(half << 23) * (VecF32)((field + 127 - half) << 23);
#endif
}

// exp(x) = 2^n exp(r), where n is the nearest whole number to x / log(2) and r = x - n log(2).
ALWAYS_INLINE VecF32 f32_exp_bounded(VecF32 x, bool positive) {
    VecF32 rounded = f32_fma(x, f32_splat((float)M_LOG2E), f32_splat(F32_ROUNDER));
    VecF32 n = rounded - F32_ROUNDER;
    VecF32 r = f32_fma(n, f32_splat(-LN2_LOW), f32_fma(n, f32_splat(-LN2_HIGH), x));
    VecF32 one = f32_splat(1);
    VecF32 exp_r = f32_fma(f32_fma(f32_exp_curve(r), r, one), r, one);
    return f32_scale_up(exp_r, rounded, positive);
}

ALWAYS_INLINE VecF32 f32_exp(VecF32 x) {
    return f32_exp_bounded(f32_min(f32_splat(F32_EXP_MAX_ARGUMENT), f32_max(f32_splat(F32_EXP_MIN_ARGUMENT), x)), true);
}

// exp(x) for an x that is not above 0.
ALWAYS_INLINE VecF32 f32_exp_negative(VecF32 x) {
    return f32_exp_bounded(f32_max(f32_splat(F32_EXP_MIN_ARGUMENT), x), false);
}

// log(x) = n log(2) + log(1 + f), where x = 2^n (1 + f). A subnormal x is first scaled up by 2^23.
ALWAYS_INLINE VecF32 f32_log(VecF32 x) {
    static const float c[] = {F32_LOG_CURVE};
    VecI32 tiny = x < FLT_MIN;
    VecU32 bits = (VecU32)f32_select(tiny, x * 0x1p23F, x);
    VecI32 exponent = (VecI32)(bits - (VecU32)f32_splat((float)M_SQRT1_2)) >> 23;
    VecF32 f = (VecF32)(bits - ((VecU32)exponent << 23)) - 1;
    VecF32 n = __builtin_convertvector(exponent - (tiny & 23), VecF32);
    VecF32 y = f32_fma(n, f32_splat((float)M_LN2), f32_fma(f * f, POLYNOMIAL(f, c), f));
    y = f32_select(x > 0, y, f32_select(x == 0, f32_splat(-INFINITY), f32_splat(NAN)));
    return f32_select(x == INFINITY, x, y);
}

// log(1 + x) for x from 0 to 1.
ALWAYS_INLINE VecF32 f32_log1p_unit(VecF32 x) {
    static const float c[] = {-0.4999993F, 0.33330476F,   -0.24958247F, 0.19693746F,  -0.1535085F,
                              0.10673169F, -0.057594087F, 0.020168265F, -0.003310628F};
    return f32_fma(x * x, POLYNOMIAL(x, c), x);
}

// tanh |x| = m / (m + 2), where m = exp(2|x|) - 1 is found without cancellation. From 10 up it rounds to 1.
ALWAYS_INLINE VecF32 f32_tanh(VecF32 x) {
    VecF32 a = f32_min(f32_splat(F32_TANH_MAX_EXPONENT), f32_abs(x + x));
    VecF32 rounded = f32_fma(a, f32_splat((float)M_LOG2E), f32_splat(F32_ROUNDER));
    VecF32 r = f32_fma(rounded - F32_ROUNDER, f32_splat((float)-M_LN2), a);
    VecF32 power = (VecF32)((VecU32)rounded << 23);
    VecF32 m = f32_fma(f32_expm1_reduced(r), power, power - 1);
    return f32_copy_sign(m / (m + 2), x);
}

ALWAYS_INLINE VecF32 f32_erf(VecF32 x) {
    // erf(x) / x - 1 in x², for |x| <= 1; and log(erfc(1 + t)), for t from 0 to 3, beyond which erf rounds to 1.
    static const float near[] = {0.12837912F, -0.37612325F, 0.11280175F, -0.026711227F, 0.004917484F, -0.00056312163F};
    static const float far[] = {-1.8496056F, -2.63896F, -0.8432181F, -0.04104715F, 0.009046319F, -0.0011569681F};
    VecF32 a = f32_min(f32_splat(4), f32_abs(x));
    VecF32 small = f32_fma(a, POLYNOMIAL(a * a, near), a);
    VecF32 large = 1 - f32_exp_bounded(POLYNOMIAL(a - 1, far), false);
    return f32_copy_sign(f32_select(a > 1, large, small), x);
}

ALWAYS_INLINE VecF32 f32_erfinv(VecF32 x) {
    // erfinv(x) / x as a function of w = -log(1 - x²): in w - 2 for w up to 4, and in sqrt(w) - 3 from there to 16.
    static const float middle[] = {1.3772153F,     0.24976808F,     -0.001968511F, -0.0016922688F, 0.00021633347F,
                                   7.7677705e-06F, -5.0123244e-06F, 2.3103e-07F,   8.308032e-08F};
    static const float tail[] = {2.8329768F,      1.0016751F,     0.009446172F,  -0.0076392535F,
                                 0.0056755207F,   -0.0035887412F, 0.0015235746F, -7.48214e-05F,
                                 -0.00035428847F, 0.00013007046F, 1.3672104e-05F};
    VecF32 w = -f32_log((1 - x) * (1 + x));
    VecF32 ratio = f32_select(w < 4, POLYNOMIAL(w - 2, middle), POLYNOMIAL(f32_sqrt(w) - 3, tail));
    return x * f32_select(w == INFINITY, w, ratio);
}

// w Φ(-a), where Φ is the normal distribution function, and w is a if `weighted` and otherwise 1. Going through 1 + erf
// would lose this tail.
ALWAYS_INLINE VecF32 f32_normal_tail(VecF32 a, bool weighted) {
    // (3 + a) Φ(-a) exp(a² / 2) in q - 1/4, for a from 0 to 14.5, beyond which a Φ(-a) rounds to 0.
    static const float c[] = {1.0463132F,   -1.535348F,  1.1120424F,   -0.105429575F, -0.33514032F,
                              0.024063652F, 0.15096797F, 0.042792685F, -0.111608595F, 0.026351664F};
    a = f32_min(f32_splat(14.5F), a);
    VecF32 q = a / (3 + a);

    // -a² / 2 is `high` + `low`, of which the first is exact, because exp would magnify its rounding.
    VecF32 head = (VecF32)((VecU32)a & ~0xfffU);
    VecF32 high = -0.5F * head * head;
    VecF32 low = -0.5F * (a - head) * (a + head);
    VecF32 rounded = f32_fma(high + low, f32_splat((float)M_LOG2E), f32_splat(F32_ROUNDER));
    VecF32 n = rounded - F32_ROUNDER;
    VecF32 r = f32_fma(n, f32_splat(-LN2_HIGH), high) + f32_fma(n, f32_splat(-LN2_LOW), low);

    VecF32 factor = (weighted ? q : 1 / (3 + a)) * POLYNOMIAL(q - 0.25F, c);
    return f32_scale_up(f32_fma(factor, f32_expm1_reduced(r), factor), rounded, false);
}

// Within 5 ULP.
ALWAYS_INLINE VecF32 f32_normal_cdf(VecF32 x) {
    VecF32 tail = f32_normal_tail(f32_abs(x), false);
    return f32_select(x > 0, 1 - tail, tail);
}

// x Φ(x)
ALWAYS_INLINE VecF32 f32_gelu(VecF32 x) {
    VecF32 tail = f32_normal_tail(f32_abs(x), true);
    return f32_select(x > 0, x - tail, -tail);
}

ALWAYS_INLINE VecF64 f64_exp(VecF64 x) {
    return SLEEF(exp, 64, u10)(x);
}

ALWAYS_INLINE VecF64 f64_exp_negative(VecF64 x) {
    return f64_exp(x);
}

ALWAYS_INLINE VecF64 f64_log(VecF64 x) {
    return SLEEF(log, 64, u10)(x);
}

ALWAYS_INLINE VecF64 f64_log1p_unit(VecF64 x) {
    return SLEEF(log1p, 64, u10)(x);
}

ALWAYS_INLINE VecF64 f64_tanh(VecF64 x) {
    return SLEEF(tanh, 64, u10)(x);
}

ALWAYS_INLINE VecF64 f64_erf(VecF64 x) {
    return SLEEF(erf, 64, u10)(x);
}

ALWAYS_INLINE VecF64 f64_normal_cdf(VecF64 x) {
    return 0.5 * (VecF64)SLEEF(erfc, 64, u15)(f64_min(f64_splat(30), -M_SQRT1_2 * x));
}

ALWAYS_INLINE VecF64 f64_gelu(VecF64 x) {
    return f64_max(f64_splat(-DBL_MAX), x) * f64_normal_cdf(x);
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/activation.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/activation.inc"
#undef REAL_BITS

#endif
