// Sums of rows for one float type.

ALWAYS_INLINE void V(prefetch_row)(const Lookups *lookups, int64_t k) {
    if (k >= lookups->count)
        return;
    int64_t bytes = lookups->width * (int64_t)sizeof(Real);
    const char *row = (const char *)lookups->table + lookups->ids[k] * bytes;
    for (int64_t at = 0; at < bytes && at < MAX_PREFETCHED_BYTES; at += LINE_BYTES)
        __builtin_prefetch(row + at);
}

// `vectors` is a constant where this is used. The last of them has `last_lanes` in use.
ALWAYS_INLINE void V(sum_columns)(Real *out, const Lookups *lookups, int64_t start, int64_t end, Real divisor,
                                  int64_t column, int vectors, int64_t last_lanes) {
    const Real *weights = lookups->weights;
    int64_t ahead = rows_ahead(lookups->width * (int64_t)sizeof(Real));
    Vec sums[BAG_VECTORS];
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++)
        sums[v] = V(splat)(0);
    for (int64_t k = start; k < end; k++) {
        if (column == 0)
            V(prefetch_row)(lookups, k + ahead);
        if (lookups->ids[k] == lookups->skipped)
            continue;
        const Real *row = (const Real *)lookups->table + lookups->ids[k] * lookups->width + column;
        Vec weight = V(splat)(weights ? weights[k] : 1);
#pragma GCC unroll 8
        for (int v = 0; v < vectors; v++) {
            int64_t count = v == vectors - 1 ? last_lanes : LANES;
            sums[v] = V(fma)(weight, V(load_first)(row + (int64_t)v * LANES, count), sums[v]);
        }
    }
#pragma GCC unroll 8
    for (int v = 0; v < vectors; v++)
        V(store_first)(out + column + (int64_t)v * LANES, sums[v] / divisor, v == vectors - 1 ? last_lanes : LANES);
}

static void V(sum_rows)(void *out, const Lookups *lookups, int64_t start, int64_t end, double divisor) {
    int64_t column = 0;
    int64_t width = lookups->width;
    for (; width - column >= (int64_t)BAG_VECTORS * LANES; column += (int64_t)BAG_VECTORS * LANES)
        V(sum_columns)(out, lookups, start, end, (Real)divisor, column, BAG_VECTORS, LANES);
    if (width - column >= (int64_t)4 * LANES) {
        V(sum_columns)(out, lookups, start, end, (Real)divisor, column, 4, LANES);
        column += (int64_t)4 * LANES;
    }
    if (width - column >= (int64_t)2 * LANES) {
        V(sum_columns)(out, lookups, start, end, (Real)divisor, column, 2, LANES);
        column += (int64_t)2 * LANES;
    }
    for (; column < width; column += LANES)
        V(sum_columns)(out, lookups, start, end, (Real)divisor, column, 1, ts_min(width - column, LANES));
}

static void V(add_to_totals)(const Totals *totals, int64_t at, const void *row, int64_t width) {
    double *sums = totals->sums + at;
#if REAL_BITS == 32
    EACH_VECTOR(width, V(accumulate)(sums + i, LOAD((const Real *)row), count));
#else
    double *errors = totals->errors + at;
    EACH_VECTOR(width, {
        Vec before = LOAD(sums);
        Vec term = LOAD((const Real *)row);
        Vec sum = before + term;
        Vec taken = sum - before;
        STORE(sums, sum);
        STORE(errors, LOAD(errors) + ((before - (sum - taken)) + (term - taken)));
    });
#endif
}
