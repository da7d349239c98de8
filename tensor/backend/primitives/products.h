// The attributes of matrix products, and the shapes of stacks of matrices.
#ifndef TENSOR_BACKEND_PRIMITIVES_PRODUCTS_H
#define TENSOR_BACKEND_PRIMITIVES_PRODUCTS_H

#include "tensor/core/tensor.h"

// The operation takes stacks of matrices. Transposing is part of it, so that its gradients need no views.
typedef struct {
    bool a, b;
} Transposes;

static inline int64_t ts_rows_of(const Tensor *x, bool transposed) {
    return ts_dim(x, transposed || ts_rank(x) == 1 ? -1 : -2);
}

static inline int64_t ts_columns_of(const Tensor *x, bool transposed) {
    return ts_rows_of(x, !transposed);
}

// All of a shape but its last two axes.
static inline void ts_batch_shape(const Shape *shape, Shape *batch) {
    ts_shape_copy(batch, shape);
    batch->rank = shape->rank > 2 ? shape->rank - 2 : 0;
}

#endif
