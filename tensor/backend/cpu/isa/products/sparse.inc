// The loops that skip the zeros of a, for one float type. sparse.c includes this once for each.

ALWAYS_INLINE uint64_t V(mask_of_run)(const Real *a, int64_t length) {
    uint64_t mask = 0;
    UNROLLED
    for (int p = 0; p < SLAB_DEPTH; p += LANES)
        if (p < length)
            mask |= V(mask_bits)((Mask)(V(load_first)(a + p, ts_min(LANES, length - p)) != 0)) << p;
    return mask;
}

static void V(masks_along_rows)(const GemmBlock *block, BlockMasks masks) {
    const int64_t k = block->k;
    const int64_t a_row = block->a.row;
    for (int64_t i = 0; i < block->m; i++) {
        const Real *a = (const void *)(block->a.data + i * a_row);
        int64_t p = 0;
        for (; p + SLAB_DEPTH <= k; p += SLAB_DEPTH) {
            fetch_run((const char *)(a + p), ROWS_AHEAD / 2 * a_row, SLAB_DEPTH * sizeof(Real));
            masks[p / SLAB_DEPTH][i] = V(mask_of_run)(a + p, SLAB_DEPTH);
        }
        if (p < k)
            masks[p / SLAB_DEPTH][i] = V(mask_of_run)(a + p, k - p);
    }
}

// The masks of `count` rows, each built in a lane, as many bits at a time as that has.
ALWAYS_INLINE void V(masks_in_lanes)(const char *a, int64_t a_column, int64_t k, uint64_t *masks, int64_t count) {
    typedef BY_WIDTH(VecU32, VecU64) Bits;
    memset(masks, 0, (size_t)count * sizeof *masks);
    for (int64_t first = 0; first < k; first += REAL_BITS) {
        Bits bits = {0};
        for (int64_t p = ts_min(k, first + REAL_BITS) - 1; p >= first; p--) {
            fetch_early(a + p * a_column, 2 * CACHE_LINE);
            Vec x = V(load_first)((const void *)(a + p * a_column), count);
            bits = bits + bits - (Bits)(x != 0);
        }
        for (int64_t i = 0; i < count; i++)
            masks[i] |= (uint64_t)bits[i] << first;
    }
}

static void V(masks_across_rows)(const GemmBlock *block, BlockMasks masks) {
    for (int64_t p = 0; p < block->k; p += SLAB_DEPTH) {
        const char *a = block->a.data + p * block->a.column;
        const int64_t depth = ts_min(SLAB_DEPTH, block->k - p);
        for (int64_t i = 0; i < block->m; i += LANES, a += VECTOR_BYTES) {
            if (i + LANES <= block->m)
                V(masks_in_lanes)(a, block->a.column, depth, &masks[p / SLAB_DEPTH][i], LANES);
            else
                V(masks_in_lanes)(a, block->a.column, depth, &masks[p / SLAB_DEPTH][i], block->m - i);
        }
    }
}

static void V(find_masks)(const GemmBlock *block, BlockMasks masks) {
    assert(block->a.column == sizeof(Real) || block->a.row == sizeof(Real));
    if (block->a.column == sizeof(Real))
        V(masks_along_rows)(block, masks);
    else
        V(masks_across_rows)(block, masks);
}

// Zero times an element that is not finite is NaN.
static bool V(is_finite)(const Real *slab, int64_t depth) {
    Vec sum[SLAB_VECTORS] = {0};
    for (int64_t p = 0; p < depth; p++) {
        UNROLLED
        for (int v = 0; v < SLAB_VECTORS; v++)
            sum[v] = V(fma)((Vec){0}, V(load)(slab + (p * SLAB_VECTORS + v) * LANES), sum[v]);
    }
    for (int v = 1; v < SLAB_VECTORS; v++)
        sum[0] += sum[v];
    return !V(any_lane)(V(nans)(sum[0]));
}

// Adds the terms of a slab to the sums of each row. After the last slab they go to c.
static void V(add_terms)(const GemmBlock *shared, Slab slab, RowSums *sums) {
    const GemmBlock block = *shared; // which no store can then change
    const Real *packed = slab.packed;
    const uint64_t unskipped = V(is_finite)(packed, block.k) ? 0 : UINT64_MAX >> (SLAB_DEPTH - block.k);
    for (int64_t i = 0; i < block.m; i++) {
        const char *a = block.a.data + i * block.a.row;
        Real *kept = (void *)sums[i].bytes;
        Vec sum[SLAB_VECTORS];
        fetch_next_slab(&block, i);
        if (slab.a_ahead > 0)
            fetch_run(a, slab.a_ahead, SLAB_DEPTH * sizeof(Real));
        UNROLLED
        for (int v = 0; v < SLAB_VECTORS; v++)
            sum[v] = slab.is_first ? (Vec){0} : V(load)(kept + v * LANES);
        for (uint64_t mask = slab.masks[i] | unskipped; mask != 0; mask &= mask - 1) {
            const int64_t p = (unsigned)__builtin_ctzll(mask);
            const Vec x = V(splat_from)(a + p * block.a.column);
            const Real *b = packed + p * SLAB_VECTORS * LANES;
            __asm__("" : "+r"(b)); // On Intel's processors an indexed address costs a second micro-operation.
            UNROLLED
            for (int v = 0; v < SLAB_VECTORS; v++)
                sum[v] = V(fma)(x, V(load)(b + v * LANES), sum[v]);
        }
        char *c = block.c + i * block.c_row;
        if (slab.is_last) {
            UNROLLED
            for (int v = 0; v < SLAB_VECTORS; v++)
                V(put_sums)(c + v * VECTOR_BYTES, sum[v], LANES, block.accumulate, block.subtract);
        } else {
            UNROLLED
            for (int v = 0; v < SLAB_VECTORS; v++)
                V(store)(kept + v * LANES, sum[v]);
        }
    }
}
