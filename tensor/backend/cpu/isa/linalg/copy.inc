// Moving and measuring matrices of one float type. linalg.c includes this once for each.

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
        for (int64_t top = 0; top < block.rows; top += LANES) {
            int64_t i = ts_min(top, block.rows - LANES);
            for (int64_t left = 0; left < block.columns; left += LANES) {
                int64_t j = ts_min(left, block.columns - LANES);
                V(copy_transposed_square)
                (to + i * block.pitch + j, block.pitch, from + j * matrix.column + i, matrix.column);
            }
        }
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
