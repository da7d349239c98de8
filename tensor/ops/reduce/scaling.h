// Bringing numbers to where a formula neither overflows nor cancels. Nothing here branches on a value, so it can be
// traced.
#ifndef TENSOR_OPS_REDUCE_SCALING_H
#define TENSOR_OPS_REDUCE_SCALING_H

#include "tensor/graph/op.h"

// For each magnitude, the power of two that brings it between 1 and 2 or so, as a constant. Multiplying by that changes
// no digit. Its exponent is at most `limit` either way, and leaves it and its inverse normal. For 0 it is 1.
enum { TS_ANY_EXPONENT = 1022 };
Tensor *ts_unit_scale(Tensor *magnitudes, int limit);

// The distances from the mean along the axes. They are accurate even if they are smaller than the rounding of the mean,
// and exactly 0 for equal elements.
Tensor *ts_centred(Tensor *x, Axes axes);

// For a formula that only the differences along the axes matter to. 64-bit integers, which floats would round, become
// their distances from the least, as floats. Anything else stays as it is.
Tensor *ts_without_offset(Tensor *x, Axes axes);

#endif
