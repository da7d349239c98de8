// Products whose left factor has many zeros, as activations and their gradients have after a rectifier.
//
// A mask tells which elements of a row of a are not zero, and only those are multiplied, each by a wide row of b. That
// takes a load for each multiply-add, so b is packed in *slabs* that stay in the first-level cache.
//
// The other terms are summed in the order of the packed method, and no zero is skipped in a slab that is not finite. So
// the results are those of that method, and the choice between the two may depend on the elements.
#include "tensor/backend/cpu/isa/products/loops.h"

// A row of a slab has enough vectors to keep the multipliers busy.
enum { SLAB_VECTORS = 8, SLAB_ROW_BYTES = SLAB_VECTORS * VECTOR_BYTES };

// A slab is packed for so many rows of a at most, and does not repay that for fewer than the least.
enum { MOST_ROWS = 264, LEAST_ROWS = 32 };

// Skipping pays if at most this many of 16 elements are not zero, and one more once the masks have been found.
enum { MOST_SIXTEENTHS = 11 };

// The choice looks at this many elements, and gives up after the first few if none of them is zero.
enum { SAMPLES = 64, FIRST_SAMPLES = 16 };

// For each slab of a block's depth, the masks of the rows of a.
typedef uint64_t BlockMasks[BLOCK_DEPTH / SLAB_DEPTH][MOST_ROWS];

// The sums so far of one row of the result.
typedef struct {
    _Alignas(CACHE_LINE) char bytes[SLAB_ROW_BYTES];
} RowSums;

typedef struct {
    const void *packed;
    const uint64_t *masks;
    bool is_first, is_last; // in the depth of its block
    int64_t a_ahead;        // how far on in each row of a lies what the next block needs, or 0 not to fetch that
} Slab;

typedef struct {
    void (*find_masks)(const GemmBlock *block, BlockMasks masks);
    void (*add_terms)(const GemmBlock *block, Slab slab, RowSums *sums);
} SparseLoops;

ALWAYS_INLINE void fetch_run(const char *address, int64_t ahead, int bytes) {
    UNROLLED
    for (int line = 0; line < bytes; line += CACHE_LINE)
        fetch_early(address, ahead + line);
}

// Each of the first rows of a asks for a run of the part of b that lies a slab deeper: a row, or else a column.
ALWAYS_INLINE void fetch_next_slab(const GemmBlock *block, int64_t i) {
    const int64_t step = block->b.column == block->b_loops->bytes ? block->b.row : block->b.column;
    if (i < SLAB_DEPTH)
        fetch_run(block->b.data, SLAB_DEPTH * block->b.row + i * step, SLAB_ROW_BYTES);
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/products/sparse.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/products/sparse.inc"
#undef REAL_BITS

static SparseLoops loops_for(const GemmBlock *block) {
    if (block->real_loops->bytes == sizeof(double))
        return (SparseLoops){f64_find_masks, f64_add_terms};
    return (SparseLoops){f32_find_masks, f32_add_terms};
}

static int64_t count_bits(const GemmBlock *block, BlockMasks masks) {
    int64_t count = 0;
    for (int64_t slab = 0; slab < ts_pieces(block->k, SLAB_DEPTH); slab++)
        for (int64_t i = 0; i < block->m; i++)
            count += __builtin_popcountll(masks[slab][i]);
    return count;
}

NEVER_INLINE void multiply_slabs(const GemmBlock *block, BlockMasks masks) {
    _Alignas(CACHE_LINE) char packed[SLAB_DEPTH * SLAB_ROW_BYTES];
    RowSums sums[MOST_ROWS];
    const int64_t width = SLAB_ROW_BYTES / block->real_loops->bytes;
    assert(block->n % width == 0);
    for (int64_t j = 0; j < block->n; j += width) {
        for (int64_t p = 0; p < block->k; p += SLAB_DEPTH) {
            GemmBlock part = part_of(block, 0, j, p, block->m, width, SLAB_DEPTH);
            part.accumulate = block->accumulate;
            part.b_loops->pack((Panels){packed, SLAB_ROW_BYTES, PANEL_BYTES}, part.b, part.k, part.n);
            Slab slab = {packed, masks[p / SLAB_DEPTH], .is_first = p == 0, .is_last = p + part.k == block->k};
            if (j == 0 && block->a.column == block->a_loops->bytes)
                slab.a_ahead = block->k * block->a.column;
            loops_for(block).add_terms(&part, slab, sums);
        }
    }
}

static void multiply_block(const GemmBlock *block) {
    BlockMasks masks;
    assert(block->m <= MOST_ROWS && block->k <= BLOCK_DEPTH);
    loops_for(block).find_masks(block, masks);
    if (16 * count_bits(block, masks) <= (MOST_SIXTEENTHS + 1) * block->m * block->k)
        multiply_slabs(block, masks);
    else
        ISA_FAMILY(multiply_packed)(block);
}

void ISA_FAMILY(multiply_sparse)(const GemmBlock *whole) {
    const int64_t rows = ts_even_piece(whole->m, MOST_ROWS);
    const int64_t depth = packed_depth(whole);
    const int64_t left_over = whole->n % (SLAB_ROW_BYTES / whole->real_loops->bytes);
    const int64_t columns = whole->n - left_over;
    for (int64_t i = 0; i < whole->m; i += rows) {
        for (int64_t p = 0; p < whole->k; p += depth) {
            GemmBlock block = part_of(whole, i, 0, p, rows, columns, depth);
            multiply_block(&block);
        }
    }
    if (left_over > 0) {
        GemmBlock rest = part_of(whole, 0, columns, 0, whole->m, left_over, whole->k);
        ISA_FAMILY(multiply_packed)(&rest);
    }
}

// Multiples of two irrational numbers spread the samples evenly over the rows and the columns.
static bool is_sample_zero(const Gemm *g, uint32_t number, int64_t bytes) {
    int64_t i = (uint16_t)(number * 49471) * g->m >> 16;
    int64_t p = (uint16_t)(number * 37345) * g->k >> 16;
    const void *element = ts_matrix_from(g->a, i, p, bytes).data;
    if (bytes == sizeof(double))
        return *(const double *)element == 0;
    return *(const float *)element == 0;
}

// The gain has been measured only with AVX2. With wider vectors a slab would fill the cache.
bool ISA_FAMILY(suits_sparse)(const Gemm *g, int64_t bytes) {
    if (VECTOR_BYTES != 32 || g->lower || g->a_storage != STORED_AS_RESULT || (g->a.row != 1 && g->a.column != 1))
        return false;
    if (g->m < LEAST_ROWS || g->n * bytes < SLAB_ROW_BYTES || g->k < SLAB_DEPTH)
        return false;
    int zeros = 0;
    for (uint32_t number = 0; number < SAMPLES && (zeros > 0 || number < FIRST_SAMPLES); number++)
        zeros += is_sample_zero(g, number, bytes);
    return 16 * (SAMPLES - zeros) <= MOST_SIXTEENTHS * SAMPLES;
}
