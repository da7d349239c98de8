// Putting tensors side by side. The parts are promoted to one dtype.
#ifndef TENSOR_OPS_SHAPE_JOIN_H
#define TENSOR_OPS_SHAPE_JOIN_H

#include "tensor/graph/op.h"

// Along an axis that the parts have. Adding a few rows to a long tensor again and again costs only what is added.
Tensor *ts_concat(Tensor *const *parts, int count, int64_t axis);

// Along a new axis. The parts have one shape.
Tensor *ts_stack(Tensor *const *parts, int count, int64_t axis);

#endif
