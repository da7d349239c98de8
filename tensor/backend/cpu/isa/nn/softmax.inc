// The softmax family for one float type. Each row is shifted by its maximum, so that exp cannot overflow.

#define LOG BY_WIDTH(logf, log)

// The values for each column are read and written as whole vectors, since a load must wait long for a masked store.
static void V(columns)(void *results, const void *block, int64_t rows, int64_t length, int64_t stride, bool logarithm) {
    Vec max[SOFTMAX_COLUMNS / LANES], factor[SOFTMAX_COLUMNS / LANES];
    double sum[SOFTMAX_COLUMNS];
    int64_t vectors = ts_pieces(length, LANES);
    for (int64_t v = 0; v < vectors; v++) {
        max[v] = V(splat)(-INFINITY);
        memset(sum + v * LANES, 0, LANES * sizeof *sum);
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * stride;
        EACH_VECTOR(length, max[i / LANES] = V(max)(max[i / LANES], LOAD(x)));
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * stride;
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, {
            Vec e = V(exp_negative)(LOAD(x) - max[i / LANES]);
            V(accumulate)(sum + i, e, LANES);
            if (!logarithm)
                STORE(out, e);
        });
    }
    for (int64_t v = 0; v < vectors; v++) {
        Vec total = V(load_doubles)(sum + v * LANES);
        factor[v] = logarithm ? V(log)(total) : 1 / total;
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * stride;
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, STORE(out, logarithm ? LOAD(x) - max[i / LANES] - factor[i / LANES]
                                                 : LOAD(out) * factor[i / LANES]));
    }
}

// Sets column r of the [length, rows] tile to the softmax or log_softmax of row r.
static void V(fill_tile)(Real *tile, const Real *x, int64_t rows, int64_t length, bool logarithm) {
    ISA_FAMILY(gather)(tile, x, sizeof(Real), length, 1, rows, length);
    V(columns)(tile, tile, length, rows, rows, logarithm);
}

static void V(short_rows)(Real *out, const Real *x, int64_t rows, int64_t length, bool logarithm) {
    _Alignas(Vec) Real tile[SHORT_ROW * TILE_ROWS];
    for (int64_t top = 0; top < rows; top += TILE_ROWS) {
        int64_t height = ts_min(TILE_ROWS, rows - top);
        V(fill_tile)(tile, x + top * length, height, length, logarithm);
        ISA_FAMILY(gather)(out + top * length, tile, sizeof(Real), height, 1, length, height);
    }
}

// The rows from here on are longer than a vector.

// A NaN need not be noticed here, since it reaches the whole row through the sum.
ALWAYS_INLINE Real V(row_max)(const Real *x, int64_t length) {
    Vec best = V(load)(x + length - LANES);
    int64_t i = 0;
    for (; i + 2 * LANES <= length; i += 2 * LANES)
        best = V(max)(best, V(max)(V(load)(x + i), V(load)(x + i + LANES)));
    if (i + LANES < length)
        best = V(max)(best, V(load)(x + i));
    return V(greatest)(best);
}

// The loop that finds a row's maximum waits for memory, and the one with exp for arithmetic. Fetching the next row
// during the latter lets the two overlap.
ALWAYS_INLINE void V(fetch_next)(const Real *position, int64_t length) {
    __builtin_prefetch((const void *)((uintptr_t)position + length * sizeof(Real)));
}

// exp(x - shift) for one vector of a row. It is stored if `keep` is set.
ALWAYS_INLINE Vec V(exp_step)(Real *out, const Real *x, int64_t i, int64_t count, int64_t length, Real shift,
                              bool keep) {
    V(fetch_next)(x + i, length);
    Vec e = V(exp_negative)(LOAD(x) - shift);
    if (keep)
        STORE(out, e);
    return e;
}

// Sets a row to weight * softmax(x).
ALWAYS_INLINE void V(weighted_softmax)(Real *out, const Real *x, int64_t length, Real weight) {
    Real max = V(row_max)(x, length);
    double sum;
    SUM_VECTORS(sum, length, V(exp_step)(out, x, i, count, length, max, true));
    Real factor = (Real)(weight / sum);
    EACH_VECTOR(length, STORE(out, LOAD(out) * factor));
}

ALWAYS_INLINE Real V(log_sum_exp)(const Real *x, int64_t length, Real max) {
    double sum;
    SUM_VECTORS(sum, length, V(exp_step)(NULL, x, i, count, length, max, false));
    return LOG((Real)sum);
}

static void V(softmax)(void *out, const void *x, int64_t rows, int64_t length) {
    if (length <= SHORT_ROW) {
        V(short_rows)(out, x, rows, length, false);
        return;
    }
    for (int64_t r = 0; r < rows; r++)
        V(weighted_softmax)((Real *)out + r * length, (const Real *)x + r * length, length, 1);
}

static void V(log_softmax)(void *results, const void *block, int64_t rows, int64_t length) {
    if (length <= SHORT_ROW) {
        V(short_rows)(results, block, rows, length, true);
        return;
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * length;
        Real *out = (Real *)results + r * length;
        Real max = V(row_max)(x, length);
        Real log_sum = V(log_sum_exp)(x, length, max);
        EACH_VECTOR(length, STORE(out, LOAD(x) - max - log_sum));
    }
}

// Both gradients sum one term along the axis, and then combine that sum with each element.
ALWAYS_INLINE Vec V(grad_term)(Vec y, Vec dy, bool logarithm) {
    if (logarithm)
        return dy;
    return y * dy;
}

ALWAYS_INLINE Vec V(grad_result)(Vec y, Vec dy, Vec sum, bool logarithm) {
    if (logarithm)
        return dy - V(exp)(y) * sum;
    return y * (dy - sum);
}

ALWAYS_INLINE void V(rows_grad)(Real *out, const Real *y, const Real *dy, int64_t rows, int64_t length,
                                bool logarithm) {
    for (int64_t r = 0; r < rows; r++, out += length, y += length, dy += length) {
        double sum;
        SUM_VECTORS(sum, length, V(grad_term)(LOAD(y), LOAD(dy), logarithm));
        EACH_VECTOR(length, STORE(out, V(grad_result)(LOAD(y), LOAD(dy), V(splat)((Real)sum), logarithm)));
    }
}

static void V(softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length) {
    V(rows_grad)(out, y, dy, rows, length, false);
}

static void V(log_softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length) {
    V(rows_grad)(out, y, dy, rows, length, true);
}

static void V(columns_grad)(void *results, const void *outputs, const void *gradients, int64_t rows, int64_t length,
                            int64_t stride, bool logarithm) {
    double totals[SOFTMAX_COLUMNS];
    Vec sum[SOFTMAX_COLUMNS / LANES];
    int64_t vectors = ts_pieces(length, LANES);
    memset(totals, 0, vectors * LANES * sizeof *totals);
    for (int64_t r = 0; r < rows; r++) {
        const Real *y = (const Real *)outputs + r * stride;
        const Real *dy = (const Real *)gradients + r * stride;
        EACH_VECTOR(length, V(accumulate)(totals + i, V(grad_term)(LOAD(y), LOAD(dy), logarithm), LANES));
    }
    for (int64_t v = 0; v < vectors; v++)
        sum[v] = V(load_doubles)(totals + v * LANES);
    for (int64_t r = 0; r < rows; r++) {
        const Real *y = (const Real *)outputs + r * stride;
        const Real *dy = (const Real *)gradients + r * stride;
        Real *out = (Real *)results + r * stride;
        EACH_VECTOR(length, STORE(out, V(grad_result)(LOAD(y), LOAD(dy), sum[i / LANES], logarithm)));
    }
}

static void V(short_cross_entropy)(Real *losses, const Real *x, const int64_t *ids, int64_t rows, int64_t length) {
    _Alignas(Vec) Real tile[SHORT_ROW * TILE_ROWS];
    for (int64_t top = 0; top < rows; top += TILE_ROWS) {
        int64_t height = ts_min(TILE_ROWS, rows - top);
        V(fill_tile)(tile, x + top * length, height, length, true);
        for (int64_t r = 0; r < height; r++)
            losses[top + r] = 0 - tile[ids[top + r] * height + r]; // A negation would give -0 for a perfect row.
    }
}

static void V(cross_entropy)(void *losses, const void *block, const int64_t *ids, int64_t rows, int64_t length) {
    if (length <= SHORT_ROW) {
        V(short_cross_entropy)(losses, block, ids, rows, length);
        return;
    }
    for (int64_t r = 0; r < rows; r++) {
        const Real *x = (const Real *)block + r * length;
        Real max = V(row_max)(x, length);
        ((Real *)losses)[r] = V(log_sum_exp)(x, length, max) + (max - x[ids[r]]);
    }
}

// As `weighted_softmax` for each of up to TILE_ROWS short rows, but zeros where the weight is 0.
static void V(weighted_tile)(Real *out, const Real *x, const Real *weights, int64_t weight_step, int64_t rows,
                             int64_t length) {
    _Alignas(Vec) Real tile[SHORT_ROW * TILE_ROWS];
    V(fill_tile)(tile, x, rows, length, false);
    for (Real *p = tile; p < tile + length * rows; p += rows) {
        EACH_VECTOR(rows, {
            Vec weight = weight_step ? LOAD(weights) : V(splat)(*weights);
            STORE(p, V(select)(weight == 0, V(splat)(0), weight * LOAD(p)));
        });
    }
    ISA_FAMILY(gather)(out, tile, sizeof(Real), rows, 1, length, rows);
}

static void V(cross_entropy_grad)(void *results, const void *block, const int64_t *ids, const void *weights,
                                  int64_t weight_step, int64_t rows, int64_t length) {
    for (int64_t r = 0; r < rows; r += length <= SHORT_ROW ? TILE_ROWS : 1) {
        const Real *x = (const Real *)block + r * length;
        const Real *weight = (const Real *)weights + r * weight_step;
        Real *out = (Real *)results + r * length;
        if (length <= SHORT_ROW)
            V(weighted_tile)(out, x, weight, weight_step, ts_min(TILE_ROWS, rows - r), length);
        else if (*weight == 0)
            memset(out, 0, length * sizeof *out);
        else
            V(weighted_softmax)(out, x, length, *weight);
    }
    // That was weight * softmax. The one-hot label is taken from it here.
    for (int64_t r = 0; r < rows; r++)
        ((Real *)results)[r * length + ids[r]] -= ((const Real *)weights)[r * weight_step];
}

#undef LOG
