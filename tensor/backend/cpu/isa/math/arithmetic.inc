// What the functions of one float type are made of: rounding, polynomials, and arithmetic with twice the digits.

ALWAYS_INLINE bool V(all)(Mask mask) {
    return V(mask_bits)(mask) == (1U << LANES) - 1;
}

// x where the mask is set, and 0 elsewhere.
ALWAYS_INLINE Vec V(keep)(Mask mask, Vec x) {
    return (Vec)((Mask)x & mask);
}

// x, negated where `sign` is negative or -0.
ALWAYS_INLINE Vec V(times_sign)(Vec x, Vec sign) {
    return (Vec)((Mask)x ^ ((Mask)sign & (Mask)V(splat)(-0.0F)));
}

// total + x * factor
ALWAYS_INLINE Vec V(add_multiple)(Vec total, Vec x, Real factor) {
    return V(fma)(x, V(splat)(factor), total);
}

#if VECTOR_BYTES == 64
#define ROUND_BY(mode) BY_WIDTH(_mm512_roundscale_ps, _mm512_roundscale_pd)(x, (mode) | _MM_FROUND_NO_EXC)
#elif VECTOR_BYTES == 32
#define ROUND_BY(mode) BY_WIDTH(_mm256_round_ps, _mm256_round_pd)(x, (mode) | _MM_FROUND_NO_EXC)
#endif

// Ties go to even.
ALWAYS_INLINE Vec V(round)(Vec x) {
#ifdef ROUND_BY
    return ROUND_BY(_MM_FROUND_TO_NEAREST_INT);
#else
    Vec a = V(abs)(x);
    return V(select)(a < WHOLE, V(copy_sign)(a + WHOLE - WHOLE, x), x);
#endif
}

ALWAYS_INLINE Vec V(floor)(Vec x) {
#ifdef ROUND_BY
    return ROUND_BY(_MM_FROUND_TO_NEG_INF);
#else
    Vec nearest = V(round)(x);
    return V(select)(nearest > x, nearest - 1, nearest);
#endif
}

#undef ROUND_BY

// c[0] + c[1] x + c[2] x² + … Each of Horner's steps waits for the last. So a long polynomial takes its odd and its
// even terms apart, but for the first two, whose rounding matters most.
ALWAYS_INLINE Vec V(polynomial)(Vec x, const Real *c, int count) {
    enum { MAX_IN_ORDER = 9 };
    int next = count - 2;
    Vec sum = V(splat)(c[count - 1]);
    if (count > MAX_IN_ORDER) {
        Vec square = x * x;
        Vec other = V(splat)(c[next--]);
#pragma GCC unroll 16
        for (; next > 2; next -= 2) {
            sum = V(fma)(sum, square, V(splat)(c[next]));
            other = V(fma)(other, square, V(splat)(c[next - 1]));
        }
        sum = V(fma)(sum, x, other);
    }
#pragma GCC unroll 16
    for (; next >= 0; next--)
        sum = V(fma)(sum, x, V(splat)(c[next]));
    return sum;
}

// ---- Twofold numbers. With them, the last rounding is the only one that costs a function as much as half a ULP.

ALWAYS_INLINE Twofold V(twofold)(Real high, Real low) {
    return (Twofold){V(splat)(high), V(splat)(low)};
}

ALWAYS_INLINE Vec V(collapse)(Twofold x) {
    return x.high + x.low;
}

ALWAYS_INLINE Twofold V(twofold_select)(Mask mask, Twofold a, Twofold b) {
    return (Twofold){V(select)(mask, a.high, b.high), V(select)(mask, a.low, b.low)};
}

ALWAYS_INLINE Twofold V(twofold_times_sign)(Twofold x, Vec sign) {
    return (Twofold){V(times_sign)(x.high, sign), V(times_sign)(x.low, sign)};
}

// Dekker's exact sum, for an `a` that is 0 or has at least the exponent of b.
ALWAYS_INLINE Twofold V(ordered_sum)(Vec a, Vec b) {
    Vec high = a + b;
    return (Twofold){high, (a - high) + b};
}

// Knuth's, for any two numbers.
ALWAYS_INLINE Twofold V(exact_sum)(Vec a, Vec b) {
    Vec high = a + b;
    Vec from_b = high - a;
    return (Twofold){high, (a - (high - from_b)) + (b - from_b)};
}

ALWAYS_INLINE Twofold V(tidy)(Twofold x) {
    return V(ordered_sum)(x.high, x.low);
}

// a + b, for an `a` as in ordered_sum.
ALWAYS_INLINE Twofold V(add_smaller)(Vec a, Twofold b) {
    Twofold sum = V(ordered_sum)(a, b.high);
    sum.low += b.low;
    return sum;
}

ALWAYS_INLINE Twofold V(twofold_sum)(Twofold a, Twofold b) {
    Twofold sum = V(exact_sum)(a.high, b.high);
    sum.low += a.low + b.low;
    return sum;
}

// The first half of the digits.
ALWAYS_INLINE Vec V(head)(Vec x) {
    return (Vec)((Mask)x & -(1 << BY_WIDTH(12, 27)));
}

ALWAYS_INLINE Twofold V(exact_product)(Vec a, Vec b) {
    Vec high = a * b;
    if (VECTOR_HAS_FMA)
        return (Twofold){high, V(fma)(a, b, -high)};
    Vec a_tail = a - V(head)(a);
    Vec b_tail = b - V(head)(b);
    return (Twofold){high, V(head)(a) * V(head)(b) - high + a_tail * V(head)(b) + a * b_tail};
}

ALWAYS_INLINE Twofold V(twofold_times)(Twofold a, Vec b) {
    Twofold product = V(exact_product)(a.high, b);
    product.low = V(fma)(a.low, b, product.low);
    return product;
}

// One of the two must be tidy.
ALWAYS_INLINE Twofold V(twofold_product)(Twofold a, Twofold b) {
    Twofold product = V(twofold_times)(a, b.high);
    product.low = V(fma)(a.high, b.low, product.low);
    return product;
}

// b must be tidy.
ALWAYS_INLINE Twofold V(twofold_quotient)(Twofold a, Twofold b) {
    Vec reciprocal = 1 / b.high;
    Vec high = a.high * reciprocal;
    Vec remainder = V(fma)(-high, b.high, a.high) + V(fma)(-high, b.low, a.low);
    return (Twofold){high, remainder * reciprocal};
}
