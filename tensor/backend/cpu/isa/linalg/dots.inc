// Products along the rows of blocks, for one float type. linalg.c includes this once for each, after blocks.inc.

// The dot products of the first rows of a with the first rows of b, whose numbers are constants.
ALWAYS_INLINE void V(add_dot_tile)(RowBlock out, RowBlock a, RowBlock b, int a_rows, int b_rows) {
    Vec sum[DOT_TILE_ROWS][DOT_TILE_COLUMNS];
    UNROLLED
    for (int i = 0; i < a_rows; i++) {
        UNROLLED
        for (int j = 0; j < b_rows; j++)
            sum[i][j] = (Vec){0};
    }
    int64_t p = 0;
    do {
        Vec x[DOT_TILE_ROWS];
        UNROLLED
        for (int i = 0; i < a_rows; i++)
            x[i] = V(load)(V(row)(a, i) + p);
        UNROLLED
        for (int j = 0; j < b_rows; j++) {
            Vec y = V(load)(V(row)(b, j) + p);
            UNROLLED
            for (int i = 0; i < a_rows; i++)
                sum[i][j] = V(fma)(x[i], y, sum[i][j]);
        }
        p += LANES;
    } while (p < a.columns);
    UNROLLED
    for (int i = 0; i < a_rows; i++) {
        UNROLLED
        for (int j = 0; j < b_rows; j++)
            V(row)(out, i)[j] += V(sum)(sum[i][j]);
    }
}

ALWAYS_INLINE void V(add_dot_strip)(RowBlock out, RowBlock a, RowBlock b, int a_rows) {
    int64_t j = 0;
    UNROLLED
    for (int b_rows = DOT_TILE_COLUMNS; b_rows > 0; b_rows /= 2) {
        for (; j + b_rows <= b.rows; j += b_rows) {
            RowBlock tile = V(part)(out, 0, j, a_rows, b_rows);
            V(add_dot_tile)(tile, a, V(part)(b, j, 0, b_rows, b.columns), a_rows, b_rows);
        }
    }
}

static void V(add_dots)(RowBlock out, RowBlock a, RowBlock b) {
    assert(a.columns == b.columns && a.columns > 0 && out.rows == a.rows && out.columns == b.rows);
    int64_t i = 0;
    UNROLLED
    for (int rows = DOT_TILE_ROWS; rows > 0; rows /= 2)
        for (; i + rows <= a.rows; i += rows)
            V(add_dot_strip)(V(part)(out, i, 0, rows, out.columns), V(part)(a, i, 0, rows, a.columns), b, rows);
}

// Adds the first rows of b, whose number is a constant. The terms are added up before they meet y.
ALWAYS_INLINE void V(add_few_rows)(Real *y, Real sign, Matrix weights, RowBlock b, int rows) {
    Vec weight[COMBINED_ROWS];
    UNROLLED
    for (int i = 0; i < rows; i++)
        weight[i] = V(splat)(sign * ((const Real *)weights.data)[i * weights.row]);
    for (int64_t j = 0; j < b.columns; j += LANES) {
        Vec sum = weight[0] * V(load)(V(row)(b, 0) + j);
        UNROLLED
        for (int i = 1; i < rows; i++)
            sum = V(fma)(weight[i], V(load)(V(row)(b, i) + j), sum);
        V(store)(y + j, V(load)(y + j) + sum);
    }
}

static void V(add_combination)(void *y, int sign, Matrix weights, RowBlock b) {
    int64_t i = 0;
    UNROLLED
    for (int rows = COMBINED_ROWS; rows > 0; rows /= 2)
        for (; i + rows <= b.rows; i += rows)
            V(add_few_rows)(y, (Real)sign, V(from)(weights, i, 0), V(part)(b, i, 0, rows, b.columns), rows);
}
