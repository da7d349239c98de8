// Running sums and products along an axis. As for ts_sum, those of integers are i64, and f32 accumulates in f64.
#ifndef TENSOR_OPS_REDUCE_SCAN_H
#define TENSOR_OPS_REDUCE_SCAN_H

#include "tensor/graph/op.h"

Tensor *ts_cumsum(Tensor *x, int64_t axis);
Tensor *ts_cumprod(Tensor *x, int64_t axis);

#endif
