// Sums and maxima of rows for one float type.

#define OWN_DTYPE BY_WIDTH(TS_F32, TS_F64)

ALWAYS_INLINE int64_t V(element_bytes)(DType dtype) {
    return dtype == OWN_DTYPE ? sizeof(Real) : sizeof(uint16_t);
}

ALWAYS_INLINE Vec V(load_row)(const char *from, DType dtype, int64_t count) {
    if (dtype == OWN_DTYPE)
        return V(load_first)((const Real *)from, count);
    return (Vec)(dtype == TS_BF16 ? load_bf16(from, count) : load_f16(from, count));
}

// Sums `vectors` vectors of columns, each with `lanes` in use. Those that would pass the end of the row are moved back
// to end there, and find some sums twice, which is quicker than masks.
ALWAYS_INLINE void V(sum_columns)(Real *out, const Lookups *given, DType dtype, int64_t start, int64_t end,
                                  Real divisor, int64_t column, int vectors, int64_t lanes) {
    const Lookups lookups = *given;
    const Real *weights = lookups.weights;
    const int64_t bytes = V(element_bytes)(dtype);
    const int64_t row_bytes = lookups.width * bytes;
    const int64_t ahead = rows_ahead(row_bytes);
    const char *table = lookups.table;
    int64_t at[BAG_VECTORS];
    Vec totals[BAG_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        at[v] = ts_min(column + (int64_t)v * LANES, lookups.width - lanes);
        totals[v] = (Vec){0};
    }
    for (int64_t group = start; group < end; group += GROUP_ROWS) {
        Vec sums[BAG_VECTORS];
        UNROLLED
        for (int v = 0; v < vectors; v++)
            sums[v] = (Vec){0};
        for (int64_t k = group; k < ts_min(end, group + GROUP_ROWS); k++) {
            const char *later = table + lookups.ids[ts_min(k + ahead, lookups.count - 1)] * row_bytes;
            UNROLLED
            for (int v = 0; v < vectors; v++)
                if (v * LANES * bytes % LINE_BYTES == 0)
                    __builtin_prefetch(later + at[v] * bytes);
            __builtin_prefetch(later + (at[vectors - 1] + lanes) * bytes - 1);
            if (lookups.ids[k] == lookups.skipped)
                continue;
            const char *row = table + lookups.ids[k] * row_bytes;
            Vec weight = V(splat)(weights ? weights[k] : 1);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sums[v] = V(fma)(weight, V(load_row)(row + at[v] * bytes, dtype, lanes), sums[v]);
        }
        UNROLLED
        for (int v = 0; v < vectors; v++)
            totals[v] += sums[v];
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        V(store_first)(out + at[v], totals[v] / divisor, lanes);
}

ALWAYS_INLINE void V(sum_rows_of)(Real *out, const Lookups *lookups, DType dtype, int64_t start, int64_t end,
                                  Real divisor) {
    int64_t width = lookups->width;
    if (width <= LANES) {
        V(sum_columns)(out, lookups, dtype, start, end, divisor, 0, 1, width);
        return;
    }
    for (int64_t column = 0; column < width; column += (int64_t)BAG_VECTORS * LANES) {
        if (width - column <= (int64_t)2 * LANES)
            V(sum_columns)(out, lookups, dtype, start, end, divisor, column, 2, LANES);
        else if (width - column <= (int64_t)4 * LANES)
            V(sum_columns)(out, lookups, dtype, start, end, divisor, column, 4, LANES);
        else
            V(sum_columns)(out, lookups, dtype, start, end, divisor, column, BAG_VECTORS, LANES);
    }
}

static void V(sum_rows)(void *out, const Lookups *lookups, int64_t start, int64_t end, double divisor) {
    if (REAL_BITS == 64 || lookups->dtype == OWN_DTYPE)
        V(sum_rows_of)(out, lookups, OWN_DTYPE, start, end, (Real)divisor);
    else if (lookups->dtype == TS_BF16)
        V(sum_rows_of)(out, lookups, TS_BF16, start, end, (Real)divisor);
    else
        V(sum_rows_of)(out, lookups, TS_F16, start, end, (Real)divisor);
}

static void V(max_rows)(void *out, int64_t *argmax, const Lookups *given, int64_t start, int64_t end) {
    typedef BY_WIDTH(int32_t, int64_t) Lane;
    const Lookups lookups = *given;
    const DType dtype = BY_WIDTH(lookups.dtype, TS_F64);
    const int64_t bytes = V(element_bytes)(dtype);
    const int64_t row_bytes = lookups.width * bytes;
    const int64_t ahead = ts_max(rows_ahead(row_bytes), ts_min(end - start, TS_MAX_SUMMED_ROWS));
    const int64_t lanes = ts_min(LANES, lookups.width);
    for (int64_t next = 0; next < lookups.width; next += LANES) {
        const int64_t column = ts_min(next, lookups.width - lanes);
        const char *table = (const char *)lookups.table + column * bytes;
        Vec best = {0};
        Mask winner = (Mask){0} - 1; // counted from `start`
        bool is_first = true;
        for (int64_t k = start; k < end; k++) {
            const char *later = table + lookups.ids[ts_min(k + ahead, lookups.count - 1)] * row_bytes;
            __builtin_prefetch(later);
            __builtin_prefetch(later + lanes * bytes - 1);
            if (lookups.ids[k] == lookups.skipped)
                continue;
            Vec x = V(load_row)(table + lookups.ids[k] * row_bytes, dtype, lanes);
            Mask wins = ~((Mask)(x <= best) | V(nans)(best)) | -(Lane)is_first;
            best = V(select)(wins, x, best);
            winner = (Mask)V(select)(wins, (Vec)((Mask){0} + (Lane)(k - start)), (Vec)winner);
            is_first = false;
        }
        V(store_first)((Real *)out + column, best, lanes);
        for (int64_t i = 0; argmax && i < lanes; i++)
            argmax[column + i] = is_first ? -1 : lookups.ids[start + winner[i]] * lookups.width + column + i;
    }
}

// Adds `count` terms, a constant power of two, by vectors of just that length. A masked store would be slow on some
// processors, and on all of them it would hold up the next load of those totals.
#define ADD_TERMS(count)                                                                                   \
    do {                                                                                                   \
        typedef Real Terms __attribute__((vector_size((count) * sizeof(Real)), aligned(1), may_alias));    \
        typedef double Sums __attribute__((vector_size((count) * sizeof(double)), aligned(1), may_alias)); \
        Sums before = *(Sums *)(sums + i);                                                                 \
        Sums term = __builtin_convertvector(*(const Terms *)(row + i), Sums);                              \
        Sums sum = before + term;                                                                          \
        Sums taken = sum - before;                                                                         \
        *(Sums *)(sums + i) = sum;                                                                         \
        if (REAL_BITS == 64)                                                                               \
            *(Sums *)(totals.errors + at + i) += (before - (sum - taken)) + (term - taken);                \
        i += (count);                                                                                      \
    } while (0)

ALWAYS_INLINE void V(add_row)(Totals totals, int64_t at, const Real *row, int64_t width) {
    double *sums = totals.sums + at;
    int64_t i = 0;
    while (i + F64_LANES <= width)
        ADD_TERMS(F64_LANES);
    if (F64_LANES > 4 && width & 4)
        ADD_TERMS(4);
    if (F64_LANES > 2 && width & 2)
        ADD_TERMS(2);
    if (width & 1) {
        totals.errors = BY_WIDTH(NULL, totals.errors);
        ts_totals_add_real(&totals, at + i, row[i]);
    }
}

static void V(add_to_totals)(const Totals *totals, int64_t at, const void *row, int64_t width) {
    V(add_row)(*totals, at, row, width);
}

static void V(add_rows)(const Totals *given, const int64_t *at, const void *terms, const int64_t *from, int64_t count,
                        int64_t width) {
    const Totals totals = *given;
    for (int64_t k = 0; k < count; k++) {
        const Real *row = (const Real *)terms + from[k];
        int64_t later = ts_min(k + TOTALS_AHEAD, count - 1);
        if (width * (int64_t)sizeof(Real) <= LINE_BYTES) {
            __builtin_prefetch(totals.sums + at[later]);
            fetch_past(row);
        } else {
            fetch_row(totals.sums + at[later], width * (int64_t)sizeof(double));
            fetch_row((const Real *)terms + from[later], width * (int64_t)sizeof(Real));
        }
        V(add_row)(totals, at[k], row, width);
    }
}

static double V(dot)(const void *a, const void *b, int64_t width) {
    VecF64 total = {0};
    EACH_VECTOR(width, total += V(partial)(LOAD((const Real *)a) * LOAD((const Real *)b)));
    return f64_sum(total);
}

#undef ADD_TERMS
#undef OWN_DTYPE
