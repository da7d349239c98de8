// The matrix product of one float type. gemm.c includes this once for each.
//
// Nearly everything is done by one register tile, which multiplies single elements of a by vectors of b. So a may have
// any strides, and b is packed unless its rows are contiguous and either few or used only once.

enum { V(PANEL) = TILE_VECTORS * LANES };

// A product whose b has contiguous rows within each panel.
typedef struct {
    int64_t n, k;
    const Real *a, *b;
    Real *c;
    int64_t a_row, a_column, b_row, b_panel, c_row;
    bool accumulate;
} V(Block);

// One tile. `rows` and `vectors` are constants, and the last vector has `last` elements.
ALWAYS_INLINE void V(tile)(const V(Block) * block, const Real *a, const Real *b, Real *c, int rows, int vectors,
                           int64_t last) {
    const int64_t a_row = block->a_row, a_column = block->a_column, b_row = block->b_row, c_row = block->c_row;
    Vec sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sum[i][v] = (Vec){0};
            if (rows > 2 && v * VECTOR_BYTES % CACHE_LINE == 0)
                __builtin_prefetch(c + i * c_row + v * LANES, 1);
        }
    }
    int64_t left = block->k;
    do {
        Vec y[TILE_VECTORS];
        UNROLLED
        for (int v = 0; v < vectors; v++)
            y[v] = V(load_first)(b + v * LANES, v == vectors - 1 ? last : LANES);
        UNROLLED
        for (int i = 0; i < rows; i++) {
            Vec x = V(splat)(a[i * a_row]);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sum[i][v] = V(fma)(x, y[v], sum[i][v]);
        }
        a += a_column;
        b += b_row;
    } while (--left);

    const bool accumulate = block->accumulate;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            Real *to = c + i * c_row + v * LANES;
            int64_t count = v == vectors - 1 ? last : LANES;
            V(store_first)(to, accumulate ? sum[i][v] + V(load_first)(to, count) : sum[i][v], count);
        }
    }
}

// The tiles of a few rows, from left to right.
ALWAYS_INLINE void V(strip)(const V(Block) * block, int64_t first_row, int rows) {
    const Real *a = block->a + first_row * block->a_row, *b = block->b;
    Real *c = block->c + first_row * block->c_row;
    int64_t left = block->n;
    for (; left >= V(PANEL); left -= V(PANEL), b += block->b_panel, c += V(PANEL))
        V(tile)(block, a, b, c, rows, TILE_VECTORS, LANES);
    UNROLLED
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++)
        if (left > (vectors - 1) * LANES && left <= vectors * LANES)
            V(tile)(block, a, b, c, rows, vectors, left - (vectors - 1) * LANES);
}

NEVER_INLINE void V(strip_of_6)(const V(Block) * block, int64_t first_row) {
    V(strip)(block, first_row, 6);
}

NEVER_INLINE void V(strip_of_4)(const V(Block) * block, int64_t first_row) {
    V(strip)(block, first_row, 4);
}

NEVER_INLINE void V(strip_of_2)(const V(Block) * block, int64_t first_row) {
    V(strip)(block, first_row, 2);
}

NEVER_INLINE void V(strip_of_1)(const V(Block) * block, int64_t first_row) {
    V(strip)(block, first_row, 1);
}

// Eight rows go as four and four, because a strip of two has too few sums to keep the multipliers busy.
ALWAYS_INLINE void V(multiply_block)(const V(Block) * block, int64_t m) {
    int64_t i = 0;
    for (; m - i >= 6 && m - i != 8; i += 6)
        V(strip_of_6)(block, i);
    for (; m - i >= 4; i += 4)
        V(strip_of_4)(block, i);
    if ((m - i) & 2)
        V(strip_of_2)(block, i);
    if ((m - i) & 1)
        V(strip_of_1)(block, m - 1);
}

// The whole of a product as a block, as it lies.
ALWAYS_INLINE V(Block) V(block_of)(const Gemm *g) {
    return (V(Block)){g->n,        g->k,     g->a.data, g->b.data, g->c,         g->a.row,
                      g->a.column, g->b.row, V(PANEL),  g->c_row,  g->accumulate};
}

// Transposes a square whose side is 16 bytes. Wider vectors would need as many shuffles per element, and slower ones.
ALWAYS_INLINE void V(transpose_square)(Real *to, int64_t to_row, const Real *from, int64_t from_row) {
    typedef Real Side __attribute__((vector_size(16), aligned(sizeof(Real)), may_alias));
    Side r0 = *(const Side *)from, r1 = *(const Side *)(from + from_row);
#if REAL_BITS == 32
    Side r2 = *(const Side *)(from + 2 * from_row), r3 = *(const Side *)(from + 3 * from_row);
    Side low01 = {r0[0], r1[0], r0[1], r1[1]}, high01 = {r0[2], r1[2], r0[3], r1[3]};
    Side low23 = {r2[0], r3[0], r2[1], r3[1]}, high23 = {r2[2], r3[2], r2[3], r3[3]};
    *(Side *)to = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
    *(Side *)(to + to_row) = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
    *(Side *)(to + 2 * to_row) = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
    *(Side *)(to + 3 * to_row) = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
#else
    *(Side *)to = (Side){r0[0], r1[0]};
    *(Side *)(to + to_row) = (Side){r0[1], r1[1]};
#endif
}

// Copies a matrix into contiguous rows that are `to_row` apart, which is a whole number of vectors.
static void V(pack)(Real *to, int64_t to_row, Matrix x, int64_t rows, int64_t columns) {
    enum { SIDE = 16 / sizeof(Real) };
    const Real *from = x.data;
    if (x.column == 1) {
        for (int64_t i = 0; i < rows; i++, to += to_row, from += x.row) {
            int64_t j = 0;
            for (; j + LANES <= columns; j += LANES)
                V(store)(to + j, V(load)(from + j));
            if (j < columns)
                V(store)(to + j, V(load_first)(from + j, columns - j));
        }
        return;
    }
    int64_t square_rows = x.row == 1 ? rows / SIDE * SIDE : 0, square_columns = columns / SIDE * SIDE;
    for (int64_t j = 0; j < square_columns; j += SIDE)
        for (int64_t i = 0; i < square_rows; i += SIDE)
            V(transpose_square)(to + i * to_row + j, to_row, from + j * x.column + i, x.column);
    for (int64_t j = square_rows == rows ? square_columns : 0; j < columns; j++)
        for (int64_t i = j < square_columns ? square_rows : 0; i < rows; i++)
            to[i * to_row + j] = from[i * x.row + j * x.column];
}

// Multiplies all rows of a by a packed block. An a that is read across many cache lines is packed too, a few strips at
// a time, unless each strip is used only once.
static void V(multiply_rows)(V(Block) block, int64_t m) {
    if (block.a_row != 1 || block.n <= V(PANEL) ||
        magnitude(block.a_column) * block.k * (int64_t)sizeof(Real) <= CACHED_BYTES) {
        V(multiply_block)(&block, m);
        return;
    }
    _Alignas(CACHE_LINE) Real packed[BLOCK_DEPTH * PACKED_ROWS];
    Matrix columns = {block.a, block.a_column, 1};
    block.a = packed;
    block.a_column = PACKED_ROWS;
    for (int64_t i = 0; i < m; i += PACKED_ROWS, block.c += PACKED_ROWS * block.c_row) {
        int64_t rows = ts_min(PACKED_ROWS, m - i);
        V(pack)(packed, PACKED_ROWS, ts_matrix_from(columns, 0, i, sizeof(Real)), block.k, rows);
        V(multiply_block)(&block, rows);
    }
}

NEVER_INLINE void V(multiply_packed)(const Gemm *g) {
    _Alignas(CACHE_LINE) Real packed[BLOCK_BYTES / sizeof(Real)];
    const int64_t depth = ts_pieces(g->k, ts_pieces(g->k, BLOCK_DEPTH));
    const int64_t width = BLOCK_BYTES / PANEL_BYTES / depth * V(PANEL);
    V(Block) block = V(block_of)(g);
    block.b = packed;
    block.b_row = ts_min(V(PANEL), ts_pieces(g->n, LANES) * LANES);
    block.b_panel = depth * V(PANEL);
    for (int64_t j = 0; j < g->n; j += width) {
        block.n = ts_min(width, g->n - j);
        block.c = (Real *)g->c + j;
        for (int64_t p = 0; p < g->k; p += depth) {
            block.k = ts_min(depth, g->k - p);
            block.a = (const Real *)g->a.data + p * g->a.column;
            block.accumulate = g->accumulate || p > 0;
            for (int64_t at = 0; at < block.n; at += V(PANEL)) {
                Matrix panel = ts_matrix_from(g->b, p, j + at, sizeof(Real));
                V(pack)(packed + at * depth, block.b_row, panel, block.k, ts_min(V(PANEL), block.n - at));
            }
            V(multiply_rows)(block, g->m);
        }
    }
}

// For a few rows times a b with contiguous rows. A wide b is read along those, as memory likes, and c stays in cache.
static void V(multiply_streamed)(const Gemm *g) {
    const int64_t depth = g->n > V(PANEL) ? STREAM_DEPTH : BLOCK_DEPTH;
    V(Block) block = V(block_of)(g);
    for (int64_t p = 0; p < g->k; p += depth, block.accumulate = true) {
        block.k = ts_min(depth, g->k - p);
        block.a = (const Real *)g->a.data + p * g->a.column;
        block.b = (const Real *)g->b.data + p * g->b.row;
        V(multiply_block)(&block, g->m);
    }
}

// Neighbouring groups of `lanes` lanes hold sums from x and from y in turn.
ALWAYS_INLINE Vec V(interleave_sums)(Vec x, Vec y, int lanes) {
    Mask second = (Mask)((V(lane_numbers)() & lanes) != 0);
    return V(select)(second, y, x) + V(swap)(V(select)(second, x, y), lanes * (int)sizeof(Real));
}

// Stores the totals of the first `count` of four vectors.
ALWAYS_INLINE void V(store_totals)(Real *c, const Vec *sums, int64_t count, bool accumulate) {
    if (VECTOR_BYTES < DOT_COLUMNS * sizeof(Real)) {
        for (int j = 0; j < DOT_COLUMNS && j < count; j++)
            c[j] = V(sum)(sums[j]) + (accumulate ? c[j] : 0);
        return;
    }
    Vec totals =
        V(interleave_sums)(V(interleave_sums)(sums[0], sums[1], 1), V(interleave_sums)(sums[2], sums[3], 1), 2);
    UNROLLED
    for (int bytes = DOT_COLUMNS * sizeof(Real); bytes < VECTOR_BYTES; bytes *= 2)
        totals += V(swap)(totals, bytes);
    V(store_first)(c, accumulate ? totals + V(load_first)(c, count) : totals, count);
}

ALWAYS_INLINE void V(dot_step)(Vec (*sum)[DOT_COLUMNS], const Real *a, int64_t a_row, const Real *const *b, int64_t p,
                               int rows, int64_t count) {
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        Vec y = V(load_first)(b[j] + p, count);
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = V(fma)(V(load_first)(a + i * a_row + p, count), y, sum[i][j]);
    }
}

// The dot products of a few rows with up to four columns, which are contiguous. A missing column repeats the last.
ALWAYS_INLINE void V(dot_tile)(const Gemm *g, int64_t first_row, int64_t first_column, int rows) {
    const int64_t columns = ts_min(DOT_COLUMNS, g->n - first_column), k = g->k, a_row = g->a.row;
    const Real *a = (const Real *)g->a.data + first_row * a_row, *b[DOT_COLUMNS];
    Vec sum[DOT_ROWS][DOT_COLUMNS];
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        b[j] = (const Real *)g->b.data + (first_column + ts_min(j, columns - 1)) * g->b.column;
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = (Vec){0};
    }
    int64_t p = 0;
    for (; p + LANES <= k; p += LANES)
        V(dot_step)(sum, a, a_row, b, p, rows, LANES);
    if (p < k)
        V(dot_step)(sum, a, a_row, b, p, rows, k - p);
    UNROLLED
    for (int i = 0; i < rows; i++)
        V(store_totals)((Real *)g->c + (first_row + i) * g->c_row + first_column, sum[i], columns, g->accumulate);
}

// For a few contiguous rows times a b with contiguous columns.
NEVER_INLINE void V(multiply_dots)(const Gemm *whole) {
    Gemm g = *whole;
    for (int64_t p = 0; p < whole->k; p += DOT_DEPTH, g.accumulate = true) {
        g.k = ts_min(DOT_DEPTH, whole->k - p);
        g.a.data = (const Real *)whole->a.data + p;
        g.b.data = (const Real *)whole->b.data + p;
        for (int64_t j = 0; j < g.n; j += DOT_COLUMNS) {
            int64_t i = 0;
            for (; i + DOT_ROWS <= g.m; i += DOT_ROWS)
                V(dot_tile)(&g, i, j, DOT_ROWS);
            for (; i < g.m; i++)
                V(dot_tile)(&g, i, j, 1);
        }
    }
}

static void V(multiply)(const Gemm *g) {
    Gemm row;
    if (g->n == 1 && g->m > 1 && g->c_row == 1) {
        row = ts_gemm_as_row(g);
        g = &row;
    }
    bool few_rows = g->m <= TS_GEMM_FEW_ROWS, has_rows = g->b.column == 1 || g->n == 1;
    if (few_rows && g->a.column == 1 && g->b.row == 1 && g->k >= LANES / 2) {
        V(multiply_dots)(g);
    } else if (has_rows && g->k <= BLOCK_DEPTH && g->k * magnitude(g->b.row) * (int64_t)sizeof(Real) <= CACHED_BYTES) {
        V(Block) block = V(block_of)(g);
        V(multiply_block)(&block, g->m);
    } else if (has_rows && few_rows) {
        V(multiply_streamed)(g);
    } else {
        V(multiply_packed)(g);
    }
}
