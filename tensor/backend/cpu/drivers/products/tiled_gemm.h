// Runs matrix products on all threads, in tiles that depend on the sizes alone.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_PRODUCTS_TILED_GEMM_H
#define TENSOR_BACKEND_CPU_DRIVERS_PRODUCTS_TILED_GEMM_H

#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/core/shape.h"

// Products of one size whose operands lie at regular distances. The results of several follow each other without gaps.
typedef struct {
    Gemm first;
    Shape shape;
    int64_t a_strides[TS_MAX_RANK], b_strides[TS_MAX_RANK];
} GemmBatch;

// Moves a product's factors on to row i, column j and depth p. `bytes` is the size of an element of the result.
static inline void ts_move_factors(Gemm *g, int64_t i, int64_t j, int64_t p, int64_t bytes) {
    g->a = ts_matrix_from(g->a, i, p, ts_stored_bytes(g->a_storage, bytes));
    g->b = ts_matrix_from(g->b, p, j, ts_stored_bytes(g->b_storage, bytes));
}

// Does what the kernel would do with each product. It may rearrange `batch`.
bool ts_tiled_gemm(DType dtype, GemmBatch *batch);

// Adds `count` consecutive arrays of `length` elements to `total`, in order.
bool ts_add_partial_sums(DType dtype, void *total, const void *parts, int64_t count, int64_t length);

#endif
