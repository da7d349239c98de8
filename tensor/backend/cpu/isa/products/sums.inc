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

// As put_sums, for the totals of the first `count` of four vectors.
ALWAYS_INLINE void V(put_totals)(char *c, const Vec *sums, int64_t count, bool accumulate, bool subtract) {
    Vec first_pair = V(interleave_sums)(sums[0], sums[1], 1);
    Vec second_pair = V(interleave_sums)(sums[2], sums[3], 1);
    if (LANES == 2) {
        V(put_sums)(c, first_pair, ts_min(count, 2), accumulate, subtract);
        if (count > 2)
            V(put_sums)(c + VECTOR_BYTES, second_pair, count - 2, accumulate, subtract);
        return;
    }
    Vec totals = V(interleave_sums)(first_pair, second_pair, 2);
    UNROLLED
    for (int bytes = 4 * sizeof(Real); bytes < VECTOR_BYTES; bytes *= 2)
        totals += V(swap)(totals, bytes);
    if (count == 4 && !accumulate) // A masked store is slow on some processors.
        memcpy(c, &totals, ts_min(4, LANES) * sizeof(Real));
    else
        V(put_sums)(c, totals, count, accumulate, subtract);
}
