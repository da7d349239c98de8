// The attributes of matrix products, and the shapes of stacks of matrices.
#ifndef TENSOR_BACKEND_PRIMITIVES_PRODUCTS_H
#define TENSOR_BACKEND_PRIMITIVES_PRODUCTS_H

#include "tensor/core/tensor.h"

// The product takes stacks of matrices. Transposing is part of it, so that its gradients need no views.
typedef struct {
    bool a, b;
} Transposes;

// Whether a product of the dtype reads the tensor as it is. One in f32 widens f16 and bf16 as it goes.
static inline bool ts_is_factor_for(const Tensor *x, DType dtype) {
    return x->dtype == dtype || (dtype == TS_F32 && ts_is_half(x->dtype));
}

// A vector has the same length either way.
static inline int64_t ts_rows_of(const Tensor *x, bool transposed) {
    if (transposed || ts_rank(x) == 1)
        return ts_dim(x, -1);
    return ts_dim(x, -2);
}

static inline int64_t ts_columns_of(const Tensor *x, bool transposed) {
    return ts_rows_of(x, !transposed);
}

// All of a shape but its last two axes.
static inline void ts_batch_shape(const Shape *shape, Shape *batch) {
    ts_shape_copy(batch, shape);
    batch->rank = (int)ts_max(shape->rank - 2, 0);
}

// Makes such a shape that of a stack of matrices again.
static inline void ts_append_matrix_axes(Shape *batch, int64_t rows, int64_t columns) {
    assert(batch->rank + 2 <= TS_MAX_RANK);
    batch->dim[batch->rank++] = rows;
    batch->dim[batch->rank++] = columns;
}

#endif
