// The loops of a direct convolution, for one float type. window.c includes this once for each.

static void V(copy_rows)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t rows,
                         int64_t width) {
    for (int64_t r = 0; r < rows; r++)
        EACH_VECTOR(width, STORE((Real *)to + r * to_stride, LOAD((const Real *)from + r * from_stride)));
}

ALWAYS_INLINE void V(clear_tile)(Vec (*sums)[TILE_WIDTH]) {
    UNROLLED
    for (int f = 0; f < TILE_FILTERS; f++) {
        UNROLLED
        for (int v = 0; v < TILE_WIDTH; v++)
            sums[f][v] = (Vec){0};
    }
}

// A tile is some vectors of positions, for some of the filters.
ALWAYS_INLINE void V(weigh_tile)(const ShiftedRows *x, int64_t first, const Real *weights, Real *out, bool accumulate) {
    Vec sums[TILE_FILTERS][TILE_WIDTH];
    V(clear_tile)(sums);
    const Real *planes = (const Real *)x->planes + first;
    for (int64_t k = 0; k < x->count; k++, weights += TS_FILTER_BLOCK) {
        Vec seen[TILE_WIDTH];
        UNROLLED
        for (int v = 0; v < TILE_WIDTH; v++)
            seen[v] = V(load)(planes + x->shifts[k] + v * LANES);
        UNROLLED
        for (int f = 0; f < TILE_FILTERS; f++) {
            UNROLLED
            for (int v = 0; v < TILE_WIDTH; v++)
                sums[f][v] = V(fma)(V(splat)(weights[f]), seen[v], sums[f][v]);
        }
    }
    UNROLLED
    for (int f = 0; f < TILE_FILTERS; f++) {
        UNROLLED
        for (int v = 0; v < TILE_WIDTH; v++) {
            Real *to = out + f * x->filter_stride + first + v * LANES;
            V(store)(to, accumulate ? V(load)(to) + sums[f][v] : sums[f][v]);
        }
    }
}

static void V(weigh_rows)(const ShiftedRows *x, int64_t start, const void *weights, void *out, bool accumulate) {
    for (int64_t first = start; first < ts_min(start + TS_SHIFTED_UNIT, x->length); first += TILE_WIDTH * LANES)
        for (int f = 0; f < TS_FILTER_BLOCK; f += TILE_FILTERS)
            V(weigh_tile)(x, first, (const Real *)weights + f, (Real *)out + f * x->filter_stride, accumulate);
}

// Here a tile is some of the rows, for some of the filters. A row that is missing repeats the last.
ALWAYS_INLINE void V(correlate_tile)(const ShiftedRows *x, int64_t first, const Real *dy, int64_t filters, Real *out) {
    Vec sums[TILE_FILTERS][TILE_WIDTH];
    V(clear_tile)(sums);
    const Real *rows[TILE_WIDTH];
    UNROLLED
    for (int k = 0; k < TILE_WIDTH; k++)
        rows[k] = (const Real *)x->planes + x->shifts[ts_min(first + k, x->count - 1)];
    for (int64_t i = 0; i < x->length; i += LANES) {
        Vec seen[TILE_WIDTH];
        UNROLLED
        for (int k = 0; k < TILE_WIDTH; k++)
            seen[k] = V(load)(rows[k] + i);
        UNROLLED
        for (int f = 0; f < TILE_FILTERS; f++) {
            Vec slope = V(load)(dy + f * x->filter_stride + i);
#ifdef X86
            // Otherwise the compiler loads it again for each product.
            __asm__("" : "+v"(slope));
#endif
            UNROLLED
            for (int k = 0; k < TILE_WIDTH; k++)
                sums[f][k] = V(fma)(slope, seen[k], sums[f][k]);
        }
    }
    UNROLLED
    for (int f = 0; f < TILE_FILTERS; f++) {
        UNROLLED
        for (int k = 0; k < TILE_WIDTH; k++)
            if (f < filters && first + k < x->count)
                out[f * x->count + first + k] += V(sum)(sums[f][k]);
    }
}

static void V(correlate_rows)(const ShiftedRows *x, int64_t start, const void *dy, int64_t filters, void *out) {
    for (int64_t f = 0; f < filters; f += TILE_FILTERS)
        for (int64_t k = start; k < ts_min(start + TS_CORRELATED_ROWS, x->count); k += TILE_WIDTH)
            V(correlate_tile)(x, k, (const Real *)dy + f * x->filter_stride, filters - f, (Real *)out + f * x->count);
}
