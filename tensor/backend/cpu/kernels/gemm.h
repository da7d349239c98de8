// Matrix product kernels.
#ifndef TENSOR_BACKEND_CPU_KERNELS_GEMM_H
#define TENSOR_BACKEND_CPU_KERNELS_GEMM_H

#include "tensor/core/dtype.h"

// Element (i, j) lies `i * row + j * column` elements after the first. The strides may be zero or negative.
typedef struct {
    const void *data;
    int64_t row, column;
} Matrix;

static inline Matrix ts_matrix_transposed(Matrix matrix) {
    return (Matrix){matrix.data, matrix.column, matrix.row};
}

// The part of a matrix that starts at (i, j), for elements of the given size.
static inline Matrix ts_matrix_from(Matrix matrix, int64_t i, int64_t j, int64_t bytes) {
    matrix.data = (const char *)matrix.data + (i * matrix.row + j * matrix.column) * bytes;
    return matrix;
}

// c[m, n] = a[m, k] b[k, n], where every length is at least 1.
typedef struct {
    int64_t m, n, k;
    Matrix a, b;
    void *c; // its rows are contiguous
    int64_t c_row;
    bool accumulate; // the product is added to what c holds
} Gemm;

// A product whose result is one contiguous column, as the transposed product bᵀ aᵀ, whose result is one row.
static inline Gemm ts_gemm_as_row(const Gemm *g) {
    return (Gemm){.m = 1,
                  .n = g->m,
                  .k = g->k,
                  .a = ts_matrix_transposed(g->b),
                  .b = ts_matrix_transposed(g->a),
                  .c = g->c,
                  .c_row = g->m,
                  .accumulate = g->accumulate};
}

// A product with up to this many rows uses each element of b so little that reading b is what takes the time.
enum { TS_GEMM_FEW_ROWS = 12 };

typedef void (*GemmKernel)(const Gemm *gemm);

typedef struct GemmKernels {
    // For every numeric dtype but f16 and bf16. Integers wrap, and bool takes `or` of `and`. It uses up to half a
    // megabyte of stack.
    GemmKernel multiply[TS_DTYPE_COUNT];

    // Whether the f32 and f64 kernels were measured to be at least as fast as OpenBLAS on large products too.
    bool beats_blas;
} GemmKernels;

#endif
