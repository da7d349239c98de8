// Finding the matrices of operands whose leading axes broadcast against each other.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_PRODUCTS_STACKS_H
#define TENSOR_BACKEND_CPU_DRIVERS_PRODUCTS_STACKS_H

#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/primitives/products.h"

// The stride of an operand along an axis of a batch shape that its own broadcasts to.
static inline int64_t ts_batch_stride(const Tensor *x, const Shape *batch, int axis) {
    int own = axis - (batch->rank + 2 - ts_rank(x));
    if (own < 0 || x->shape.dim[own] == 1)
        return 0;
    assert(x->shape.dim[own] == batch->dim[axis]);
    return x->strides[own];
}

// The operand's matrix at a row-major position in the batch.
static inline Matrix ts_batch_matrix(const Tensor *x, const Shape *batch, int64_t position) {
    int64_t offset = 0;
    for (int axis = batch->rank - 1; axis >= 0 && position > 0; axis--) {
        offset += position % batch->dim[axis] * ts_batch_stride(x, batch, axis);
        position /= batch->dim[axis];
    }
    const int64_t *strides = x->strides + ts_rank(x) - 2;
    return (Matrix){x->data + offset * ts_dtype_size(x->dtype), strides[0], strides[1]};
}

#endif
