// The reductions of one float type.

// Doubles whose total is that of the row.
ALWAYS_INLINE VecF64 V(sum_row)(const Real *x, int64_t length) {
    VecF64 total = {0};
    int64_t i = 0;
    while (i + 4 * LANES <= length) {
        // Four chains hide the latency of an addition.
        Vec s0 = {0};
        Vec s1 = {0};
        Vec s2 = {0};
        Vec s3 = {0};
        for (int step = 0; step < STRETCH && i + 4 * LANES <= length; step++, i += 4 * LANES) {
            s0 += V(load)(x + i);
            s1 += V(load)(x + i + LANES);
            s2 += V(load)(x + i + 2 * LANES);
            s3 += V(load)(x + i + 3 * LANES);
        }
        total += V(partial)((s0 + s1) + (s2 + s3));
    }
    Vec rest = {0};
    for (; i + LANES <= length; i += LANES)
        rest += V(load)(x + i);
    if (i < length) {
        fetch_past(x + i);
        rest += V(load_first)(x + i, length - i);
    }
    return total + V(partial)(rest);
}

// Adding up the lanes of a vector would take longer than a short row does.
ALWAYS_INLINE void V(sum_short_rows)(double *sums, const Real *x, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        double sum = sums[r];
        for (int64_t i = 0; i < length; i++)
            sum += x[r * length + i];
        sums[r] = sum;
    }
}

// Sums a vector's worth of rows at a time, and gives how many rows that was.
ALWAYS_INLINE int64_t V(sum_row_groups)(double *sums, const Real *x, int64_t rows, int64_t length) {
    int64_t r = 0;
    for (; r + F64_LANES <= rows; r += F64_LANES) {
        VecF64 parts[F64_LANES];
#pragma GCC unroll 8
        for (int k = 0; k < F64_LANES; k++) {
            const Real *row = x + (r + k) * length;
            parts[k] = length <= LANES ? V(partial)(V(load_first)(row, length)) : V(sum_row)(row, length);
        }
        f64_store(sums + r, f64_load(sums + r) + sums_of_vectors(parts));
    }
    return r;
}

static void V(sum_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    static_assert(MAX_ORDERED_ROW == 4, "each such length has a case");
    double *sums = accumulators;
    switch (length) {
    case 2: V(sum_short_rows)(sums, x, rows, 2); return;
    case 3: V(sum_short_rows)(sums, x, rows, 3); return;
    case 4: V(sum_short_rows)(sums, x, rows, 4); return;
    default: break;
    }
    int64_t r = 0;
    if (length < 8 * LANES)
        r = V(sum_row_groups)(sums, x, rows, length);
    for (; r < rows; r++)
        sums[r] += f64_sum(V(sum_row)((const Real *)x + r * length, length));
}

// The `count` columns from the i-th on.
ALWAYS_INLINE void V(add_vectors)(double *totals, const Real *x, int64_t rows, int64_t length, int64_t i,
                                  int64_t count) {
    VecF64 low = f64_load_first(totals + i, ts_min(count, F64_LANES));
#if REAL_BITS == 32
    VecF64 high = f64_load_first(totals + i + F64_LANES, ts_max(count - F64_LANES, 0));
    for (int64_t r = 0; r < rows; r++) {
        Vec terms = LOAD(x + r * length);
        low += f32_widen(terms, 0);
        high += f32_widen(terms, 1);
    }
    f64_store_first(totals + i + F64_LANES, high, ts_max(count - F64_LANES, 0));
#else
    for (int64_t r = 0; r < rows; r++)
        low += LOAD(x + r * length);
#endif
    f64_store_first(totals + i, low, ts_min(count, F64_LANES));
}

static void V(add_in_order)(double *totals, const void *x, int64_t rows, int64_t length) {
    EACH_VECTOR(length, V(add_vectors)(totals, x, rows, length, i, count));
}

ALWAYS_INLINE void V(sum_bands)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    for (int64_t top = 0; top < rows; top += STRETCH) {
        const Real *band = (const Real *)x + top * stride;
        int64_t height = ts_min(STRETCH, rows - top);
        EACH_VECTOR(length, {
            Vec sum = LOAD(band);
            for (int64_t r = 1; r < height; r++)
                sum += LOAD(band + r * stride);
            V(accumulate)((double *)accumulators + i, sum, count);
        });
    }
}

// A narrow row would fill only part of a vector, so LANES of them are treated as one wide row. This gives the number of
// such wide rows, or 0 if it is not worth it.
ALWAYS_INLINE int64_t V(wide_rows)(int64_t rows, int64_t length, int64_t stride) {
    if (length < LANES && stride == length && rows >= (int64_t)LANES * STRETCH)
        return rows / LANES;
    return 0;
}

static void V(sum_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    int64_t wide_rows = V(wide_rows)(rows, length, stride);
    if (wide_rows) {
        double sums[LANES * LANES] = {0};
        V(sum_bands)(sums, x, wide_rows, length * LANES, length * LANES);
        for (int64_t r = 0; r < LANES; r++)
            for (int64_t i = 0; i < length; i++)
                ((double *)accumulators)[i] += sums[r * length + i];
    }
    V(sum_bands)(accumulators, (const Real *)x + wide_rows * LANES * stride, rows - wide_rows * LANES, length, stride);
}

// The even lanes have the real parts, and the odd ones the imaginary parts.
static void V(complex_sum_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r++) {
        const Real *row = (const Real *)x + 2 * r * length;
        VecF64 low = {0};
        VecF64 high = {0};
#if REAL_BITS == 32
        EACH_VECTOR(2 * length, {
            low += f32_widen(LOAD(row), 0);
            high += f32_widen(LOAD(row), 1);
        });
#else
        EACH_VECTOR(2 * length, low += LOAD(row));
#endif
        VecF64 total = low + high;
        for (int lane = 0; lane < F64_LANES; lane++)
            ((double *)accumulators)[2 * r + lane % 2] += total[lane];
    }
}

// The greater or the lesser. If either is NaN, it gives b.
ALWAYS_INLINE Vec V(extreme)(Vec a, Vec b, bool greatest) {
    return greatest ? V(max)(a, b) : V(min)(a, b);
}

// Likewise, but NaN if either is.
ALWAYS_INLINE Vec V(extreme_or_nan)(Vec a, Vec b, bool greatest) {
    return V(select)(a == a, V(extreme)(a, b, greatest), a);
}

ALWAYS_INLINE Real V(extreme_row)(const Real *x, int64_t length, bool greatest) {
    // NaNs are noted on the side, which keeps them off the chain of comparisons.
    Real worst = greatest ? -INFINITY : INFINITY;
    Vec best = V(splat)(worst);
    Mask unordered = {0};
    int64_t i = 0;
    for (; i + 2 * LANES <= length; i += 2 * LANES) {
        Vec a = V(load)(x + i);
        Vec b = V(load)(x + i + LANES);
        unordered |= V(nans)(a) | V(nans)(b);
        best = V(extreme)(best, V(extreme)(a, b, greatest), greatest);
    }
    for (; i < length; i += LANES) {
        fetch_past(x + i);
        Vec a = V(load_padded)(x + i, ts_min(LANES, length - i), worst);
        unordered |= V(nans)(a);
        best = V(extreme)(best, a, greatest);
    }
    if (V(any)(unordered))
        return NAN;
    if (greatest)
        return V(greatest)(best);
    return -V(greatest)(-best);
}

ALWAYS_INLINE void V(extreme_rows)(Real *best, const Real *x, int64_t rows, int64_t length, bool greatest) {
    for (int64_t r = 0; r < rows; r++) {
        Real of_row = V(extreme_row)(x + r * length, length, greatest);
        best[r] = V(extreme_or_nan)(V(splat)(best[r]), V(splat)(of_row), greatest)[0];
    }
}

// The `count` columns from the i-th on, of a band of at most STRETCH rows. A NaN in `best` stays there.
ALWAYS_INLINE void V(extreme_band)(Real *best, const Real *band, int64_t height, int64_t stride, int64_t i,
                                   int64_t count, bool greatest) {
    Vec v = LOAD(best);
    Mask unordered = {0};
#pragma GCC unroll 8
    for (int64_t r = 0; r < height; r++) {
        Vec x = LOAD(band + r * stride);
        unordered |= V(nans)(x);
        v = V(extreme)(x, v, greatest);
    }
    STORE(best, V(select)(unordered, V(splat)(NAN), v));
}

ALWAYS_INLINE void V(extreme_bands)(Real *best, const Real *x, int64_t rows, int64_t length, int64_t stride,
                                    bool greatest) {
    int64_t top = 0;
    for (; top + STRETCH <= rows; top += STRETCH)
        EACH_VECTOR(length, V(extreme_band)(best, x + top * stride, STRETCH, stride, i, count, greatest));
    if (top < rows)
        EACH_VECTOR(length, V(extreme_band)(best, x + top * stride, rows - top, stride, i, count, greatest));
}

ALWAYS_INLINE void V(extreme_columns)(Real *best, const Real *x, int64_t rows, int64_t length, int64_t stride,
                                      bool greatest) {
    int64_t wide_rows = V(wide_rows)(rows, length, stride);
    if (wide_rows) {
        Real wide[LANES * LANES];
        memcpy(wide, x, (size_t)length * sizeof(Vec));
        V(extreme_bands)(wide, x, wide_rows, length * LANES, length * LANES, greatest);
        V(extreme_bands)(best, wide, LANES, length, length, greatest);
    }
    V(extreme_bands)(best, x + wide_rows * LANES * stride, rows - wide_rows * LANES, length, stride, greatest);
}

static void V(max_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    V(extreme_rows)(accumulators, x, rows, length, true);
}

static void V(min_rows)(void *accumulators, const void *x, int64_t rows, int64_t length) {
    V(extreme_rows)(accumulators, x, rows, length, false);
}

static void V(max_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    V(extreme_columns)(accumulators, x, rows, length, stride, true);
}

static void V(min_columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride) {
    V(extreme_columns)(accumulators, x, rows, length, stride, false);
}

// The first position of a value that the row holds, or of its first NaN.
ALWAYS_INLINE int64_t V(find)(const Real *x, int64_t length, Real value) {
    // No branch depends on where in a stretch the value is, since that cannot be foreseen.
    for (int64_t start = 0;; start += 64) {
        uint64_t found = 0;
        for (int64_t i = start; i < ts_min(start + 64, length); i += LANES) {
            // The lanes past the end come after the value, so they do no harm if they match.
            Vec v = i + LANES <= length ? V(load)(x + i) : V(load_first)(x + i, length - i);
            found |= V(mask_bits)((Mask)(v == value) | V(nans)(v)) << (i - start);
        }
        if (found)
            return start + __builtin_ctzll(found);
    }
}

static void V(arg_extreme)(int64_t *out, const void *x, int64_t rows, int64_t length, bool greatest) {
    for (int64_t r = 0; r < rows; r++) {
        const Real *row = (const Real *)x + r * length;
        // Each call has a constant, so that it is compiled for that case alone.
        Real extreme = greatest ? V(extreme_row)(row, length, true) : V(extreme_row)(row, length, false);
        out[r] = V(find)(row, length, extreme);
    }
}
