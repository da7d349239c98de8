// Reductions that are formulas over the plain ones. Integers become floats, and f16 and bf16 are computed in f32.
// Nothing overflows or underflows on the way to a result that fits.
#ifndef TENSOR_OPS_REDUCE_STATISTICS_H
#define TENSOR_OPS_REDUCE_STATISTICS_H

#include "tensor/graph/op.h"

// The squared deviations are divided by their number less `ddof`. Where all are 0, so is the gradient of ts_deviation.
Tensor *ts_variance(Tensor *x, Axes axes, bool keepdims, double ddof);
Tensor *ts_deviation(Tensor *x, Axes axes, bool keepdims, double ddof);

// The p-norm of the elements. p may be infinite, and 0 counts those that are not zero. The gradient at 0 is 0.
Tensor *ts_norm(Tensor *x, double p, Axes axes, bool keepdims);

// Where every element is -inf, so is the result, and the gradient is 0.
Tensor *ts_logsumexp(Tensor *x, Axes axes, bool keepdims);

// Between the columns of a matrix. A vector is one column, and gives a single number.
Tensor *ts_covariance(Tensor *x, double ddof);
Tensor *ts_correlation(Tensor *x);

#endif
