// What the kernels of matrix products share.
//
// gemm.c cuts a product of floats into blocks, and knows the types of the elements only by their sizes. The loops that
// read a factor come in a set for each type that it may be stored in, and all compute in f32 or f64, the *reals*.
#ifndef TENSOR_BACKEND_CPU_ISA_PRODUCTS_BLOCKS_H
#define TENSOR_BACKEND_CPU_ISA_PRODUCTS_BLOCKS_H

#include <assert.h>

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/core/shape.h"

#define NEVER_INLINE static __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 16")

enum { CACHE_LINE = 64 };

// A tile of the result is held in registers: so many rows of so many vectors. The columns of b that it needs are a
// panel.
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8, PANEL_BYTES = TILE_VECTORS * VECTOR_BYTES };

// A tile of one or two rows may span several panels, to have this many sums.
enum { WIDE_TILE_SUMS = 8 };

// A packed block of b stays in the second-level cache while all of a passes by.
enum { BLOCK_BYTES = (VECTOR_BYTES == 64 ? 256 : 128) << 10, BLOCK_DEPTH = 256 };

// The depth of a block is a multiple of that of a slab in sparse.c, which has a row for each bit of a mask.
enum { SLAB_DEPTH = 64 };

// The most elements of a column that count as short.
enum { SHORT_DEPTH = 24 };

// A matrix whose strides count bytes.
typedef struct {
    const char *data;
    int64_t row, column;
} Factor;

// Where a matrix is packed to, as reals: panels of PANEL_BYTES, whose rows are padded to whole vectors. With `panel`
// equal to PANEL_BYTES, the matrix is simply row-major.
typedef struct {
    char *data;
    int64_t row, panel;
} Panels;

typedef struct FactorLoops FactorLoops;

// A product or a part of one, as in Gemm. All its strides count bytes.
typedef struct {
    int64_t m, n, k;
    Factor a, b;
    char *c;
    int64_t c_row;
    int64_t diagonal; // at least n, if all the elements are wanted
    bool accumulate, subtract;
    const FactorLoops *a_loops, *b_loops, *real_loops;

    // These are for the tiles.
    int64_t b_panel; // from one panel of b to the next
    bool cold;       // a and c may be far from the processor
    int64_t ahead;   // how many bytes of each row of a to fetch early before each tile
} GemmBlock;

typedef void (*BlockLoop)(const GemmBlock *block);

// In all of these but `pack`, b is of the set's type and a is real.
struct FactorLoops {
    int64_t bytes; // of an element
    void (*pack)(Panels to, Factor from, int64_t rows, int64_t columns);
    BlockLoop tiles;      // b has contiguous rows within each panel
    BlockLoop dots;       // a has few rows, and both are contiguous along the depth
    BlockLoop short_dots; // a has few rows, and b has contiguous columns of at most SHORT_DEPTH
};

typedef struct {
    FactorLoops f32[STORED_AS_BF16 + 1], f64;
} FactorTypes;

extern const FactorTypes ISA_FAMILY(factor_types);

static inline Factor factor_transposed(Factor x) {
    return (Factor){x.data, x.column, x.row};
}

// The part that starts at row i, column j and depth p, and has at most the given lengths.
static inline GemmBlock part_of(const GemmBlock *whole, int64_t i, int64_t j, int64_t p, int64_t m, int64_t n,
                                int64_t k) {
    GemmBlock part = *whole;
    part.m = ts_min(m, whole->m - i);
    part.n = ts_min(n, whole->n - j);
    part.k = ts_min(k, whole->k - p);
    part.a.data += i * whole->a.row + p * whole->a.column;
    part.b.data += p * whole->b.row + j * whole->b.column;
    part.c += i * whole->c_row + j * whole->real_loops->bytes;
    part.diagonal += i - j;
    part.accumulate |= p > 0;
    return part;
}

// gemm.c's method for large products.
void ISA_FAMILY(multiply_packed)(const GemmBlock *whole);

// How many terms that method sums before it adds them to c.
static inline int64_t packed_depth(const GemmBlock *whole) {
    int64_t slabs = ts_even_piece(ts_pieces(whole->k, SLAB_DEPTH), BLOCK_DEPTH / SLAB_DEPTH);
    return ts_min(whole->k, slabs * SLAB_DEPTH);
}

// Whether a has enough zeros for skipping them to pay, and the method that does so: see sparse.c.
bool ISA_FAMILY(suits_sparse)(const Gemm *g, int64_t bytes);
void ISA_FAMILY(multiply_sparse)(const GemmBlock *whole);

// Whether the processor's dot products of bf16 serve a product, and the method that uses them: see pairs.c.
bool ISA_FAMILY(suits_pairs)(const Gemm *g);
void ISA_FAMILY(multiply_pairs)(const GemmBlock *whole);

// plain.c.
void ISA_FAMILY(multiply_bool)(const Gemm *g);
void ISA_FAMILY(multiply_u8)(const Gemm *g);
void ISA_FAMILY(multiply_u16)(const Gemm *g);
void ISA_FAMILY(multiply_u32)(const Gemm *g);
void ISA_FAMILY(multiply_u64)(const Gemm *g);
void ISA_FAMILY(multiply_c64)(const Gemm *g);
void ISA_FAMILY(multiply_c128)(const Gemm *g);

#endif
