// Kernels for factorisations of real matrices: of many small ones at once, and of the blocks of a large one.
#ifndef TENSOR_BACKEND_CPU_KERNELS_LINALG_H
#define TENSOR_BACKEND_CPU_KERNELS_LINALG_H

#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/primitives/linalg.h"

// What became of one matrix. It is UNSOLVED until a method has given results that can be trusted, or found a fault.
typedef enum { UNSOLVED, SOLVED, SINGULAR, NOT_POSITIVE_DEFINITE, NOT_CONVERGED } DenseOutcome;

// ---- Small matrices, one to each lane of a vector

enum { TS_MAX_LANE_ORDER = 16, TS_MAX_LANE_SIDES = 16 };

typedef enum {
    LANES_NONE,
    LANES_SOLVE,
    LANES_INVERSE,
    LANES_DET,
    LANES_SLOGDET,
    LANES_COFACTORS,
    LANES_CHOLESKY
} LaneWork;

// Matrices that lie at regular distances. Their results follow each other without gaps.
typedef struct {
    LaneWork work;
    SystemAttrs system; // for LANES_SOLVE and LANES_INVERSE
    int n, sides;
    int64_t count;
    Matrix a, b;
    int64_t a_step, b_step; // from one matrix to the next, in elements
    void *results[2];
    uint8_t *outcomes; // A matrix whose numbers come near the ends of their range is left UNSOLVED.
} SmallMatrices;

// ---- Blocks of one matrix

// Part of a workspace that is stored by rows. Kernels take each row up to a whole number of vectors, so a block either
// is that wide, or ends where the padding of the workspace begins.
typedef struct {
    void *data;
    int64_t pitch; // from one row to the next, in elements; it may be negative
    int64_t rows, columns;
} RowBlock;

static inline RowBlock ts_block_part(RowBlock block, int64_t top, int64_t left, int64_t rows, int64_t columns,
                                     int64_t bytes) {
    return (RowBlock){(char *)block.data + (top * block.pitch + left) * bytes, block.pitch, rows, columns};
}

static inline Matrix ts_block_matrix(RowBlock block) {
    return (Matrix){block.data, block.pitch, 1};
}

static inline Matrix ts_block_transposed(RowBlock block) {
    return (Matrix){block.data, 1, block.pitch};
}

typedef struct {
    void (*solve_small)(const SmallMatrices *matrices);

    // Copies a matrix into exactly the block's columns.
    void (*copy)(RowBlock to, Matrix from);
    // The same, with zeros up to a whole number of vectors.
    void (*copy_padded)(RowBlock to, Matrix from);
    // The largest magnitude in exactly the block's columns, or infinity if a number is not finite.
    double (*largest)(RowBlock block);
    // Divides consecutive numbers in place.
    void (*divide)(void *data, int64_t count, double divisor);

    // c -= a b
    void (*subtract_product)(RowBlock c, Matrix a, RowBlock b);
    // out += a bᵀ, for exactly the columns of out. The padding of a or of b is 0.
    void (*add_dots)(RowBlock out, RowBlock a, RowBlock b);
    // Adds to the row y the rows of b, each times its weight in one column and times the sign.
    void (*add_combination)(void *y, int sign, Matrix weights, RowBlock b);
    // x = l⁻¹ x. It reads only the lower triangle of l, and takes a unit diagonal to be 1 without reading it.
    void (*substitute)(Matrix l, bool unit_diagonal, RowBlock x);
    // Exchanges each row i from `first` to before `end` with row pivots[i], in that order.
    void (*exchange_rows)(RowBlock block, const int *pivots, int64_t first, int64_t end);
    // The LU factors of a block that is no wider than tall, with partial pivoting. A pivot may be 0.
    void (*factor_lu)(RowBlock panel, int *pivots);
    // Replaces the upper triangle by the u for which it is that of uᵀ u, and spoils the rest. Fails if there is none.
    bool (*factor_cholesky)(RowBlock square);
} LinalgLoops;

typedef struct LinalgKernels {
    LinalgLoops of[2]; // f32, then f64
} LinalgKernels;

#endif
