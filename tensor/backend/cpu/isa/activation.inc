// Activations of vectors, for one float type.

// exp(-|x|) cannot overflow, and the activations below follow from it without cancellation.
ALWAYS_INLINE Vec V(decay)(Vec x) {
    return V(exp_negative)(-V(abs)(x));
}

// weight * sigmoid(x)
ALWAYS_INLINE Vec V(gate)(Vec weight, Vec x) {
    Vec decay = V(decay)(x);
    return V(select)(x < 0, weight * decay, weight) / (1 + decay);
}

ALWAYS_INLINE Vec V(sigmoid)(Vec x) {
    return V(gate)(V(splat)(1), x);
}

// Replaces -inf by a finite number, so that multiplying it by a vanishing factor gives the limit, 0.
ALWAYS_INLINE Vec V(finite_below)(Vec x) {
    return V(max)(V(splat)(-BY_WIDTH(FLT_MAX, DBL_MAX)), x);
}

ALWAYS_INLINE Vec V(silu)(Vec x) {
    return V(gate)(V(finite_below)(x), x);
}

ALWAYS_INLINE Vec V(softplus)(Vec x) {
    return V(max)(V(splat)(0), x) + V(log1p_unit)(V(decay)(x));
}

// (1 + tanh(u)) / 2 is sigmoid(2u). Below -1, where the rounding of u is magnified, the error is small only in absolute
// terms.
ALWAYS_INLINE Vec V(gelu_tanh)(Vec x) {
    const double slope = M_SQRT2 * M_2_SQRTPI;
    const double cubic = 0.044715;
    Vec twice_u = x * V(fma)(x * x, V(splat)((Real)(slope * cubic)), V(splat)((Real)slope));
    return V(gate)(V(finite_below)(x), twice_u);
}
