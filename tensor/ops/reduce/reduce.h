// Reductions. A deferred element-wise input is fused into them.
#ifndef TENSOR_OPS_REDUCE_REDUCE_H
#define TENSOR_OPS_REDUCE_REDUCE_H

#include "tensor/graph/op.h"

// As a set of axes, all that the tensor has.
#define TS_EVERY_AXIS ((Axes)-1)

// Integer and bool sums and products are i64.
Tensor *ts_sum(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_prod(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_mean(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_amax(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_amin(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_any(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_all(Tensor *x, Axes axes, bool keepdims);

// Undoes broadcasting: sums x down to a shape that broadcasts to its own.
Tensor *ts_sum_to(Tensor *x, const Shape *shape);

#endif
