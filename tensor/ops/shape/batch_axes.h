// The leading axes of operands that are stacks of matrices, broadcast against each other.
#ifndef TENSOR_OPS_SHAPE_BATCH_AXES_H
#define TENSOR_OPS_SHAPE_BATCH_AXES_H

#include "tensor/backend/primitives/products.h"
#include "tensor/graph/op.h"

// The batch rule of an operation on at most TS_MAX_STACKS such operands: the new axis is one more that broadcasts.
// Of several results, the first is a stack of matrices too.
// It also serves element-wise operations, all of whose axes broadcast.
enum { TS_MAX_STACKS = 5 };
Tensor *ts_batch_stacks(const Call *call, const bool *batched, const Tensor *y);

#endif
