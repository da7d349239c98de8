// The leading axes of operands that are stacks of matrices, broadcast against each other.
#ifndef TENSOR_OPS_SHAPE_BATCH_AXES_H
#define TENSOR_OPS_SHAPE_BATCH_AXES_H

#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/graph/op.h"

// All of a shape but its last two axes.
static inline void ts_batch_shape(const Shape *shape, Shape *batch) {
    ts_shape_copy(batch, shape);
    batch->rank = shape->rank > 2 ? shape->rank - 2 : 0;
}

// The stride of an operand along an axis of a batch shape that its own broadcasts to.
static inline int64_t ts_batch_stride(const Tensor *x, const Shape *batch, int axis) {
    int own = axis - (batch->rank + 2 - ts_rank(x));
    return own < 0 || x->shape.dim[own] == 1 ? 0 : x->strides[own];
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

// The batch rule of an operation on at most TS_MAX_STACKS such operands: the new axis is one more that broadcasts.
// It also serves element-wise operations, all of whose axes broadcast.
enum { TS_MAX_STACKS = 5 };
Tensor *ts_batch_stacks(const Call *call, const bool *batched, const Tensor *y);

#endif
