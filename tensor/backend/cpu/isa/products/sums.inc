// How the loops of products read a and write c, for one float type.

// The element need not be aligned.
ALWAYS_INLINE Vec V(splat_from)(const char *from) {
    Real x;
    memcpy(&x, from, sizeof x);
    return V(splat)(x);
}

// Stores the first `count` lanes, or combines them with what is there.
ALWAYS_INLINE void V(put_sums)(char *c, Vec sums, int64_t count, bool accumulate, bool subtract) {
    Real *to = (void *)c;
    if (accumulate)
        sums = V(fma)(sums, V(splat)(subtract ? -1 : 1), V(load_first)(to, count));
    V(store_first)(to, sums, count);
}

// Neighbouring groups of `lanes` lanes hold sums from x and from y in turn.
ALWAYS_INLINE Vec V(interleave_sums)(Vec x, Vec y, int lanes) {
    Mask second = (Mask)((V(lane_numbers)() & lanes) != 0);
    return V(select)(second, y, x) + V(swap)(V(select)(second, x, y), lanes * (int)sizeof(Real));
}

// As put_sums, for the totals of the first `count` of four vectors, whose places are `step` bytes apart.
ALWAYS_INLINE void V(put_totals)(char *c, int64_t step, const Vec *sums, int64_t count, bool accumulate,
                                 bool subtract) {
    Vec totals[2] = {V(interleave_sums)(sums[0], sums[1], 1), V(interleave_sums)(sums[2], sums[3], 1)};
    if (LANES > 2)
        totals[0] = V(interleave_sums)(totals[0], totals[1], 2);
    UNROLLED
    for (int bytes = 4 * sizeof(Real); bytes < VECTOR_BYTES; bytes *= 2)
        totals[0] += V(swap)(totals[0], bytes);
    UNROLLED
    for (int j = 0; j < 4; j++) {
        if (j == count)
            return;
        Real *to = (void *)(c + j * step);
        Real total = totals[j / LANES][j % LANES];
        if (accumulate)
            total = subtract ? *to - total : *to + total;
        *to = total;
    }
}
