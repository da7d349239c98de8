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

// How the elements of a factor are stored. Those of a product in f32 may have 16 bits, and are widened as they are
// read.
typedef enum { STORED_AS_RESULT, STORED_AS_F16, STORED_AS_BF16 } Storage;

static inline Storage ts_storage_of(DType dtype) {
    if (dtype == TS_F16)
        return STORED_AS_F16;
    if (dtype == TS_BF16)
        return STORED_AS_BF16;
    return STORED_AS_RESULT;
}

static inline int64_t ts_stored_bytes(Storage storage, int64_t result_bytes) {
    if (storage == STORED_AS_RESULT)
        return result_bytes;
    return sizeof(uint16_t);
}

// c[m, n] = a[m, k] b[k, n], where every length is at least 1.
typedef struct {
    int64_t m, n, k;
    Matrix a, b;
    void *c; // its rows are contiguous
    int64_t c_row;
    bool accumulate; // the product is added to what c holds
    bool subtract;   // with `accumulate`: it is taken from that instead
    // Only the elements (i, j) with j <= i + diagonal are wanted. The others may get any value.
    bool lower;
    int64_t diagonal;
    Storage a_storage, b_storage;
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
                  .accumulate = g->accumulate,
                  .subtract = g->subtract,
                  .a_storage = g->b_storage,
                  .b_storage = g->a_storage};
}

// A product with up to this many rows uses each element of b so little that reading b is what takes the time.
enum { TS_GEMM_FEW_ROWS = 12 };

// The ways in which floats are multiplied. isa/products/gemm.c has a function for each.
typedef enum {
    GEMM_IN_PLACE,   // b is small, and is read as it lies
    GEMM_STREAMED,   // b is read as it lies, a few of its rows at a time
    GEMM_DOTS,       // a few rows times contiguous columns
    GEMM_SHORT_DOTS, // likewise, where the columns are short
    GEMM_TRANSPOSED, // there are few columns, which the transposed product has as rows
    GEMM_PACKED,     // blocks of b are copied into the order in which they are read
    GEMM_SPARSE,     // likewise, and the zeros of a are skipped
    GEMM_BF16_PAIRS, // b is packed for the processor's own dot products of bf16
} GemmMethod;

typedef void (*GemmKernel)(const Gemm *gemm);

typedef struct GemmKernels {
    // For every numeric dtype of the result but f16 and bf16. Integers wrap, and bool takes `or` of `and`. It uses up
    // to half a megabyte of stack.
    GemmKernel multiply[TS_DTYPE_COUNT];

    // The way that `multiply` takes for f32 or f64.
    GemmMethod (*method)(const Gemm *gemm, DType dtype);

    // Columns are best cut at multiples of this.
    int64_t column_unit;

    // Whether the f32 and f64 kernels were measured to be at least as fast as OpenBLAS on large products too.
    bool beats_blas;
} GemmKernels;

#endif
