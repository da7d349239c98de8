// Softmax and its logarithm along one axis, and their gradients.
#ifndef TENSOR_OPS_NN_SOFTMAX_H
#define TENSOR_OPS_NN_SOFTMAX_H

#include "tensor/graph/op.h"

// The managed forms check their arguments and allocate the result. The gradients take the forward result, y.
Tensor *ts_softmax(Tensor *x, int64_t axis);
Tensor *ts_log_softmax(Tensor *x, int64_t axis);
Tensor *ts_softmax_grad(Tensor *y, Tensor *dy, int64_t axis);
Tensor *ts_log_softmax_grad(Tensor *y, Tensor *dy, int64_t axis);

// The plain forms work in the caller's memory, and neither check, allocate nor fail. The arrays are contiguous and of
// one shape, the dtype is f32 or f64, and the axis counts from 0. `out` may be the same array as an input.
void ts_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis);
void ts_log_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis);
void ts_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis);
void ts_log_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis);

#endif
