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
    bool cold;     // a and c may be far from the processor
    int64_t ahead; // how much of each row of a to fetch early before each tile
} V(GemmBlock);

// One tile. `rows` and `vectors` are constants, and the last vector has `last` elements.
ALWAYS_INLINE void V(tile)(const V(GemmBlock) * block, const Real *a, const Real *b, Real *c, int rows, int vectors,
                           int64_t last) {
    int64_t a_row = block->a_row;
    int64_t a_column = block->a_column;
    int64_t b_row = block->b_row;
    int64_t c_row = block->c_row;
    // Otherwise the compiler keeps the address of every row from one tile to the next, and runs out of registers.
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(a_row), "+r"(c_row));
    Vec sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sum[i][v] = (Vec){0};
            if (rows > 2 && block->cold && v * VECTOR_BYTES % CACHE_LINE == 0)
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

    __asm__ volatile("" : "+r"(c), "+r"(c_row));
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

// Asks for the rows of a that the next strip will need, a share before each tile of this one.
ALWAYS_INLINE void V(fetch_ahead)(const V(GemmBlock) * block, const Real *a, int64_t *done) {
    for (int64_t end = ts_min(block->k, *done + block->ahead); *done < end; *done += CACHE_LINE / sizeof(Real)) {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            __builtin_prefetch(a + (TILE_ROWS + i) * block->a_row + *done, 0, 2);
    }
}

// The rows from `first` to `end`, in strips of a constant height. The last columns come after the whole panels, so that
// the choice of their tile is made once.
ALWAYS_INLINE void V(strips)(const V(GemmBlock) * block, int64_t first, int64_t end, int rows) {
    const int64_t panels = (int64_t)((uint64_t)block->n / V(PANEL));
    const int64_t rest = block->n - panels * V(PANEL);
    for (int64_t i = first; i < end && panels > 0; i += rows) {
        const Real *a = block->a + i * block->a_row;
        for (int64_t j = 0, fetched = 0; j < panels; j++) {
            if (rows == TILE_ROWS)
                V(fetch_ahead)(block, a, &fetched);
            Real *c = block->c + i * block->c_row + j * V(PANEL);
            V(tile)(block, a, block->b + j * block->b_panel, c, rows, TILE_VECTORS, LANES);
        }
    }
    const Real *b = block->b + panels * block->b_panel;
    Real *c = block->c + panels * V(PANEL);
    UNROLLED
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (rest > (vectors - 1) * LANES && rest <= vectors * LANES) {
            for (int64_t i = first; i < end; i += rows) {
                const int64_t last = rest - (vectors - 1) * LANES;
                V(tile)(block, block->a + i * block->a_row, b, c + i * block->c_row, rows, vectors, last);
            }
        }
    }
}

NEVER_INLINE void V(strips_of_6)(const V(GemmBlock) * block, int64_t end) {
    V(strips)(block, 0, end, 6);
}

NEVER_INLINE void V(strips_of_4)(const V(GemmBlock) * block, int64_t first, int64_t end) {
    V(strips)(block, first, end, 4);
}

NEVER_INLINE void V(strip_of_2)(const V(GemmBlock) * block, int64_t first) {
    V(strips)(block, first, first + 2, 2);
}

NEVER_INLINE void V(strip_of_1)(const V(GemmBlock) * block, int64_t first) {
    V(strips)(block, first, first + 1, 1);
}

// Eight rows go as four and four, because a strip of two has too few sums to keep the multipliers busy.
ALWAYS_INLINE void V(multiply_block)(const V(GemmBlock) * block, int64_t m) {
    int64_t left_over = m % 6 == 2 && m > 2 ? 8 : m % 6;
    int64_t sixes = m - left_over;              // where the strips of six end
    int64_t fours = sixes + ((m - sixes) & ~3); // and those of four
    if (sixes > 0)
        V(strips_of_6)(block, sixes);
    if (fours > sixes)
        V(strips_of_4)(block, sixes, fours);
    if ((m - fours) & 2)
        V(strip_of_2)(block, fours);
    if ((m - fours) & 1)
        V(strip_of_1)(block, m - 1);
}

// The whole of a product as a block, as it lies.
ALWAYS_INLINE V(GemmBlock) V(block_of)(const Gemm *g) {
    return (V(GemmBlock)){.n = g->n,
                          .k = g->k,
                          .a = g->a.data,
                          .b = g->b.data,
                          .c = g->c,
                          .a_row = g->a.row,
                          .a_column = g->a.column,
                          .b_row = g->b.row,
                          .b_panel = V(PANEL),
                          .c_row = g->c_row,
                          .accumulate = g->accumulate};
}

// Transposes a square whose side is 16 bytes. Wider vectors would need as many shuffles per element, and slower ones.
ALWAYS_INLINE void V(transpose_square)(Real *to, int64_t to_row, const Real *from, int64_t from_row) {
    typedef Real Side __attribute__((vector_size(16), aligned(sizeof(Real)), may_alias));
    Side r0 = *(const Side *)from, r1 = *(const Side *)(from + from_row);
#if REAL_BITS == 32
    typedef int32_t SideLanes __attribute__((vector_size(16), unused));
    Side r2 = *(const Side *)(from + 2 * from_row), r3 = *(const Side *)(from + 3 * from_row);
    Side low01 = {r0[0], r1[0], r0[1], r1[1]}, high01 = {r0[2], r1[2], r0[3], r1[3]};
    Side low23 = {r2[0], r3[0], r2[1], r3[1]}, high23 = {r2[2], r3[2], r2[3], r3[3]};
    *(Side *)to = SHUFFLE(SideLanes, low01, low23, 0, 1, 4, 5);
    *(Side *)(to + to_row) = SHUFFLE(SideLanes, low01, low23, 2, 3, 6, 7);
    *(Side *)(to + 2 * to_row) = SHUFFLE(SideLanes, high01, high23, 0, 1, 4, 5);
    *(Side *)(to + 3 * to_row) = SHUFFLE(SideLanes, high01, high23, 2, 3, 6, 7);
#else
    *(Side *)to = (Side){r0[0], r1[0]};
    *(Side *)(to + to_row) = (Side){r0[1], r1[1]};
#endif
}

// Copies contiguous rows into panels that are `to_panel` apart, and whose rows are whole vectors `to_row` apart.
static void V(pack_rows)(Real *to, int64_t to_row, int64_t to_panel, Matrix x, int64_t rows, int64_t columns) {
    const Real *from = x.data;
    for (int64_t i = 0; i < rows; i++, to += to_row, from += x.row) {
        Real *panel = to;
        int64_t j = 0;
        for (; j + V(PANEL) <= columns; j += V(PANEL), panel += to_panel) {
            UNROLLED
            for (int v = 0; v < V(PANEL); v += LANES) {
                if (v * sizeof(Real) % CACHE_LINE == 0)
                    __builtin_prefetch(from + ROWS_AHEAD * x.row + j + v, 0, 2);
                V(store)(panel + v, V(load)(from + j + v));
            }
        }
        for (; j < columns; j += LANES, panel += LANES) {
            __builtin_prefetch(from + ROWS_AHEAD * x.row + j, 0, 2);
            V(store)(panel, V(load_first)(from + j, ts_min(LANES, columns - j)));
        }
    }
}

// Copies any other matrix into one panel.
static void V(pack_columns)(Real *to, int64_t to_row, Matrix x, int64_t rows, int64_t columns) {
    enum { SIDE = 16 / sizeof(Real) };
    const Real *from = x.data;
    int64_t square_rows = x.row == 1 ? rows / SIDE * SIDE : 0;
    int64_t square_columns = columns / SIDE * SIDE;
    for (int64_t j = 0; j < square_columns; j += SIDE)
        for (int64_t i = 0; i < square_rows; i += SIDE)
            V(transpose_square)(to + i * to_row + j, to_row, from + j * x.column + i, x.column);
    // The squares leave some columns at the right, and some rows at the bottom.
    for (int64_t j = square_rows == rows ? square_columns : 0; j < columns; j++)
        for (int64_t i = j < square_columns ? square_rows : 0; i < rows; i++)
            to[i * to_row + j] = from[i * x.row + j * x.column];
}

// Multiplies all rows of a by a packed block. An a that is read across many cache lines is packed too, a few strips at
// a time, unless each strip is used only once.
static void V(multiply_rows)(V(GemmBlock) block, int64_t m) {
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
        V(pack_rows)(packed, PACKED_ROWS, V(PANEL), ts_matrix_from(columns, 0, i, sizeof(Real)), block.k, rows);
        V(multiply_block)(&block, rows);
    }
}

NEVER_INLINE void V(multiply_packed)(const Gemm *g) {
    _Alignas(CACHE_LINE) Real packed[BLOCK_BYTES / sizeof(Real)];
    const int64_t depth = ts_pieces(g->k, ts_pieces(g->k, BLOCK_DEPTH));
    const int64_t width = BLOCK_BYTES / PANEL_BYTES / depth * V(PANEL);
    V(GemmBlock) block = V(block_of)(g);
    block.b = packed;
    block.cold = g->m * (g->n + g->k) * (int64_t)sizeof(Real) > BLOCK_BYTES;
    block.b_row = ts_min(V(PANEL), ts_pieces(g->n, LANES) * LANES);
    block.b_panel = depth * V(PANEL);
    for (int64_t j = 0; j < g->n; j += width) {
        block.n = ts_min(width, g->n - j);
        block.c = (Real *)g->c + j;
        block.ahead = g->a.column == 1 && block.cold ? ts_pieces(depth * V(PANEL), block.n) : 0;
        for (int64_t p = 0; p < g->k; p += depth) {
            block.k = ts_min(depth, g->k - p);
            block.a = (const Real *)g->a.data + p * g->a.column;
            block.accumulate = g->accumulate || p > 0;
            Matrix b = ts_matrix_from(g->b, p, j, sizeof(Real));
            if (b.column == 1)
                V(pack_rows)(packed, block.b_row, block.b_panel, b, block.k, block.n);
            for (int64_t at = 0; at < block.n && b.column != 1; at += V(PANEL)) {
                int64_t count = ts_min(V(PANEL), block.n - at);
                Matrix panel = ts_matrix_from(b, 0, at, sizeof(Real));
                V(pack_columns)(packed + at * depth, block.b_row, panel, block.k, count);
            }
            V(multiply_rows)(block, g->m);
        }
    }
}

// For a few rows times a b with contiguous rows. A wide b is read along those, as memory likes, and c stays in cache.
static void V(multiply_streamed)(const Gemm *g) {
    int64_t depth = 2 * STREAM_DEPTH;
    if (g->n <= V(PANEL))
        depth = BLOCK_DEPTH;
    else if (g->m < TILE_ROWS)
        depth = STREAM_DEPTH;
    V(GemmBlock) block = V(block_of)(g);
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
    Vec first_pair = V(interleave_sums)(sums[0], sums[1], 1);
    Vec second_pair = V(interleave_sums)(sums[2], sums[3], 1);
    Vec totals = V(interleave_sums)(first_pair, second_pair, 2);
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
    const int64_t columns = ts_min(DOT_COLUMNS, g->n - first_column);
    const int64_t k = g->k;
    const int64_t a_row = g->a.row;
    const Real *a = (const Real *)g->a.data + first_row * a_row;
    const Real *b[DOT_COLUMNS];
    Vec sum[DOT_ROWS][DOT_COLUMNS];
    UNROLLED
    for (int j = 0; j < DOT_COLUMNS; j++) {
        b[j] = (const Real *)g->b.data + (first_column + ts_min(j, columns - 1)) * g->b.column;
        UNROLLED
        for (int i = 0; i < rows; i++)
            sum[i][j] = (Vec){0};
    }
    int64_t p = 0;
    for (const int64_t next = DOT_COLUMNS * g->b.column; p + LANES <= k; p += LANES) {
        V(dot_step)(sum, a, a_row, b, p, rows, LANES);
        // The processor's own prefetching starts too late on columns of a few thousand bytes.
        UNROLLED
        for (int j = 0; j < DOT_COLUMNS; j++)
            __builtin_prefetch(b[j] + p + next, 0, 2);
    }
    if (p < k) {
        V(dot_step)(sum, a, a_row, b, p, rows, k - p);
        UNROLLED
        for (int j = 0; j < DOT_COLUMNS; j++)
            fetch_past(b[j] + p);
    }
    UNROLLED
    for (int i = 0; i < rows; i++)
        V(store_totals)((Real *)g->c + (first_row + i) * g->c_row + first_column, sum[i], columns, g->accumulate);
}

// For contiguous rows times contiguous columns, with few of the one or the other. Each is read from memory only once.
NEVER_INLINE void V(multiply_dots)(const Gemm *whole) {
    Gemm g = *whole;
    for (int64_t p = 0; p < whole->k; p += DOT_DEPTH, g.accumulate = true) {
        g.k = ts_min(DOT_DEPTH, whole->k - p);
        g.a.data = (const Real *)whole->a.data + p;
        g.b.data = (const Real *)whole->b.data + p;
        for (int64_t first = 0; first < g.m; first += TS_GEMM_FEW_ROWS) {
            for (int64_t j = 0, end = ts_min(g.m, first + TS_GEMM_FEW_ROWS); j < g.n; j += DOT_COLUMNS) {
                int64_t i = first;
                for (; i + DOT_ROWS <= end; i += DOT_ROWS)
                    V(dot_tile)(&g, i, j, DOT_ROWS);
                for (; i < end; i++)
                    V(dot_tile)(&g, i, j, 1);
            }
        }
    }
}

static void V(multiply)(const Gemm *g) {
    Gemm row;
    if (g->n == 1 && g->m > 1 && g->c_row == 1) {
        row = ts_gemm_as_row(g);
        g = &row;
    }
    bool few_rows = g->m <= TS_GEMM_FEW_ROWS;
    bool b_has_rows = g->b.column == 1 || g->n == 1;
    // Dot products end by adding up lanes, which pays only if they are long enough.
    bool suits_dots = few_rows ? g->k >= LANES / 2 : g->n <= TS_GEMM_FEW_ROWS && g->k >= 8 * LANES;
    if (suits_dots && g->a.column == 1 && g->b.row == 1) {
        V(multiply_dots)(g);
    } else if (b_has_rows && stays_in_cache(g, sizeof(Real))) {
        V(GemmBlock) block = V(block_of)(g);
        V(multiply_block)(&block, g->m);
    } else if (b_has_rows && few_rows) {
        V(multiply_streamed)(g);
    } else {
        V(multiply_packed)(g);
    }
}
