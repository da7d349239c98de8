// Activations of vectors, for one float type. They follow without cancellation from exp(-|x|), which cannot overflow.

// x, or -0 where that is negative.
ALWAYS_INLINE Vec V(ramp)(Vec x) {
    return V(max)(V(splat)(-0.0F), x);
}

ALWAYS_INLINE Vec V(sigmoid)(Vec x) {
    Vec decay = V(exp_negative)(-V(abs)(x));
    return V(select)(x < 0, decay, V(splat)(1)) / (1 + decay);
}

// x sigmoid(x). The decay may be subnormal where its product with x is not, so that is scaled last.
ALWAYS_INLINE Vec V(silu)(Vec x) {
    Vec exponent = V(max)(V(splat)(EXP_MIN_ARGUMENT), -V(abs)(x));
    Vec rounded = V(rounded_exponent)(exponent);
    Vec fraction = V(exp_fraction)(exponent, rounded);
    Vec numerator = V(select)(x < 0, V(scale_up)(exponent * fraction, rounded, false), x);
    return numerator / (1 + V(scale_up)(fraction, rounded, false));
}

ALWAYS_INLINE Vec V(softplus)(Vec x) {
    Vec decay = V(exp_negative)(-V(abs)(x));
#if REAL_BITS == 32
    return V(ramp)(x) + V(fma)(decay * decay, POLYNOMIAL(decay, LOG1P_CURVE), decay);
#else
    return V(ramp)(x) + V(log1p)(decay);
#endif
}

// x (1 + tanh(u)) / 2 is x sigmoid(2u), where 2u = sqrt(8 / pi) (x + 0.044715 x³). As in gelu, it is the ramp less a
// tail, which rounds to 0 from where |x| is cut off.
ALWAYS_INLINE Vec V(gelu_tanh)(Vec x) {
    Twofold linear = V(twofold)((Real)1.59576912160573071176, BY_WIDTH(-4.534068e-08F, -9.96930880911092e-17));
    Twofold cubic = V(twofold)((Real)0.07135481627260024878, BY_WIDTH(2.3988325e-09F, -6.175149918155315e-19));
    Vec a = V(min)(V(splat)(BY_WIDTH(11, 22)), V(abs)(x));
    Twofold slope = V(twofold_sum)(linear, V(twofold_times)(V(twofold_times)(cubic, a), a));
    Twofold exponent = V(twofold_times)(slope, -a);

    Vec rounded = V(rounded_exponent)(exponent.high);
    Vec excess = V(exp_excess)(exponent, rounded);
    Vec decay = V(scale_up)(1 + excess, rounded, false);
    return V(ramp)(x) - V(scale_up)(V(fma)(a, excess, a) / (1 + decay), rounded, false);
}
