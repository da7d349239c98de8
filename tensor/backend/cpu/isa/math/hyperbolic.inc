// Hyperbolic functions of one float type.

// SLEEF's sinh and cosh overflow where exp does, a little before they should. There both are exp(a) / 2.
RARE Vec V(mend_hyperbolic)(Vec y, Vec a) {
    if (!V(any)(y == INFINITY))
        return y;
    Vec root = SLEEF(exp)(a / 2);
    return V(select)(y == INFINITY, root / 2 * root, y);
}

// 2 sinh |x| = m + m / (m + 1), where m = exp |x| - 1.
ALWAYS_INLINE Vec V(sinh)(Vec x) {
    Vec a = V(abs)(x);
    Twofold m = V(twofold_expm1)(a);
    Twofold exponential = V(exact_sum)(m.high, V(splat)(1));
    exponential.low += m.low;
    Twofold twice = V(add_smaller)(m.high, V(twofold_quotient)(m, exponential));
    Vec y = (twice.high + (twice.low + m.low)) * (Real)0.5;
    return V(copy_sign)(WHERE_ORDINARY(a < EXP_ORDINARY, y, V(mend_hyperbolic)(SLEEF(sinh)(a), a)), x);
}

ALWAYS_INLINE Vec V(cosh)(Vec x) {
    Vec a = V(abs)(x);
    Twofold exponential = V(tidy)(V(twofold_exp)((Twofold){a, V(splat)(0)}));
    Twofold twice = V(add_smaller)(exponential.high, V(twofold_quotient)(V(twofold)(1, 0), exponential));
    Vec y = (twice.high + (twice.low + exponential.low)) * (Real)0.5;
    return WHERE_ORDINARY(a < EXP_ORDINARY, y, V(mend_hyperbolic)(SLEEF(cosh)(a), a));
}

#if REAL_BITS == 32
// tanh |x| = m / (m + 2), where m = exp(2|x|) - 1. Networks spend their time in this one, so it keeps no low parts, and
// is within 4 ULP.
ALWAYS_INLINE VecF32 f32_tanh(VecF32 x) {
    VecF32 a = f32_min(f32_splat(F32_TANH_MAX_EXPONENT), f32_abs(x + x));
    VecF32 rounded = f32_rounded_exponent(a);
    VecF32 r = f32_add_multiple(a, rounded - F32_ROUNDER, (float)-M_LN2);
    VecF32 power = f32_power_of_two((VecU32)rounded);
    VecF32 m = f32_fma(f32_expm1_reduced(r), power, power - 1);
    return f32_copy_sign(m / (m + 2), x);
}
#else
// a + b t, where t has the parts `u` and `rest`, and the result is within a factor of 2 of a, unless that is 0.
ALWAYS_INLINE TwofoldF64 f64_affine(VecF64 a, VecF64 b, VecF64 u, VecF64 rest) {
    VecF64 high = f64_fma(b, u + rest, a);
    return (TwofoldF64){high, f64_fma(b, rest, f64_fma(b, u, a - high))};
}

// With |x| = n log(2) / 2 + u, the addition theorem gives (A + B tanh(u)) / (B + A tanh(u)), where A and B are 2^n - 1
// and 2^n + 1. Rounding n down a little keeps the numerator above A / 2. From 20 up the result rounds to 1.
ALWAYS_INLINE VecF64 f64_tanh(VecF64 x) {
    if (!VECTOR_HAS_FMA)
        return SLEEF(tanh)(x);
    VecF64 a = f64_min(f64_splat(20), f64_abs(x));
    VecF64 rounded = f64_add_multiple(f64_splat(ROUNDER), a - 0.01, 2 * M_LOG2E);
    VecF64 n = rounded - ROUNDER;
    VecF64 u = f64_add_multiple(a, n, -M_LN2 / 2);
    VecF64 square = u * u;
    VecF64 rest = f64_fma(u * square, POLYNOMIAL(square, TANH_CURVE), n * (-LN2_LOST / 2));
    VecF64 power = f64_power_of_two((VecU64)rounded);
    TwofoldF64 above = f64_affine(power - 1, power + 1, u, rest);
    TwofoldF64 below = f64_affine(power + 1, power - 1, u, rest);
    above.low += (power + 1) - (power - 1) - 2; // From 2^53 up, A and B are rounded.
    return f64_copy_sign(f64_collapse(f64_twofold_quotient(above, below)), x);
}
#endif
