// The steps of blocked factorisations, for one float type. linalg.c includes this once for each.
//
// Nearly all the arithmetic is in subtract_product. Its operands are thin parts of a padded workspace, so unlike the
// general product it neither packs nor masks.

ALWAYS_INLINE Real *V(row)(RowBlock block, int64_t i) {
    return (Real *)block.data + i * block.pitch;
}

ALWAYS_INLINE RowBlock V(part)(RowBlock block, int64_t top, int64_t left, int64_t rows, int64_t columns) {
    return ts_block_part(block, top, left, rows, columns, sizeof(Real));
}

ALWAYS_INLINE Matrix V(from)(Matrix matrix, int64_t i, int64_t j) {
    return ts_matrix_from(matrix, i, j, sizeof(Real));
}

// `rows` and `vectors` are constants. The terms are added up before they meet c, which keeps the rounding small.
ALWAYS_INLINE void V(subtract_tile)(Real *c, int64_t c_pitch, Matrix factors, const Real *b, int64_t b_pitch,
                                    int64_t depth, int rows, int vectors) {
    const Real *a = factors.data;
    // Otherwise the compiler keeps the address of every row from one tile to the next, and runs out of registers.
    __asm__ volatile("" : "+r"(a), "+r"(c), "+r"(c_pitch), "+r"(factors.row));
    Vec sum[TILE_ROWS][TILE_VECTORS];
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            sum[i][v] = (Vec){0};
            if (v * VECTOR_BYTES % LINE_BYTES == 0)
                __builtin_prefetch(c + i * c_pitch + v * LANES, 1);
        }
    }
    do {
        Vec y[TILE_VECTORS];
        UNROLLED
        for (int v = 0; v < vectors; v++)
            y[v] = V(load)(b + v * LANES);
        UNROLLED
        for (int i = 0; i < rows; i++) {
            Vec x = V(splat)(a[i * factors.row]);
            UNROLLED
            for (int v = 0; v < vectors; v++)
                sum[i][v] = V(fma)(x, y[v], sum[i][v]);
        }
        a += factors.column;
        b += b_pitch;
    } while (--depth);
    __asm__ volatile("" : "+r"(c), "+r"(c_pitch));
    UNROLLED
    for (int i = 0; i < rows; i++) {
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            Real *to = c + i * c_pitch + v * LANES;
            V(store)(to, V(load)(to) - sum[i][v]);
        }
    }
}

// The first rows of c, whose number is a constant.
ALWAYS_INLINE void V(subtract_strip)(RowBlock c, Matrix a, RowBlock b, int rows) {
    int64_t j = 0;
    UNROLLED
    for (int vectors = TILE_VECTORS; vectors > 0; vectors /= 2)
        for (; j + (vectors - 1) * LANES < c.columns; j += vectors * LANES)
            V(subtract_tile)(V(row)(c, 0) + j, c.pitch, a, V(row)(b, 0) + j, b.pitch, b.rows, rows, vectors);
}

// The rows of a strip are too short for the processor to see that they will be read.
ALWAYS_INLINE void V(fetch_strip)(Matrix a, int64_t depth) {
    for (int64_t p = 0; p < depth; p += LINE_BYTES / sizeof(Real)) {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            __builtin_prefetch(V(from)(a, i, p).data, 0, 2);
    }
}

static void V(subtract_product)(RowBlock c, Matrix a, RowBlock b) {
    assert(c.columns == b.columns);
    for (int64_t p = 0; p < b.rows; p += TILE_DEPTH) {
        RowBlock terms = V(part)(b, p, 0, ts_min(TILE_DEPTH, b.rows - p), b.columns);
        int64_t i = 0;
        for (; i + TILE_ROWS <= c.rows; i += TILE_ROWS) {
            if (i + 2 * TILE_ROWS <= c.rows && c.columns >= TILE_VECTORS * LANES)
                V(fetch_strip)(V(from)(a, i + TILE_ROWS, p), terms.rows);
            V(subtract_strip)(V(part)(c, i, 0, TILE_ROWS, c.columns), V(from)(a, i, p), terms, TILE_ROWS);
        }
        for (; i + 2 <= c.rows; i += 2)
            V(subtract_strip)(V(part)(c, i, 0, 2, c.columns), V(from)(a, i, p), terms, 2);
        if (i < c.rows)
            V(subtract_strip)(V(part)(c, i, 0, 1, c.columns), V(from)(a, i, p), terms, 1);
    }
}

// Substitution in the few rows of one strip.
ALWAYS_INLINE void V(substitute_strip)(Matrix triangle, bool unit_diagonal, RowBlock x) {
    const Real *l = triangle.data;
    for (int64_t j = 0; j < x.columns; j += LANES) {
        Vec solved[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++) {
            if (i == x.rows)
                break;
            solved[i] = V(load)(V(row)(x, i) + j);
            UNROLLED
            for (int p = 0; p < i; p++)
                solved[i] = V(fma)(-V(splat)(l[i * triangle.row + p * triangle.column]), solved[p], solved[i]);
            if (!unit_diagonal)
                solved[i] /= l[i * (triangle.row + triangle.column)];
            V(store)(V(row)(x, i) + j, solved[i]);
        }
    }
}

static void V(substitute)(Matrix l, bool unit_diagonal, RowBlock x) {
    for (int64_t top = 0; top < x.rows; top += TILE_ROWS) {
        RowBlock strip = V(part)(x, top, 0, ts_min(TILE_ROWS, x.rows - top), x.columns);
        V(subtract_product)(strip, V(from)(l, top, 0), V(part)(x, 0, 0, top, x.columns));
        V(substitute_strip)(V(from)(l, top, top), unit_diagonal, strip);
    }
}

ALWAYS_INLINE void V(exchange)(RowBlock block, int64_t i, int64_t other) {
    Real *x = V(row)(block, i);
    Real *y = V(row)(block, other);
    for (int64_t j = 0; j < block.columns; j += LANES) {
        Vec kept = V(load)(x + j);
        V(store)(x + j, V(load)(y + j));
        V(store)(y + j, kept);
    }
}

static void V(exchange_rows)(RowBlock block, const int *pivots, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        V(exchange)(block, i, pivots[i]);
}

// The largest magnitude in a column so far, and its row.
typedef struct {
    Real size;
    int64_t row;
} V(Pivot);

ALWAYS_INLINE void V(consider_pivot)(V(Pivot) * best, Real x, int64_t row) {
    Real size = BY_WIDTH(fabsf, fabs)(x);
    // A branch that is seldom taken, where selections would make each row wait for the one before.
    if (__builtin_expect_with_probability(size > best->size, false, 0.999))
        *best = (V(Pivot)){size, row};
}

// Eliminates the columns that lie in one vector of each row. The pass for one column finds the pivot of the next.
static void V(eliminate_strip)(RowBlock panel, int *pivots, int64_t first, int64_t count) {
    V(Pivot) best = {0, first};
    for (int64_t i = first; i < panel.rows; i++)
        V(consider_pivot)(&best, V(row)(panel, i)[first], i);
    for (int lane = 0; lane < count; lane++) {
        int64_t j = first + lane;
        pivots[j] = (int)best.row;
        V(exchange)(panel, j, best.row);
        const Real *top = V(row)(panel, j) + first;
        Vec reciprocal = V(splat)(top[lane] == 0 ? 0 : 1 / top[lane]);
        Vec negated = V(select)(V(first)(lane + 1), (Vec){0}, -V(load)(top));
        Mask own = V(first)(lane + 1) & ~V(first)(lane);
        int next = (lane + 1) % LANES;
        best = (V(Pivot)){0, j + 1};
        for (int64_t i = j + 1; i < panel.rows; i++) {
            Real *row = V(row)(panel, i) + first;
            Vec multiplier = V(splat)(row[lane]) * reciprocal;
            V(store)(row, V(select)(own, multiplier, V(fma)(multiplier, negated, V(load)(row))));
            V(consider_pivot)(&best, row[next], i);
        }
    }
}

// Factors the left half of the columns, updates the right half with it, and factors that.
static void V(factor_columns)(RowBlock panel, int *pivots, int64_t first, int64_t count) {
    if (count <= LANES) {
        V(eliminate_strip)(panel, pivots, first, count);
        return;
    }
    int64_t half = ts_pieces(count, 2 * LANES) * LANES;
    int64_t middle = first + half;
    V(factor_columns)(panel, pivots, first, half);
    Matrix l = ts_block_matrix(panel);
    RowBlock u = V(part)(panel, first, middle, half, count - half);
    V(substitute)(V(from)(l, first, first), true, u);
    V(subtract_product)(V(part)(panel, middle, middle, panel.rows - middle, u.columns), V(from)(l, middle, first), u);
    V(factor_columns)(panel, pivots, middle, u.columns);
}

static void V(factor_lu)(RowBlock panel, int *pivots) {
    assert(panel.columns <= panel.rows);
    V(factor_columns)(panel, pivots, 0, panel.columns);
}

// As many rows as a vector has lanes start in the same vector, and are brought up to date together.
static bool V(factor_cholesky)(RowBlock square) {
    for (int64_t top = 0; top < square.rows; top += LANES) {
        RowBlock above = V(part)(square, 0, top, top, square.columns - top);
        RowBlock strip = V(part)(square, top, top, ts_min(LANES, square.rows - top), above.columns);
        V(subtract_product)(strip, ts_block_transposed(above), above);
        for (int64_t i = 0; i < strip.rows; i++) {
            Real *own = V(row)(strip, i);
            if (own[i] <= 0)
                return false;
            Real root = BY_WIDTH(sqrtf, sqrt)(own[i]);
            for (int64_t j = 0; j < strip.columns; j += LANES) {
                Vec u = V(load)(own + j) / root;
                V(store)(own + j, u);
                for (int64_t below = i + 1; below < strip.rows; below++) {
                    Real *to = V(row)(strip, below) + j;
                    V(store)(to, V(fma)(-V(splat)(own[below]), u, V(load)(to)));
                }
            }
            own[i] = root;
        }
    }
    return true;
}
