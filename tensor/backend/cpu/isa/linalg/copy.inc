// Moving, measuring and scaling matrices of one float type. linalg.c includes this once for each.

// Transposes a square whose side is a vector. Each round exchanges the two off-diagonal quarters of smaller squares.
ALWAYS_INLINE void V(transpose)(Vec *rows) {
    UNROLLED
    for (int half = LANES / 2; half > 0; half /= 2) {
        Mask second = (Mask)((V(lane_numbers)() & half) != 0);
        UNROLLED
        for (int i = 0; i < LANES; i++) {
            if (i & half)
                continue;
            Vec crossing = V(swap)(V(select)(second, rows[i], rows[i + half]), half * (int)sizeof(Real));
            rows[i] = V(select)(second, crossing, rows[i]);
            rows[i + half] = V(select)(second, rows[i + half], crossing);
        }
    }
}

static void V(copy_transposed_square)(Real *to, int64_t to_pitch, const Real *from, int64_t from_pitch) {
    Vec rows[LANES];
    UNROLLED
    for (int i = 0; i < LANES; i++)
        rows[i] = V(load)(from + i * from_pitch);
    V(transpose)(rows);
    UNROLLED
    for (int i = 0; i < LANES; i++)
        V(store)(to + i * to_pitch, rows[i]);
}

// The squares go across the shorter side first. In a strip of a wide matrix that is the one whose lines are adjacent,
// and those of the next squares are fetched meanwhile.
static void V(copy_transposed)(RowBlock block, const Real *from, int64_t from_pitch) {
    bool is_wide = block.rows < block.columns;
    int64_t longer = ts_max(block.rows, block.columns);
    int64_t shorter = ts_min(block.rows, block.columns);
    for (int64_t along = 0; along < longer; along += LANES) {
        for (int64_t across = 0; across < shorter; across += LANES) {
            int64_t i = ts_min(is_wide ? across : along, block.rows - LANES);
            int64_t j = ts_min(is_wide ? along : across, block.columns - LANES);
            Real *to = (Real *)block.data + i * block.pitch + j;
            const Real *square = from + j * from_pitch + i;
            int64_t far_pitch = is_wide ? from_pitch : block.pitch;
            const Real *far = is_wide ? square : to;
            for (int64_t row = ROWS_AHEAD; along + ROWS_AHEAD + LANES < longer && row < ROWS_AHEAD + LANES; row++)
                __builtin_prefetch(far + row * far_pitch, 0, 2);
            V(copy_transposed_square)(to, block.pitch, square, from_pitch);
        }
    }
}

// Where a side is not a whole number of vectors, the last vector or square overlaps the one before.
static void V(copy)(RowBlock block, Matrix matrix) {
    Real *to = block.data;
    const Real *from = matrix.data;
    if (matrix.column == 1 && block.columns >= LANES) {
        int64_t last = block.columns - LANES;
        for (int64_t i = 0; i < block.rows; i++, to += block.pitch, from += matrix.row) {
            const uintptr_t ahead = (uintptr_t)from + (uintptr_t)(ROWS_AHEAD * matrix.row) * sizeof(Real);
            for (int64_t j = 0; j < last; j += LANES) {
                __builtin_prefetch((const Real *)ahead + j);
                V(store)(to + j, V(load)(from + j));
            }
            __builtin_prefetch((const Real *)ahead + last);
            __builtin_prefetch((const Real *)ahead + block.columns - 1);
            V(store)(to + last, V(load)(from + last));
        }
    } else if (matrix.row == 1 && block.rows >= LANES && block.columns >= LANES) {
        V(copy_transposed)(block, from, matrix.column);
    } else {
        for (int64_t i = 0; i < block.rows; i++)
            for (int64_t j = 0; j < block.columns; j++)
                to[i * block.pitch + j] = from[i * matrix.row + j * matrix.column];
    }
}

static void V(copy_padded)(RowBlock block, Matrix matrix) {
    int64_t whole = block.columns / LANES * LANES;
    for (int64_t i = 0; whole < block.columns && i < block.rows; i++)
        V(store)((Real *)block.data + i * block.pitch + whole, (Vec){0});
    V(copy)(block, matrix);
}

// The difference of a number from itself is NaN unless it is finite, so it has bits to collect.
static double V(largest)(RowBlock block) {
    int64_t odd = block.columns % LANES;
    Vec most = {0};
    Mask spoilt = {0};
    for (int64_t i = 0; i < block.rows; i++) {
        const Real *x = (const Real *)block.data + i * block.pitch;
        Vec size = odd ? V(abs)(V(load_first)(x, odd)) : (Vec){0};
        for (int64_t j = odd;; j += LANES) {
            most = V(max)(size, most);
            spoilt |= (Mask)(size - size); // NOLINT(misc-redundant-expression)
            if (j == block.columns)
                break;
            size = V(abs)(V(load)(x + j));
        }
    }
    if (V(any)(V(nans)((Vec)spoilt)))
        return INFINITY;
    return V(greatest)(most);
}

static void V(divide)(void *data, int64_t count, double divisor) {
    Real *x = data;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        V(store)(x + i, V(load)(x + i) / (Real)divisor);
    for (; i < count; i++)
        x[i] /= (Real)divisor;
}
