// Matrix products: tuned for floats, and plain loops for the other dtypes.
#include "tensor/backend/cpu/kernels/gemm.h"

#include <complex.h>

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/shape.h"

// A tile of the result is held in registers: so many rows of so many vectors. The columns of b that it needs are a
// panel.
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8, PANEL_BYTES = TILE_VECTORS * VECTOR_BYTES };

// A packed block of b stays in the second-level cache while all of a passes by.
enum { BLOCK_BYTES = (VECTOR_BYTES == 64 ? 256 : 128) << 10, BLOCK_DEPTH = 256, PACKED_ROWS = 8 * TILE_ROWS };

// A matrix that spans no more than this stays in the first-level cache as it lies, so packing it gains nothing.
enum { CACHED_BYTES = 16 << 10 };

// How many rows of b are read side by side when a has few. A full tile takes twice as many, to touch c less often.
enum { STREAM_DEPTH = 8 };

// How far ahead of packing its rows are fetched.
enum { ROWS_AHEAD = 8 };

// The tile of the kernel that takes dot products, and how far it goes along them at a time.
enum { DOT_ROWS = 3, DOT_COLUMNS = 4, DOT_DEPTH = 4096 };

// The block of b that the plain loops pack.
enum { PLAIN_DEPTH = 32, PLAIN_ROW_BYTES = 512 };

enum { CACHE_LINE = 64 };

#define NEVER_INLINE static __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 8")

static inline int64_t magnitude(int64_t x) {
    return x < 0 ? -x : x;
}

// Whether b serves as well unpacked. Rows a large power of two apart would compete for a few sets of the cache.
static inline bool stays_in_cache(const Gemm *g, int64_t element_bytes) {
    int64_t row_bytes = magnitude(g->b.row) * element_bytes;
    int64_t span = g->k * row_bytes;
    bool uses_many_sets = span <= BLOCK_BYTES && row_bytes % (8 * CACHE_LINE) != 0 && g->m <= PACKED_ROWS;
    return g->k <= 2 * BLOCK_DEPTH && (span <= CACHED_BYTES || uses_many_sets);
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/gemm_real.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/gemm_real.inc"
#undef REAL_BITS

// Signed integers wrap just as unsigned ones do, so they share these. The factor 1U keeps narrow ones from becoming
// int.
#define MULTIPLY_ADD(sum, x, y) ((sum) + 1U * (x) * (y))
#define NAME multiply_u8
#define Element uint8_t
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#define NAME multiply_u16
#define Element uint16_t
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#define NAME multiply_u32
#define Element uint32_t
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#define NAME multiply_u64
#define Element uint64_t
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#undef MULTIPLY_ADD

#define MULTIPLY_ADD(sum, x, y) ((sum) + (x) * (y))
#define NAME multiply_c64
#define Element float complex
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#define NAME multiply_c128
#define Element double complex
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#undef MULTIPLY_ADD

#define MULTIPLY_ADD(sum, x, y) ((sum) | ((x) & (y)))
#define NAME multiply_bool
#define Element uint8_t
#include "tensor/backend/cpu/isa/gemm_plain.inc"
#undef MULTIPLY_ADD

const GemmKernels ISA_FAMILY(gemm) = {
    .multiply =
        {
            [TS_BOOL] = multiply_bool,
            [TS_I8] = multiply_u8,
            [TS_I16] = multiply_u16,
            [TS_I32] = multiply_u32,
            [TS_I64] = multiply_u64,
            [TS_U8] = multiply_u8,
            [TS_U16] = multiply_u16,
            [TS_U32] = multiply_u32,
            [TS_U64] = multiply_u64,
            [TS_F32] = f32_multiply,
            [TS_F64] = f64_multiply,
            [TS_C64] = multiply_c64,
            [TS_C128] = multiply_c128,
        },
    .beats_blas = VECTOR_BYTES > 16,
};
