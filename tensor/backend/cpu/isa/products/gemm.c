// Matrix products: how one of floats is cut into blocks that suit the caches, by the method that suits its shape.
#include "tensor/backend/cpu/isa/products/blocks.h"

// A matrix that spans no more than this stays in the first-level cache as it lies, so packing it gains nothing.
enum { CACHED_BYTES = 16 << 10 };

// How many rows of a are packed at a time.
enum { PACKED_ROWS = 8 * TILE_ROWS };

// How many rows of b are read side by side when a has few. A full tile takes twice as many, to touch c less often.
enum { STREAM_DEPTH = 8 };

// A deep product with at most this many rows and columns is streamed too.
enum { SMALL_SIDE = 64 };

// How much of each of a few rows stays near the processor while all of b passes by.
enum { FEW_ROWS_BYTES = 16 << 10 };

// How much of each column is computed at a time, if there are few.
enum { FEW_COLUMNS_BYTES = 4 << 10 };

// The rows of a triangle that are computed up to the same column.
enum { BAND_ROWS = 2 * TILE_ROWS };

static int64_t magnitude(int64_t x) {
    return x < 0 ? -x : x;
}

static int64_t round_up(int64_t bytes, int64_t power_of_two) {
    return (bytes + power_of_two - 1) & -power_of_two;
}

// How many reals fit in some bytes.
static int64_t reals_in(const GemmBlock *block, int64_t bytes) {
    if (block->real_loops->bytes == sizeof(double))
        return bytes / (int64_t)sizeof(double);
    return bytes / (int64_t)sizeof(float);
}

// Leaves out most of what lies above the diagonal.
static void multiply_tiles(const GemmBlock *block) {
    if (block->diagonal + BAND_ROWS >= block->n) {
        block->b_loops->tiles(block);
        return;
    }
    const int64_t lanes = reals_in(block, VECTOR_BYTES);
    for (int64_t i = 0; i < block->m;) {
        int64_t columns = round_up(i + BAND_ROWS + block->diagonal, lanes);
        int64_t rows = columns < block->n ? BAND_ROWS : block->m;
        GemmBlock band = part_of(block, i, 0, 0, rows, columns, block->k);
        if (columns > 0)
            block->b_loops->tiles(&band);
        i += rows;
    }
}

// Replaces a by a copy in reals, with contiguous rows.
static void pack_a(GemmBlock *block, char *packed) {
    const int64_t bytes = block->real_loops->bytes;
    const int64_t row = round_up(block->k * bytes, VECTOR_BYTES);
    block->a_loops->pack((Panels){packed, row, PANEL_BYTES}, block->a, block->m, block->k);
    block->a = (Factor){packed, row, bytes};
    block->a_loops = block->real_loops;
}

// Likewise, with contiguous columns.
static void pack_a_by_columns(GemmBlock *block, char *packed) {
    const int64_t bytes = block->real_loops->bytes;
    const int64_t column = round_up(block->m * bytes, VECTOR_BYTES);
    block->a_loops->pack((Panels){packed, column, PANEL_BYTES}, factor_transposed(block->a), block->k, block->m);
    block->a = (Factor){packed, bytes, column};
    block->a_loops = block->real_loops;
}

// ---- Packing b

NEVER_INLINE void multiply_with_packed_rows(const GemmBlock *block) {
    _Alignas(CACHE_LINE) char packed[sizeof(double) * BLOCK_DEPTH * PACKED_ROWS];
    assert(block->k <= BLOCK_DEPTH);
    for (int64_t i = 0; i < block->m; i += PACKED_ROWS) {
        GemmBlock rows = part_of(block, i, 0, 0, PACKED_ROWS, block->n, block->k);
        rows.ahead = 0;
        if (rows.a.row == rows.a_loops->bytes)
            pack_a_by_columns(&rows, packed);
        else
            pack_a(&rows, packed);
        multiply_tiles(&rows);
    }
}

// Real elements of a are packed only if they are read across many cache lines, and more than once.
static void multiply_rows(const GemmBlock *block) {
    const int64_t bytes = block->real_loops->bytes;
    bool is_scattered = block->a.row == bytes && magnitude(block->a.column) * block->k > CACHED_BYTES;
    if (block->a_loops != block->real_loops || (is_scattered && block->n * bytes > PANEL_BYTES))
        multiply_with_packed_rows(block);
    else
        multiply_tiles(block);
}

static void pack_b(GemmBlock *block, char *packed) {
    const int64_t bytes = block->real_loops->bytes;
    const int64_t row = ts_min(PANEL_BYTES, round_up(block->n * bytes, VECTOR_BYTES));
    block->b_panel = block->k * PANEL_BYTES;
    block->b_loops->pack((Panels){packed, row, block->b_panel}, block->b, block->k, block->n);
    block->b = (Factor){packed, row, bytes};
    block->b_loops = block->real_loops;
}

__attribute__((noinline)) void ISA_FAMILY(multiply_packed)(const GemmBlock *whole) {
    _Alignas(CACHE_LINE) char packed[BLOCK_BYTES];
    const int64_t bytes = whole->real_loops->bytes;
    const int64_t depth = packed_depth(whole);
    const int64_t width = BLOCK_BYTES / PANEL_BYTES / depth * reals_in(whole, PANEL_BYTES);
    const bool cold = whole->m * (whole->n + whole->k) * bytes > BLOCK_BYTES;
    for (int64_t j = 0; j < whole->n; j += width) {
        for (int64_t p = 0; p < whole->k; p += depth) {
            GemmBlock block = part_of(whole, 0, j, p, whole->m, width, depth);
            block.cold = cold;
            if (cold && block.a.column == bytes)
                block.ahead = ts_pieces(depth * PANEL_BYTES, block.n);
            pack_b(&block, packed);
            multiply_rows(&block);
        }
    }
}

// ---- Reading b as it lies

static void multiply_unpacked(const GemmBlock *block) {
    if (block->a_loops == block->real_loops)
        multiply_tiles(block);
    else
        multiply_with_packed_rows(block);
}

// A narrow b passes through the first-level cache in blocks.
static void multiply_narrow(const GemmBlock *whole) {
    const int64_t depth = ts_clamp(CACHED_BYTES / (whole->n * whole->b_loops->bytes), 2 * STREAM_DEPTH, BLOCK_DEPTH);
    for (int64_t p = 0; p < whole->k; p += depth) {
        GemmBlock block = part_of(whole, 0, 0, p, whole->m, whole->n, depth);
        multiply_unpacked(&block);
    }
}

// A wide b is read along its rows, and c stays in the cache. The rows that are read side by side are evenly spaced
// over the depth, so that each continues a long stream, as memory likes.
static void multiply_wide(const GemmBlock *whole) {
    const int64_t streams = whole->m >= TILE_ROWS ? 2 * STREAM_DEPTH : STREAM_DEPTH;
    const int64_t spacing = ts_pieces(whole->k, streams) | 1; // Streams a power of two apart compete in the cache.
    for (int64_t p = 0; p < spacing; p++) {
        GemmBlock block = part_of(whole, 0, 0, p, whole->m, whole->n, ts_pieces(whole->k - p, spacing));
        block.a.column *= spacing;
        block.b.row *= spacing;
        multiply_unpacked(&block);
    }
}

static void multiply_streamed(const GemmBlock *whole) {
    if (whole->n <= SMALL_SIDE)
        multiply_narrow(whole);
    else
        multiply_wide(whole);
}

NEVER_INLINE void multiply_packed_few_rows(GemmBlock *block, BlockLoop loop) {
    _Alignas(CACHE_LINE) char packed[TS_GEMM_FEW_ROWS * FEW_ROWS_BYTES];
    pack_a(block, packed);
    loop(block);
}

// Runs a loop that needs the few rows of a to be real and contiguous.
static void multiply_few_rows(const GemmBlock *whole, BlockLoop loop) {
    assert(whole->m <= TS_GEMM_FEW_ROWS);
    const int64_t depth = reals_in(whole, FEW_ROWS_BYTES);
    for (int64_t p = 0; p < whole->k; p += depth) {
        GemmBlock block = part_of(whole, 0, 0, p, whole->m, whole->n, depth);
        if (block.a_loops == block.real_loops && block.a.column == block.a_loops->bytes)
            loop(&block);
        else
            multiply_packed_few_rows(&block, loop);
    }
}

// ---- Few columns

#define PUT_TRANSPOSED(Type)                                                        \
    for (int64_t i = 0; i < block->m; i++) {                                        \
        Type *c = (void *)(block->c + i * block->c_row);                            \
        for (int64_t j = 0; j < block->n; j++) {                                    \
            Type sum = ((const Type *)(const void *)sums[j])[i];                    \
            c[j] = block->accumulate ? c[j] + (block->subtract ? -sum : sum) : sum; \
        }                                                                           \
    }

// The analyser does not see that the loops, which get a const block, write the sums.
// NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign)
static void put_transposed(const GemmBlock *block, char (*sums)[FEW_COLUMNS_BYTES + CACHE_LINE]) {
    if (block->real_loops->bytes == sizeof(double)) {
        PUT_TRANSPOSED(double)
    } else {
        PUT_TRANSPOSED(float)
    }
}
// NOLINTEND(clang-analyzer-core.uninitialized.Assign)

// A tile would use few lanes of its vectors. The transposed product uses them all, and streams a.
NEVER_INLINE void multiply_transposed(const GemmBlock *whole) {
    _Alignas(CACHE_LINE) char sums[TS_GEMM_FEW_ROWS][FEW_COLUMNS_BYTES + CACHE_LINE];
    const int64_t rows = reals_in(whole, FEW_COLUMNS_BYTES);
    for (int64_t i = 0; i < whole->m; i += rows) {
        GemmBlock block = part_of(whole, i, 0, 0, rows, whole->n, whole->k);
        GemmBlock transposed = {.m = block.n,
                                .n = block.m,
                                .k = block.k,
                                .a = factor_transposed(block.b),
                                .b = factor_transposed(block.a),
                                .c = sums[0],
                                .c_row = sizeof sums[0],
                                .diagonal = block.m,
                                .a_loops = block.b_loops,
                                .b_loops = block.a_loops,
                                .real_loops = block.real_loops,
                                .b_panel = reals_in(whole, PANEL_BYTES) * block.a_loops->bytes};
        if (transposed.b.row == transposed.b_loops->bytes)
            multiply_few_rows(&transposed, transposed.b_loops->dots);
        else
            multiply_streamed(&transposed);
        put_transposed(&block, sums);
    }
}

// ---- The choice

// Whether b serves as well unpacked. Rows a large power of two apart would compete for a few sets of the cache.
ALWAYS_INLINE bool stays_in_cache(const Gemm *g, int64_t bytes) {
    int64_t row_bytes = magnitude(g->b.row) * ts_stored_bytes(g->b_storage, bytes);
    int64_t span = g->k * row_bytes;
    bool uses_many_sets = span <= BLOCK_BYTES && row_bytes % (8 * CACHE_LINE) != 0 && g->m <= PACKED_ROWS;
    return g->k <= 2 * BLOCK_DEPTH && (span <= CACHED_BYTES || uses_many_sets);
}

// Writing the result across its rows costs about as much as a depth of eight vectors.
ALWAYS_INLINE bool suits_transposing(const Gemm *g, int64_t lanes) {
    if (g->n > TS_GEMM_FEW_ROWS || g->k < 8 * lanes || (g->a.row != 1 && g->a.column != 1))
        return false;
    return g->n % lanes != 0 || g->b.column != 1 || g->a_storage != STORED_AS_RESULT;
}

ALWAYS_INLINE GemmMethod method_by_shape(const Gemm *g, int64_t bytes) {
    const int64_t lanes = VECTOR_BYTES / bytes;
    const bool few_rows = g->m <= TS_GEMM_FEW_ROWS;
    if (few_rows && g->b.row == 1) {
        if (g->k <= ts_min(SHORT_DEPTH, 2 * lanes) && g->n >= lanes && g->b.column != 1)
            return GEMM_SHORT_DOTS;
        if (g->k >= lanes / 2)
            return GEMM_DOTS;
    }
    if (!few_rows && suits_transposing(g, lanes))
        return GEMM_TRANSPOSED;
    if (!few_rows && g->a_storage == STORED_AS_BF16 && ISA_FAMILY(suits_pairs)(g))
        return GEMM_BF16_PAIRS;
    if (g->b.column != 1 && g->n > 1)
        return GEMM_PACKED;
    if (g->a_storage == STORED_AS_RESULT && stays_in_cache(g, bytes))
        return GEMM_IN_PLACE;
    bool is_small = g->m <= SMALL_SIDE && g->n <= SMALL_SIDE && magnitude(g->b.row) <= 2 * SMALL_SIDE;
    if (few_rows || is_small)
        return GEMM_STREAMED;
    return GEMM_PACKED;
}

ALWAYS_INLINE GemmMethod method_of(const Gemm *g, int64_t bytes) {
    GemmMethod method = method_by_shape(g, bytes);
    if (method == GEMM_PACKED && ISA_FAMILY(suits_sparse)(g, bytes))
        return GEMM_SPARSE;
    return method;
}

ALWAYS_INLINE bool is_column(const Gemm *g) {
    return g->n == 1 && g->m > 1 && g->c_row == 1;
}

static GemmMethod method(const Gemm *g, DType dtype) {
    assert(dtype == TS_F32 || dtype == TS_F64);
    Gemm oriented = is_column(g) ? ts_gemm_as_row(g) : *g;
    return method_of(&oriented, ts_dtype_size(dtype));
}

ALWAYS_INLINE Factor factor_of(Matrix x, const FactorLoops *loops) {
    return (Factor){x.data, x.row * loops->bytes, x.column * loops->bytes};
}

// `loops` has a set for each storage, and `bytes` is a constant.
ALWAYS_INLINE void multiply_floats(const Gemm *g, const FactorLoops *loops, int64_t bytes) {
    assert(g->accumulate || !g->subtract);
    Gemm row;
    if (is_column(g)) {
        row = ts_gemm_as_row(g);
        g = &row;
    }
    const FactorLoops *a_loops = &loops[g->a_storage];
    const FactorLoops *b_loops = &loops[g->b_storage];
    GemmBlock block = {.m = g->m,
                       .n = g->n,
                       .k = g->k,
                       .a = factor_of(g->a, a_loops),
                       .b = factor_of(g->b, b_loops),
                       .c = g->c,
                       .c_row = g->c_row * bytes,
                       .diagonal = g->lower ? g->diagonal : g->n,
                       .accumulate = g->accumulate,
                       .subtract = g->subtract,
                       .a_loops = a_loops,
                       .b_loops = b_loops,
                       .real_loops = &loops[STORED_AS_RESULT],
                       .b_panel = PANEL_BYTES / bytes * b_loops->bytes};
    switch (method_of(g, bytes)) {
    case GEMM_IN_PLACE: multiply_tiles(&block); break;
    case GEMM_STREAMED: multiply_streamed(&block); break;
    case GEMM_DOTS: multiply_few_rows(&block, b_loops->dots); break;
    case GEMM_SHORT_DOTS: multiply_few_rows(&block, b_loops->short_dots); break;
    case GEMM_TRANSPOSED: multiply_transposed(&block); break;
    case GEMM_PACKED: ISA_FAMILY(multiply_packed)(&block); break;
    case GEMM_SPARSE: ISA_FAMILY(multiply_sparse)(&block); break;
    case GEMM_BF16_PAIRS: ISA_FAMILY(multiply_pairs)(&block); break;
    }
}

static void multiply_f32(const Gemm *g) {
    multiply_floats(g, ISA_FAMILY(factor_types).f32, sizeof(float));
}

static void multiply_f64(const Gemm *g) {
    assert(g->a_storage == STORED_AS_RESULT && g->b_storage == STORED_AS_RESULT);
    multiply_floats(g, &ISA_FAMILY(factor_types).f64, sizeof(double));
}

const GemmKernels ISA_FAMILY(gemm) = {
    .multiply =
        {
            [TS_BOOL] = ISA_FAMILY(multiply_bool),
            [TS_I8] = ISA_FAMILY(multiply_u8),
            [TS_I16] = ISA_FAMILY(multiply_u16),
            [TS_I32] = ISA_FAMILY(multiply_u32),
            [TS_I64] = ISA_FAMILY(multiply_u64),
            [TS_U8] = ISA_FAMILY(multiply_u8),
            [TS_U16] = ISA_FAMILY(multiply_u16),
            [TS_U32] = ISA_FAMILY(multiply_u32),
            [TS_U64] = ISA_FAMILY(multiply_u64),
            [TS_F32] = multiply_f32,
            [TS_F64] = multiply_f64,
            [TS_C64] = ISA_FAMILY(multiply_c64),
            [TS_C128] = ISA_FAMILY(multiply_c128),
        },
    .method = method,
    .column_unit = (VECTOR_BYTES > 16 ? PANEL_BYTES : CACHE_LINE) / sizeof(float),
    .beats_blas = VECTOR_BYTES > 16,
};
