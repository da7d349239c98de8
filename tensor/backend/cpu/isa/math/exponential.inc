// Exponentials of one float type.
//
// exp(x) = 2^n exp(r), where n is the nearest whole number to x / log(2) and r = x - n log(2). The functions pass n
// about as `rounded`, which is n + ROUNDER.

// exp is 0 from the first down, even times its argument, and infinite from the second up.
#define EXP_MIN_ARGUMENT BY_WIDTH(F32_EXP_MIN_ARGUMENT, -760.0)
#define EXP_MAX_ARGUMENT BY_WIDTH(F32_EXP_MAX_ARGUMENT, 710.0)

// Up to this magnitude of x, 2^n is a normal number, with some room.
#define EXP_ORDINARY BY_WIDTH(80.0F, 700.0)

ALWAYS_INLINE Vec V(rounded_exponent)(Vec x) {
    return V(add_multiple)(V(splat)(ROUNDER), x, (Real)M_LOG2E);
}

// The number whose exponent field is the low bits of an integer.
ALWAYS_INLINE Vec V(power_of_two)(Bits field) {
    return (Vec)(field << FRACTION_BITS);
}

// x * 2^n. `positive` says whether n may be above 0.
ALWAYS_INLINE Vec V(scale_up)(Vec x, Vec rounded, bool positive) {
#if VECTOR_BYTES == 64
    (void)positive;
    return BY_WIDTH(_mm512_scalef_ps, _mm512_scalef_pd)(x, rounded - ROUNDER);
#else
    // It takes two factors to reach subnormal numbers and infinity.
    Bits field = (Bits)rounded;
    if (!positive)
        return x * V(power_of_two)(field + BY_WIDTH(64, 256)) * BY_WIDTH(0x1p-64F, 0x1p-256);
    Bits half = (field + EXPONENT_BIAS) >> 1;
    return x * V(power_of_two)(half) * V(power_of_two)(field + EXPONENT_BIAS - half);
#endif
}

ALWAYS_INLINE Vec V(expm1_reduced)(Vec r) {
    return V(fma)(r * r, POLYNOMIAL(r, EXP_CURVE), r);
}

// exp(x) / 2^n
ALWAYS_INLINE Vec V(exp_fraction)(Vec x, Vec rounded) {
    Vec n = rounded - ROUNDER;
    Vec r = V(add_multiple)(V(add_multiple)(x, n, -LN2_HEAD), n, -LN2_TAIL);
    Vec one = V(splat)(1);
    return V(fma)(V(fma)(POLYNOMIAL(r, EXP_CURVE), r, one), r, one);
}

// For an x between the limits above.
ALWAYS_INLINE Vec V(exp_bounded)(Vec x, bool positive) {
    if (REAL_BITS == 64 && !VECTOR_HAS_FMA)
        return SLEEF(exp)(x);
    Vec rounded = V(rounded_exponent)(x);
    return V(scale_up)(V(exp_fraction)(x, rounded), rounded, positive);
}

ALWAYS_INLINE Vec V(exp)(Vec x) {
    return V(exp_bounded)(V(min)(V(splat)(EXP_MAX_ARGUMENT), V(max)(V(splat)(EXP_MIN_ARGUMENT), x)), true);
}

// exp(x) for an x that is not above 0.
ALWAYS_INLINE Vec V(exp_negative)(Vec x) {
    return V(exp_bounded)(V(max)(V(splat)(EXP_MIN_ARGUMENT), x), false);
}

// exp(x) / 2^n - 1, for an x that is the result of some formula: exp would magnify its rounding.
ALWAYS_INLINE Vec V(exp_excess)(Twofold x, Vec rounded) {
    Vec n = rounded - ROUNDER;
    return V(expm1_reduced)(V(add_multiple)(x.high, n, -LN2_HEAD) + V(add_multiple)(x.low, n, -LN2_TAIL));
}

// r, for a tidy x. Its high part is exact, given a fused multiply-add.
ALWAYS_INLINE Twofold V(reduce_exponent)(Twofold x, Vec rounded) {
    Vec n = rounded - ROUNDER;
    return (Twofold){V(add_multiple)(x.high, n, (Real)-M_LN2), V(add_multiple)(x.low, n, -LN2_LOST)};
}

// For a tidy x of an ordinary size. The result is not tidy.
ALWAYS_INLINE Twofold V(twofold_exp)(Twofold x) {
    Vec rounded = V(rounded_exponent)(x.high);
    Twofold r = V(reduce_exponent)(x, rounded);
    Vec whole = V(collapse)(r);
    r.low = V(fma)(whole * whole, POLYNOMIAL(whole, EXP_CURVE), r.low);
    Twofold fraction = V(add_smaller)(V(splat)(1), r);
    Vec power = V(power_of_two)((Bits)rounded);
    return (Twofold){fraction.high * power, fraction.low * power};
}

ALWAYS_INLINE Twofold V(twofold_expm1_reduced)(Twofold r) {
    Vec half = r.high * (Real)0.5;
    Vec quadratic = V(fma)(half, r.high, r.high);
    Vec lost = V(fma)(half, r.high, r.high - quadratic);
    Twofold y = V(ordered_sum)(quadratic, V(fma)(r.high * r.high * r.high, POLYNOMIAL(r.high, EXPM1_CURVE), lost));
    y.low += V(fma)(r.low, y.high, r.low);
    return y;
}

// exp(x) - 1 is (2^n - 1) + 2^n (exp(r) - 1), which cancels little.
ALWAYS_INLINE Twofold V(twofold_expm1)(Vec x) {
    Vec rounded = V(rounded_exponent)(x);
    Twofold excess = V(twofold_expm1_reduced)(V(reduce_exponent)((Twofold){x, V(splat)(0)}, rounded));
    Vec power = V(power_of_two)((Bits)rounded);
    Twofold whole = V(exact_sum)(power, V(splat)(-1));
    return V(add_smaller)(whole.high, (Twofold){power * excess.high, V(fma)(power, excess.low, whole.low)});
}

ALWAYS_INLINE Vec V(expm1)(Vec x) {
    Vec y = V(collapse)(V(twofold_expm1)(V(max)(V(splat)(-EXP_ORDINARY / 2), x)));
    return WHERE_ORDINARY(x < EXP_ORDINARY, V(copy_sign)(y, x), SLEEF(expm1)(x));
}
