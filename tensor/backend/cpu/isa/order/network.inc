// Sorting networks for 1, 2, 4, 8 or 16 vectors of keys, which stay in registers.
//
// The vectors are the rows of a matrix, and the keys are sorted column by column, so that most comparisons are between
// whole rows and need no shuffle. Each column is sorted, groups of columns are merged in pairs by Batcher's bitonic
// merge until one is left, and the matrix is transposed. Every loop here is unrolled.

ALWAYS_INLINE void K(order_rows)(Keys *v, int low, int high) {
    Keys least = K(min)(v[low], v[high]);
    v[high] = K(max)(v[low], v[high]);
    v[low] = least;
}

ALWAYS_INLINE void K(sort_columns)(Keys *v, int rows) {
#pragma GCC unroll 64
    for (int i = 0; i < column_network_length(rows); i++)
        K(order_rows)(v, column_network[i] >> 4, column_network[i] & 15);
}

// Merges each group of `width` sorted columns with the next.
ALWAYS_INLINE void K(merge_columns)(Keys *v, int rows, int width) {
    // Each key meets its mirror image in the other group. Then no key in the first is greater than any in the second.
    int mirror = 2 * width - 1;
    if (rows == 1)
        v[0] = K(min_or_max)(v[0], K(cross)(v[0], mirror), width);
    UNROLLED
    for (int row = 0; row < rows / 2; row++) {
        Keys top = v[row];
        Keys bottom = v[rows - 1 - row];
        v[row] = K(min_or_max)(top, K(cross)(bottom, mirror), width);
        v[rows - 1 - row] = K(min_or_max)(bottom, K(cross)(top, mirror), width);
    }
    // Each group now rises and falls, and is sorted by comparing at distances that halve.
    UNROLLED
    for (int level = __builtin_ctz((unsigned)width) - 1; level >= 0; level--) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            v[row] = K(min_or_max)(v[row], K(cross)(v[row], 1 << level), 1 << level);
    }
    UNROLLED
    for (int level = __builtin_ctz((unsigned)rows) - 1; level >= 0; level--) {
        UNROLLED
        for (int row = 0; row < rows; row++)
            if (!(row >> level & 1))
                K(order_rows)(v, row, row + (1 << level));
    }
}

// Interleaves the upper rows with the lower ones. Doing that log2(rows) times is a transposition.
ALWAYS_INLINE void K(interleave_rows)(Keys *v, int rows) {
    Keys lanes = (V(lane_numbers)() >> 1) + (V(lane_numbers)() & 1) * LANES;
    Keys mixed[MAX_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++)
        mixed[row] = K(pick)(v[row / 2], v[row / 2 + rows / 2], lanes + row % 2 * LANES / 2);
    UNROLLED
    for (int row = 0; row < rows; row++)
        v[row] = mixed[row];
}

ALWAYS_INLINE void K(sort_vectors)(Keys *v, int rows) {
    K(sort_columns)(v, rows);
    K(merge_columns)(v, rows, 1);
    if (LANES > 2)
        K(merge_columns)(v, rows, 2);
    if (LANES > 4)
        K(merge_columns)(v, rows, 4);
    if (LANES > 8)
        K(merge_columns)(v, rows, 8);
    UNROLLED
    for (int level = 0; level < __builtin_ctz((unsigned)rows); level++)
        K(interleave_rows)(v, rows);
}

ALWAYS_INLINE void K(sort_stored)(Key *keys, int rows) {
    Keys v[MAX_ROWS];
    UNROLLED
    for (int row = 0; row < rows; row++)
        v[row] = K(load)(keys + row * LANES);
    K(sort_vectors)(v, rows);
    UNROLLED
    for (int row = 0; row < rows; row++)
        K(store)(keys + row * LANES, v[row]);
}

// The size of the smallest network that takes so many keys.
ALWAYS_INLINE int64_t K(network_size)(int64_t count) {
    assert(count > 0 && count <= MAX_ROWS * LANES);
    return INT64_C(1) << (64 - __builtin_clzll((uint64_t)(count - 1) | (LANES - 1)));
}

__attribute__((noinline)) static void K(run_network)(Key *keys, int64_t size) {
    switch (size / LANES) {
    case 1: K(sort_stored)(keys, 1); break;
    case 2: K(sort_stored)(keys, 2); break;
    case 4: K(sort_stored)(keys, 4); break;
    case 8: K(sort_stored)(keys, 8); break;
    default: K(sort_stored)(keys, MAX_ROWS); break;
    }
}

// Sorts any number of keys that a network can take, by padding them with the greatest key.
static void K(sort_padded)(Key *keys, int64_t count) {
    alignas(VECTOR_BYTES) Key padded[MAX_ROWS * LANES];
    int64_t size = K(network_size)(count);
    for (int64_t i = 0; i < size; i += LANES) {
        int64_t used = ts_clamp(count - i, 0, LANES);
        Vec loaded = V(load_first)((const Real *)keys + ts_min(i, count), used);
        K(store)
        (padded + i, K(select)(K(greater)(K(splat)((Key)used), V(lane_numbers)()), (Keys)loaded, K(splat)(KEY_MAX)));
    }
    K(run_network)(padded, size);
    if (count < LANES) {
        V(store_first)((Real *)keys, (Vec)K(load)(padded), count);
        return;
    }
    for (int64_t i = 0; i < count; i += LANES) {
        int64_t at = ts_min(i, count - LANES);
        K(store)(keys + at, K(load)(padded + at));
    }
}

// Sorts SIDE_BY_SIDE short runs of keys, each as a column.
static void K(sort_side_by_side)(Key *keys, int64_t length) {
    assert(length <= MAX_ROWS);
    alignas(VECTOR_BYTES) Key matrix[MAX_ROWS][SIDE_BY_SIDE];
    for (int64_t row = 0; row < length; row++) {
        UNROLLED
        for (int column = 0; column < SIDE_BY_SIDE; column++)
            matrix[row][column] = keys[column * length + row];
    }
    for (int step = 0; step < column_network_length(MAX_ROWS); step++) {
        if ((column_network[step] & 15) >= length)
            continue;
        Key *low = matrix[column_network[step] >> 4];
        Key *high = matrix[column_network[step] & 15];
        UNROLLED
        for (int i = 0; i < SIDE_BY_SIDE; i += LANES) {
            Keys pair[] = {K(load)(low + i), K(load)(high + i)};
            K(order_rows)(pair, 0, 1);
            K(store)(low + i, pair[0]);
            K(store)(high + i, pair[1]);
        }
    }
    for (int64_t row = 0; row < length; row++) {
        UNROLLED
        for (int column = 0; column < SIDE_BY_SIDE; column++)
            keys[column * length + row] = matrix[row][column];
    }
}
