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

ALWAYS_INLINE void K(fetch_columns)(const char *const *b, int64_t p, int64_t ahead) {
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++)
        fetch_early(b[j] + p * STORED_BYTES, ahead);
}

// The dot products of some rows with the columns of a tile. A missing column repeats the last.
ALWAYS_INLINE void K(dot_tile)(const GemmBlock *block, int64_t first_row, int rows, SpacedColumns columns) {
    enum { LINE = CACHE_LINE / STORED_BYTES };
    const int64_t k = block->k;
    const int64_t a_row = block->a.row;
    const char *a = block->a.data + first_row * a_row;
    const char *b[DOT_COLUMNS];
    Vec sum[DOT_ROWS][DOT_COLUMNS];
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        b[j] = block->b.data + (columns.first + ts_min(j, columns.count - 1) * columns.step) * block->b.column;
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = (Vec){0};
    }
    const int64_t fetched = first_row == 0 ? k : 0; // Later rows find the columns in the cache.
    int64_t p = 0;
    for (; p + LINE <= fetched; p += LINE) {
        K(fetch_columns)(b, p, columns.ahead);
        for (int64_t q = 0; q < LINE; q += LANES)
            K(dot_step)(sum, a, a_row, b, p + q, rows, LANES);
    }
    if (p < fetched)
        K(fetch_columns)(b, p, columns.ahead);
    for (; p + LANES <= k; p += LANES)
        K(dot_step)(sum, a, a_row, b, p, rows, LANES);
    if (p < k)
        K(dot_step)(sum, a, a_row, b, p, rows, k - p);
    char *c = block->c + first_row * block->c_row + columns.first * (int64_t)sizeof(Real);
    const int64_t c_step = columns.step * (int64_t)sizeof(Real);
    UNROLLED
    for (int i = 0; i < rows; i++)
        V(put_totals)(c + i * block->c_row, c_step, sum[i], columns.count, block->accumulate, block->subtract);
}

static void K(dots)(const GemmBlock *block) {
    for (SpacedColumns columns = first_columns(block); columns.first < columns.step; next_columns(block, &columns)) {
        int64_t i = 0;
        for (; i + DOT_ROWS <= block->m; i += DOT_ROWS)
            K(dot_tile)(block, i, DOT_ROWS, columns);
        UNROLLED
        for (int rows = 1; rows < DOT_ROWS; rows++)
            if (i + rows == block->m)
                K(dot_tile)(block, i, rows, columns);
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
