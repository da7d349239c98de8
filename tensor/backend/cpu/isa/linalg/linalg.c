#include "tensor/backend/cpu/kernels/linalg.h"

#include <assert.h>
#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/shape.h"

// A tile of a block is held in registers: so many rows of so many vectors. It takes this many terms at a time.
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8, TILE_DEPTH = 128 };

// So many rows meet so many others in a tile of dot products, and so many are added to a row at a time.
enum { DOT_TILE_ROWS = 3, DOT_TILE_COLUMNS = 4, COMBINED_ROWS = 8 };

// Short rows are fetched this far ahead of copying them.
enum { ROWS_AHEAD = 16, LINE_BYTES = 64 };

#define UNROLLED _Pragma("GCC unroll 16")

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/linalg/blocks.inc"
#include "tensor/backend/cpu/isa/linalg/copy.inc"
#include "tensor/backend/cpu/isa/linalg/dots.inc"
#include "tensor/backend/cpu/isa/linalg/lanes.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/linalg/blocks.inc"
#include "tensor/backend/cpu/isa/linalg/copy.inc"
#include "tensor/backend/cpu/isa/linalg/dots.inc"
#include "tensor/backend/cpu/isa/linalg/lanes.inc"
#undef REAL_BITS

#define LOOPS(type)                                                                                            \
    {                                                                                                          \
        .solve_small = type##_solve_small, .copy = type##_copy, .copy_padded = type##_copy_padded,             \
        .divide = type##_divide, .largest = type##_largest, .subtract_product = type##_subtract_product,       \
        .substitute = type##_substitute, .exchange_rows = type##_exchange_rows, .factor_lu = type##_factor_lu, \
        .factor_cholesky = type##_factor_cholesky, .add_dots = type##_add_dots,                                \
        .add_combination = type##_add_combination                                                              \
    }

const LinalgKernels ISA_FAMILY(linalg) = {{LOOPS(f32), LOOPS(f64)}};
