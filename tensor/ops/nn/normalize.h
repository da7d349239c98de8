// Normalising along the last axis. The gain and the bias may be NULL; otherwise they broadcast to the shape of x.
#ifndef TENSOR_OPS_NN_NORMALIZE_H
#define TENSOR_OPS_NN_NORMALIZE_H

#include "tensor/graph/op.h"

// (x - mean(x)) / sqrt(var(x) + eps) * gain + bias
Tensor *ts_layer_norm(Tensor *x, Tensor *gain, Tensor *bias, double eps);

// x / sqrt(mean(x ** 2) + eps) * gain
Tensor *ts_rms_norm(Tensor *x, Tensor *gain, double eps);

#endif
