// The register tile, which multiplies single elements of a by vectors of b. So a may have any strides.
//
// It is included for each type of b, with K(name) for that type's names, K(load) for its elements, which have
// STORED_BYTES, and MULTIPLY_ADD.

// Adds the terms at one depth.
ALWAYS_INLINE void K(tile_step)(Vec (*sum)[WIDE_TILE_SUMS], const char *a, int64_t a_row, const char *b, int rows,
                                int vectors, int64_t last) {
    Vec y[WIDE_TILE_SUMS];
    UNROLLED
    for (int i = 0; i < rows; i++) {
        Vec x = V(splat_from)(a + i * a_row);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            if (i == 0)
                y[v] = K(load)(b + v * LANES * STORED_BYTES, v == vectors - 1 ? last : LANES);
            sum[i][v] = MULTIPLY_ADD(x, y[v], sum[i][v]);
        }
    }
}

// One tile. `rows` and `vectors` are constants, and the last vector has `last` elements.
ALWAYS_INLINE void K(tile)(const GemmBlock *block, const char *a, const char *b, char *c, int rows, int vectors,
                           int64_t last) {
    int64_t a_row = block->a.row;
    int64_t a_column = block->a.column;
    int64_t b_row = block->b.row;
    int64_t c_row = block->c_row;
    // Otherwise the compiler keeps the address of every row from one tile to the next, and runs out of registers.
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(a_row), "+r"(c_row));
    Vec sum[TILE_ROWS][WIDE_TILE_SUMS];
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sum[i][v] = (Vec){0};
            if (rows > 2 && block->cold && v * VECTOR_BYTES % CACHE_LINE == 0)
                __builtin_prefetch(c + i * c_row + v * VECTOR_BYTES, 1);
        }
    }
    int64_t left = block->k;
    do {
        K(tile_step)(sum, a, a_row, b, rows, vectors, last);
        a += a_column;
        b += b_row;
    } while (--left);

    __asm__ volatile("" : "+r"(c), "+r"(c_row));
    const bool accumulate = block->accumulate;
    const bool subtract = block->subtract;
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            int64_t count = v == vectors - 1 ? last : LANES;
            V(put_sums)(c + i * c_row + v * VECTOR_BYTES, sum[i][v], count, accumulate, subtract);
        }
    }
}

// The rows from `first` to `end`, in strips of a constant height. The last columns come after the whole panels, so that
// the choice of their tile is made once.
ALWAYS_INLINE void K(strips)(const GemmBlock *block, int64_t first, int64_t end, int rows, int64_t first_column) {
    enum { PANEL = TILE_VECTORS * LANES };
    const int64_t panels = (int64_t)((uint64_t)block->n / PANEL);
    const int64_t rest = block->n - panels * PANEL;
    for (int64_t i = first; i < end && panels > 0; i += rows) {
        const char *a = block->a.data + i * block->a.row;
        for (int64_t j = first_column / PANEL, fetched = 0; j < panels; j++) {
            if (rows == TILE_ROWS)
                fetch_next_strip(block, a, &fetched);
            char *c = block->c + i * block->c_row + j * PANEL_BYTES;
            K(tile)(block, a, block->b.data + j * block->b_panel, c, rows, TILE_VECTORS, LANES);
        }
    }
    const char *b = block->b.data + panels * block->b_panel;
    char *c = block->c + panels * PANEL_BYTES;
    UNROLLED
    for (int vectors = 1; vectors <= TILE_VECTORS; vectors++) {
        if (rest > (vectors - 1) * LANES && rest <= vectors * LANES) {
            for (int64_t i = first; i < end; i += rows) {
                const int64_t last = rest - (vectors - 1) * LANES;
                K(tile)(block, block->a.data + i * block->a.row, b, c + i * block->c_row, rows, vectors, last);
            }
        }
    }
}

NEVER_INLINE void K(strips_of_6)(const GemmBlock *block, int64_t end) {
    K(strips)(block, 0, end, 6, 0);
}

NEVER_INLINE void K(strips_of_4)(const GemmBlock *block, int64_t first, int64_t end) {
    K(strips)(block, first, end, 4, 0);
}

// Computes what it can of one or two rows in wide tiles, and gives the number of columns that they cover. They need
// each panel of b to continue the rows of the one before.
ALWAYS_INLINE int64_t K(wide_tiles)(const GemmBlock *block, int64_t first, int rows) {
    const int vectors = WIDE_TILE_SUMS / rows;
    if (vectors <= TILE_VECTORS || block->b_panel != TILE_VECTORS * LANES * STORED_BYTES)
        return 0;
    const char *a = block->a.data + first * block->a.row;
    char *c = block->c + first * block->c_row;
    int64_t j = 0;
    for (; j + vectors * LANES <= block->n; j += vectors * LANES)
        K(tile)(block, a, block->b.data + j * STORED_BYTES, c + j * (int64_t)sizeof(Real), rows, vectors, LANES);
    return j;
}

NEVER_INLINE void K(strip_of_2)(const GemmBlock *block, int64_t first) {
    int64_t covered = K(wide_tiles)(block, first, 2);
    K(strips)(block, first, first + 2, 2, covered);
}

NEVER_INLINE void K(strip_of_1)(const GemmBlock *block, int64_t first) {
    int64_t covered = K(wide_tiles)(block, first, 1);
    K(strips)(block, first, first + 1, 1, covered);
}

// Eight rows go as four and four, because a strip of two has too few sums to keep the multipliers busy.
static void K(tiles)(const GemmBlock *block) {
    const int64_t m = block->m;
    int64_t left_over = m % 6 == 2 && m > 2 ? 8 : m % 6;
    int64_t sixes = m - left_over;              // where the strips of six end
    int64_t fours = sixes + ((m - sixes) & ~3); // and those of four
    if (sixes > 0)
        K(strips_of_6)(block, sixes);
    if (fours > sixes)
        K(strips_of_4)(block, sixes, fours);
    if ((m - fours) & 2)
        K(strip_of_2)(block, fours);
    if ((m - fours) & 1)
        K(strip_of_1)(block, m - 1);
}
