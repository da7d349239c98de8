// For kernels that look at their results afterwards, to see whether something overflowed.

// Zero times an infinity or a NaN is NaN, whose bits no zero can hide.
ALWAYS_INLINE bool V(all_finite)(const Real *x, int64_t length) {
    Mask bits = {0};
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + LANES <= length; i += LANES)
        bits |= (Mask)(V(load)(x + i) * 0);
    if (i < length)
        bits |= (Mask)(V(load_first)(x + i, length - i) * 0);
    return !V(any)(V(nans)((Vec)bits));
}
