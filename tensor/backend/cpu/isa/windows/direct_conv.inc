// The loops of a direct convolution, for one float type.

// Copies `piece` elements, which is a constant.
ALWAYS_INLINE void V(copy_piece)(Real *to, const Real *from, int64_t from_step, int64_t piece) {
    if (from_step == 1) {
        memcpy(to, from, (size_t)piece * sizeof(Real));
    } else if (piece == 1) {
        *to = *from;
    } else {
        Vec v = V(load_strided)(from, piece, from_step);
        memcpy(to, &v, (size_t)piece * sizeof(Real));
    }
}

// The last piece of a row overlaps the one before, which is quicker than a masked store.
ALWAYS_INLINE void V(copy_rows)(PlaneCopy copy, int64_t from_step, int64_t piece) {
    const int64_t last = copy.width - piece;
    for (int64_t plane = 0; plane < copy.planes; plane++) {
        Real *to = (Real *)copy.to + plane * copy.to_strides.plane;
        const Real *from = (const Real *)copy.from + plane * copy.from_strides.plane;
        for (int64_t row = 0; row < copy.rows; row++, to += copy.to_strides.row, from += copy.from_strides.row) {
            V(copy_piece)(to, from, from_step, piece);
            for (int64_t i = piece; (piece == 1 || piece == LANES) && i < last; i += piece) {
                V(copy_piece)(to + i, from + i * from_step, from_step, piece);
                __asm__(""); // as in clear_vectors
            }
            V(copy_piece)(to + last, from + last * from_step, from_step, piece);
        }
    }
}

// Takes the largest pieces that fit a row.
ALWAYS_INLINE void V(copy_with_step)(const PlaneCopy *copy, int64_t from_step) {
    if (copy->width >= LANES)
        V(copy_rows)(*copy, from_step, LANES);
    else if (LANES > 8 && copy->width >= 8)
        V(copy_rows)(*copy, from_step, ts_min(8, LANES));
    else if (LANES > 4 && copy->width >= 4)
        V(copy_rows)(*copy, from_step, ts_min(4, LANES));
    else
        V(copy_rows)(*copy, from_step, 1);
}

static void V(copy_planes)(const PlaneCopy *copy) {
    if (copy->from_step == 1)
        V(copy_with_step)(copy, 1);
    else if (copy->from_step == 2)
        V(copy_with_step)(copy, 2);
    else
        V(copy_rows)(*copy, copy->from_step, 1);
}

ALWAYS_INLINE void V(clear_tile)(Vec (*sums)[LONE_TILE_WIDTH], int filters, int width) {
    UNROLLED
    for (int f = 0; f < filters; f++) {
        UNROLLED
        for (int v = 0; v < width; v++)
            sums[f][v] = (Vec){0};
    }
}

// A tile is `width` vectors of positions from `start` on, for the filters from `first` on.
ALWAYS_INLINE void V(weigh_tile)(const ShiftedRows *x, const FilterBlock *block, int64_t first, int filters,
                                 int64_t start, int width, bool accumulate) {
    Vec sums[TS_FILTER_BLOCK][LONE_TILE_WIDTH];
    V(clear_tile)(sums, filters, width);
    const Real *planes = (const Real *)x->planes + start;
    const Real *weights = (const Real *)block->weights + first * block->weight_stride;
    for (int64_t k = 0; k < x->count; k++) {
        const Real *row = planes + x->shifts[k];
        __asm__("" : "+r"(row)); // Otherwise the compiler finds an address for each vector.
        Vec seen[LONE_TILE_WIDTH];
        UNROLLED
        for (int v = 0; v < width; v++)
            seen[v] = V(load)(row + v * LANES);
        UNROLLED
        for (int f = 0; f < filters; f++) {
            Vec weight = V(splat)(weights[f * block->weight_stride + k]);
            UNROLLED
            for (int v = 0; v < width; v++)
                sums[f][v] = V(fma)(weight, seen[v], sums[f][v]);
        }
    }
    const int64_t stride = block->output_stride;
    Real *out = (Real *)block->outputs + first * stride + start;
    UNROLLED
    for (int f = 0; f < filters; f++, out += stride) {
        UNROLLED
        for (int v = 0; v < width; v++)
            V(store)(out + v * LANES, accumulate ? V(load)(out + v * LANES) + sums[f][v] : sums[f][v]);
    }
}

// Takes tiles of that width while there are positions for all their vectors, and gives where that ended.
ALWAYS_INLINE int64_t V(weigh_while_wide)(const ShiftedRows *x, FilterBlock *block, int64_t first, int filters,
                                          int64_t start, int width, bool accumulate) {
    for (; start + (width - 1) * LANES < x->length; start += width * LANES) {
        fetch_for_tile(block, filters * width);
        V(weigh_tile)(x, block, first, filters, start, width, accumulate);
    }
    return start;
}

ALWAYS_INLINE void V(weigh_tiles)(const ShiftedRows *x, FilterBlock *block, int64_t first, int filters,
                                  bool accumulate) {
    int64_t start = 0;
    if (filters == 1)
        start = V(weigh_while_wide)(x, block, first, filters, start, LONE_TILE_WIDTH, accumulate);
    start = V(weigh_while_wide)(x, block, first, filters, start, TILE_WIDTH, accumulate);
    V(weigh_while_wide)(x, block, first, filters, start, 1, accumulate);
}

static void V(weigh_rows)(const ShiftedRows *x, FilterBlock *block, bool accumulate) {
    EACH_TILE(block, V(weigh_tiles)(x, block, first, filters, accumulate));
}

// Here a tile is `width` of the shifted rows from `start` on. A row that is missing repeats the last.
ALWAYS_INLINE void V(correlate_tile)(const ShiftedRows *x, const FilterBlock *block, int64_t first, int filters,
                                     int64_t start, int width) {
    Vec sums[TS_FILTER_BLOCK][LONE_TILE_WIDTH];
    V(clear_tile)(sums, filters, width);
    const Real *dy = (const Real *)block->outputs + first * block->output_stride;
    const Real *rows[LONE_TILE_WIDTH];
    UNROLLED
    for (int k = 0; k < width; k++)
        rows[k] = (const Real *)x->planes + x->shifts[ts_min(start + k, x->count - 1)];
    for (int64_t i = 0; i < x->length; i += LANES) {
        Vec seen[LONE_TILE_WIDTH];
        UNROLLED
        for (int k = 0; k < width; k++)
            seen[k] = V(load)(rows[k] + i);
        UNROLLED
        for (int f = 0; f < filters; f++) {
            Vec slope = V(load)(dy + f * block->output_stride + i);
#ifdef X86
            // Otherwise the compiler loads it again for each product.
            __asm__("" : "+v"(slope));
#endif
            UNROLLED
            for (int k = 0; k < width; k++)
                sums[f][k] = V(fma)(slope, seen[k], sums[f][k]);
        }
    }
    Real *out = (Real *)block->weights + first * block->weight_stride + start;
    UNROLLED
    for (int k = 0; k < width; k++) {
        if (start + k == x->count)
            break;
        UNROLLED
        for (int f = 0; f < filters; f++)
            out[f * block->weight_stride + k] += V(sum)(sums[f][k]);
    }
}

ALWAYS_INLINE void V(correlate_tiles)(const ShiftedRows *x, FilterBlock *block, int64_t first, int filters) {
    const int width = filters == 1 ? LONE_TILE_WIDTH : TILE_WIDTH;
    for (int64_t start = 0; start < x->count; start += width) {
        fetch_for_tile(block, filters * width);
        V(correlate_tile)(x, block, first, filters, start, width);
    }
}

static void V(correlate_rows)(const ShiftedRows *x, FilterBlock *block) {
    EACH_TILE(block, V(correlate_tiles)(x, block, first, filters));
}
