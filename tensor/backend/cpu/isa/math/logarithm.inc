// Logarithms of one float type.
//
// log(x) = n log(2) + log(1 + f), where x = 2^n (1 + f) and 1 + f is from sqrt(1/2) to sqrt(2).

ALWAYS_INLINE Mask V(positive_normal)(Vec x) {
    return (Mask)(x >= LEAST_NORMAL) & (Mask)(x <= GREATEST_FINITE);
}

// Gives f, and sets n, for a positive normal x.
ALWAYS_INLINE Vec V(split_exponent)(Vec x, Vec *n) {
    Bits one = (Bits)V(splat)(1);
    Bits field = ((Bits)x + (one - (Bits)V(splat)((Real)M_SQRT1_2))) >> FRACTION_BITS;
    *n = (Vec)(field | (Bits)V(splat)(WHOLE)) - (WHOLE + EXPONENT_BIAS);
    return (Vec)((Bits)x + one - (field << FRACTION_BITS)) - 1;
}

// log(1 + f) = 2 atanh(s), where s = f / (2 + f). The high part is 2s, and the low one at most a hundredth of it.
ALWAYS_INLINE Twofold V(log_fraction)(Vec f) {
    Vec reciprocal = 1 / V(add_multiple)(V(splat)(1), f, (Real)0.5);
    Vec high = f * reciprocal;
    Vec s = high * (Real)0.5;
    Vec lost = V(fma)(-s, f, f - high) * reciprocal;
    Vec square = s * s;
    return (Twofold){high, V(fma)(square, V(fma)(s, POLYNOMIAL(square, ATANH_CURVE), lost), lost)};
}

ALWAYS_INLINE Twofold V(add_ln2s)(Twofold x, Vec n) {
    x.low = V(add_multiple)(x.low, n, LN2_TAIL);
    return V(add_smaller)(n * LN2_HEAD, x);
}

// For a positive normal x. The result is not tidy.
ALWAYS_INLINE Twofold V(twofold_log)(Vec x) {
    Vec n;
    Vec f = V(split_exponent)(x, &n);
    return V(add_ln2s)(V(log_fraction)(f), n);
}

#if REAL_BITS == 32
// Networks spend their time in this one, so it needs no division, and is within 2 ULP. A subnormal x is first scaled up
// by 2^23.
ALWAYS_INLINE VecF32 f32_log(VecF32 x) {
    VecI32 tiny = x < FLT_MIN;
    VecU32 bits = (VecU32)f32_select(tiny, x * 0x1p23F, x);
    VecI32 exponent = (VecI32)(bits - (VecU32)f32_splat((float)M_SQRT1_2)) >> 23;
    VecF32 f = (VecF32)(bits - ((VecU32)exponent << 23)) - 1;
    VecF32 n = __builtin_convertvector(exponent - (tiny & 23), VecF32);
    VecF32 y = f32_fma(n, f32_splat((float)M_LN2), f32_fma(f * f, POLYNOMIAL(f, LOG_CURVE), f));
    y = f32_select(x > 0, y, f32_select(x == 0, f32_splat(-INFINITY), f32_splat(NAN)));
    return f32_select(x == INFINITY, x, y);
}
#else
ALWAYS_INLINE VecF64 f64_log(VecF64 x) {
    return WHERE_ORDINARY(f64_positive_normal(x), f64_collapse(f64_twofold_log(x)), SLEEF(log)(x));
}
#endif

ALWAYS_INLINE Vec V(log2)(Vec x) {
    Twofold factor = V(twofold)((Real)M_LOG2E, BY_WIDTH(1.925963e-08F, 2.0355273740931033e-17));
    Vec y = V(collapse)(V(twofold_product)(V(twofold_log)(x), factor));
    return WHERE_ORDINARY(V(positive_normal)(x), y, SLEEF(log2)(x));
}

ALWAYS_INLINE Vec V(log10)(Vec x) {
    Twofold factor = V(twofold)((Real)M_LOG10E, BY_WIDTH(-1.010305e-08F, 1.098319650216765e-17));
    Vec y = V(collapse)(V(twofold_product)(V(twofold_log)(x), factor));
    return WHERE_ORDINARY(V(positive_normal)(x), y, SLEEF(log10)(x));
}

// SLEEF's log1p overflows on the largest numbers.
RARE Vec V(rare_log1p)(Vec x) {
    Vec y = SLEEF(log1p)(x);
    if (!V(any)(x > 0x1p100F))
        return y;
    return V(select)(x > 0x1p100F, SLEEF(log)(x), y);
}

// Where n is 0, f is x itself. Elsewhere, what the rounding of 1 + x loses is put back by the derivative.
ALWAYS_INLINE Vec V(log1p)(Vec x) {
    Twofold sum = V(exact_sum)(V(splat)(1), x);
    Vec n;
    Vec f = V(split_exponent)(sum.high, &n);
    Twofold y = V(log_fraction)(V(select)(n == 0, x, f));
    y.low += V(keep)((Mask)(n != 0), sum.low / sum.high);
    Vec magnitude = V(collapse)(V(add_ln2s)(y, n));
    return WHERE_ORDINARY(V(positive_normal)(sum.high), V(copy_sign)(magnitude, x), V(rare_log1p)(x));
}
