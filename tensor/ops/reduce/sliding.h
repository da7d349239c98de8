// Sliding windows along the first axis, of `width` positions, which is at least 1.
#ifndef TENSOR_OPS_REDUCE_SLIDING_H
#define TENSOR_OPS_REDUCE_SLIDING_H

#include "tensor/graph/op.h"

// Every full window, as a view of the shape [windows, width, ...].
Tensor *ts_sliding_view(Tensor *x, int64_t width);

// These have the shape of x. Each result is that of the window which ends there, so the first few are of shorter ones.
// Their time does not depend on the width.

// The sums of real numbers, as f64. Each has only its own window's terms in it.
Tensor *ts_sliding_sum(Tensor *x, int64_t width);

// The positions of the greatest or the least of real numbers or datetimes, the last of equal ones. A gap wins.
Tensor *ts_sliding_argmax(Tensor *x, int64_t width);
Tensor *ts_sliding_argmin(Tensor *x, int64_t width);

#endif
