// The error function and its relatives, for one float type.

#if REAL_BITS == 32
// From 4 up, erf rounds to 1.
ALWAYS_INLINE VecF32 f32_erf(VecF32 x) {
    VecF32 a = f32_min(f32_splat(4), f32_abs(x));
    VecF32 near = f32_fma(a, POLYNOMIAL(a * a, ERF_NEAR), a);
    VecF32 logarithm = POLYNOMIAL(a - 1, ERF_FAR);
    VecF32 rounded = f32_rounded_exponent(logarithm);
    VecF32 far = f32_fma(-f32_exp_fraction(logarithm, rounded), f32_power_of_two((VecU32)rounded), f32_splat(1));
    return f32_copy_sign(f32_select(a > 1, far, near), x);
}
#else
// |x| is r + d, where r is the nearest point in the table. A NaN takes the last point, and stays in d.
ALWAYS_INLINE VecF64 f64_erf(VecF64 x) {
    const double rounder = WHOLE / ERF_POINTS_PER_UNIT; // Adding it leaves the point's number in the low bits.
    VecF64 last = f64_splat((double)ERF_LAST_POINT / ERF_POINTS_PER_UNIT);
    VecF64 rounded = f64_min(f64_abs(x), last) + rounder;
    VecF64 value = {0};
    VecF64 lost = {0};
    VecF64 slope_excess = {0};
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) {
        const ErfPoint *point = &ts_erf_points[(uint32_t)((VecU64)rounded)[lane]];
        value[lane] = point->value;
        lost[lane] = point->lost;
        slope_excess[lane] = point->slope_excess;
    }
    VecF64 r = rounded - rounder;
    VecF64 d = f64_min(last, f64_abs(x)) - r;
    VecF64 u = r * d;
    VecF64 v = d * d;
    VecF64 series = f64_add_multiple(POLYNOMIAL(u, ERF_STEP_C), v, -1.0 / 42);
    series = f64_fma(series, v, POLYNOMIAL(u, ERF_STEP_B));
    series = f64_fma(series, v, u * POLYNOMIAL(u, ERF_STEP_A));
    VecF64 mean_excess = f64_fma(1 + slope_excess, series, slope_excess);
    return f64_copy_sign(value + (d + f64_fma(d, mean_excess, lost)), x);
}
#endif

// erfinv(x) / x - 1, where w = -log(1 - x²) is 4 or more. One in a hundred uniform numbers comes here.
RARE Vec V(erfinv_tail)(Vec w) {
    Vec root = V(sqrt)(w);
    Vec root_low = V(fma)(-root, root, w) / (root + root);
    Vec excess = POLYNOMIAL(root - 3 + root_low, ERFINV_TAIL);
#if REAL_BITS == 64
    excess = V(select)(w < 16, excess, POLYNOMIAL(root - 5 + root_low, ERFINV_END));
#endif
    return V(select)(w == INFINITY, w, excess);
}

ALWAYS_INLINE Vec V(erfinv)(Vec x) {
    Vec w = -V(log)(VECTOR_HAS_FMA ? V(fma)(-x, x, V(splat)(1)) : (1 - x) * (1 + x));
    Vec excess = POLYNOMIAL(w - 2, ERFINV_MIDDLE);
    if (V(any)(w >= 4))
        excess = V(select)(w >= 4, V(erfinv_tail)(w), excess);
    return V(copy_sign)(V(fma)(x, excess, x), x);
}

// w Φ(-a), where Φ is the normal distribution function, and w is a if `weighted` and otherwise 1. Going through 1 + erf
// would lose this tail. It rounds to 0 from where a is cut off.
ALWAYS_INLINE Vec V(normal_tail)(Vec a, bool weighted) {
    a = V(min)(V(splat)(BY_WIDTH(14.5F, 39)), a);
    Vec q = a / (3 + a);
    Twofold exponent = V(exact_product)(a, a * (Real)-0.5);
    Vec rounded = V(rounded_exponent)(exponent.high);
    Vec factor = POLYNOMIAL(q - BY_WIDTH(0.25F, 0.5), NORMAL_TAIL);
    factor = weighted ? factor * q : factor / (3 + a);
    return V(scale_up)(V(fma)(factor, V(exp_excess)(exponent, rounded), factor), rounded, false);
}

ALWAYS_INLINE Vec V(normal_cdf)(Vec x) {
    Vec tail = V(normal_tail)(V(abs)(x), false);
    return V(select)(x > 0, 1 - tail, tail);
}

// x Φ(x)
ALWAYS_INLINE Vec V(gelu)(Vec x) {
    return V(ramp)(x) - V(normal_tail)(V(abs)(x), true);
}
