// A few rows times contiguous columns, each of which is read from memory once. It is included as tiles.inc is.

ALWAYS_INLINE void K(dot_step)(Vec (*sum)[DOT_COLUMNS], const char *a, int64_t a_row, const char *const *b, int64_t p,
                               int rows, int64_t count) {
    Vec x[DOT_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        x[i] = V(load_first)((const Real *)(const void *)(a + i * a_row) + p, count);
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        Vec y = K(load)(b[j] + p * STORED_BYTES, count);
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = V(fma)(x[i], y, sum[i][j]);
    }
}

// The processor's own prefetching starts too late on columns of a few thousand bytes.
ALWAYS_INLINE void K(fetch_columns)(const char *const *b, int64_t p, int64_t ahead) {
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++)
        fetch_early(b[j] + p * STORED_BYTES, ahead);
}

// The dot products of some rows with up to four columns. A missing column repeats the last.
ALWAYS_INLINE void K(dot_tile)(const GemmBlock *block, int64_t first_row, int64_t first_column, int rows,
                               int64_t ahead) {
    enum { LINE = CACHE_LINE / STORED_BYTES };
    const int64_t columns = ts_min(DOT_COLUMNS, block->n - first_column);
    const int64_t k = block->k;
    const int64_t a_row = block->a.row;
    const char *a = block->a.data + first_row * a_row;
    const char *b[DOT_COLUMNS];
    Vec sum[DOT_ROWS][DOT_COLUMNS];
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        b[j] = block->b.data + (first_column + ts_min(j, columns - 1)) * block->b.column;
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = (Vec){0};
    }
    int64_t p = 0;
    for (; p + LANES <= k; p += LANES) {
        if ((p & (LINE - 1)) == 0)
            K(fetch_columns)(b, p, ahead);
        K(dot_step)(sum, a, a_row, b, p, rows, LANES);
    }
    if (p < k) {
        K(fetch_columns)(b, p, ahead);
        K(dot_step)(sum, a, a_row, b, p, rows, k - p);
    }
    char *c = block->c + first_row * block->c_row + first_column * (int64_t)sizeof(Real);
    UNROLLED
    for (int i = 0; i < rows; i++)
        V(put_totals)(c + i * block->c_row, sum[i], columns, block->accumulate, block->subtract);
}

static void K(dots)(const GemmBlock *block) {
    const int64_t ahead = columns_ahead(block);
    for (int64_t j = 0; j < block->n; j += DOT_COLUMNS) {
        int64_t i = 0;
        for (; i + DOT_ROWS <= block->m; i += DOT_ROWS)
            K(dot_tile)(block, i, j, DOT_ROWS, ahead);
        UNROLLED
        for (int rows = 1; rows < DOT_ROWS; rows++)
            if (i + rows == block->m)
                K(dot_tile)(block, i, j, rows, ahead);
    }
}

// Multiplies each row of a by up to LANES columns, whose elements p are the lanes of across[p].
ALWAYS_INLINE void K(dots_across)(const GemmBlock *block, const Vec *across, char *c, int64_t count) {
    const char *a = block->a.data;
    for (int64_t i = 0; i < block->m; i++, a += block->a.row, c += block->c_row) {
        Vec sum = {0};
        for (int64_t p = 0; p < block->k; p++)
            sum = V(fma)(V(splat_from)(a + p * block->a.column), across[p], sum);
        V(put_sums)(c, sum, count, block->accumulate, block->subtract);
    }
}

// Adding up the lanes of a short dot product would cost more than it does. So here each lane has a column of its own.
static void K(short_dots)(const GemmBlock *shared) {
    const GemmBlock block = *shared; // which no store can then change
    assert(block.k <= SHORT_DEPTH && SHORT_DEPTH % V(SIDE) == 0);
    Vec across[SHORT_DEPTH];
    Factor b = block.b;
    char *c = block.c;
    int64_t left = block.n;
    // Loading whole segments reads up to SIDE - 1 elements past a column, so more columns must follow it.
    const bool by_segments = STORED_BYTES == sizeof(Real) && b.column > 0;
    for (; by_segments && left >= LANES + V(SIDE); left -= LANES, b.data += LANES * b.column, c += VECTOR_BYTES) {
        for (int64_t p = 0; p < block.k; p += V(SIDE))
            V(load_across)(across + p, b.data + p * STORED_BYTES, b.column);
        K(dots_across)(&block, across, c, LANES);
    }
    for (; left > 0; left -= LANES, b.data += LANES * b.column, c += VECTOR_BYTES) {
        int64_t count = ts_min(LANES, left);
        K(pack_columns)((Panels){(char *)across, VECTOR_BYTES, PANEL_BYTES}, b, block.k, count);
        K(dots_across)(&block, across, c, count);
    }
}
