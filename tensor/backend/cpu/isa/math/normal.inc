// The error function and its relatives, for one float type.

// From 4 up in f32, and from 6 up in f64, erf rounds to 1.
ALWAYS_INLINE Vec V(erf)(Vec x) {
    if (REAL_BITS == 64 && !VECTOR_HAS_FMA)
        return SLEEF(erf)(x);
    Vec a = V(min)(V(splat)(BY_WIDTH(4, 6)), V(abs)(x));
    Vec near = V(fma)(a, POLYNOMIAL(a * a, ERF_NEAR), a);
    Vec logarithm = POLYNOMIAL(a - 1, ERF_FAR);
    Vec rounded = V(rounded_exponent)(logarithm);
    Vec far = V(fma)(-V(exp_fraction)(logarithm, rounded), V(power_of_two)((Bits)rounded), V(splat)(1));
    return V(copy_sign)(V(select)(a > 1, far, near), x);
}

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
