// Softmax and its logarithm along one axis, and their gradients.
#ifndef TENSOR_OPS_NN_SOFTMAX_H
#define TENSOR_OPS_NN_SOFTMAX_H

#include "tensor/graph/op.h"

// Unlike the plain forms of backend/host.h, these check their arguments and allocate the result. The gradients take the
// forward result, y.
Tensor *ts_softmax(Tensor *x, int64_t axis);
Tensor *ts_log_softmax(Tensor *x, int64_t axis);
Tensor *ts_softmax_grad(Tensor *y, Tensor *dy, int64_t axis);
Tensor *ts_log_softmax_grad(Tensor *y, Tensor *dy, int64_t axis);

#endif
