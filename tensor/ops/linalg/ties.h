// Dividing by the gaps between eigenvalues or singular values, some of which may be equal.
//
// Any basis will do for the vectors of a repeated value, so they have no derivative. A function of them may have one,
// such as v f(w) vᴴ. But that holds f'(w), which the gradients that arrive for w and v do not tell: at the identity
// they are the same for an element of u vᴴ as for one of u diag(s) vᴴ. So a tie that may matter gives NaN.
//
// `values` is real, [..., k] with k > 0, and the matrices are [..., k, k]. The results are temporaries.
#ifndef TENSOR_OPS_LINALG_TIES_H
#define TENSOR_OPS_LINALG_TIES_H

#include "tensor/graph/op.h"

// x / divisor, but 0 where x is.
Tensor *ts_tmp_quotient(Tensor *x, Tensor *divisor);

// For tangents: x[i, j] / (values[j] - values[i]), with 0 on the diagonal, and NaN where rounding hides the gap.
Tensor *ts_tmp_tangent_over_gaps(Tensor *x, Tensor *values);

// Whether a gradient is the constant 0 that a result gets if nothing has used it, rather than 0 by chance.
bool ts_is_unused(Tensor *gradient);

// What has arrived for each of the k values and its vectors.
typedef struct {
    Tensor *weight; // the largest magnitude in the gradients of the vectors
    Tensor *in_use; // whether the function may depend on them
} VectorUse;

// The largest magnitude in each column, as a constant.
Tensor *ts_tmp_column_weights(Tensor *dv);

// For vectors that something has used.
VectorUse ts_vector_use(Tensor *weight, Tensor *d_values);

// For gradients: x[i, j] / (values[j] - values[i]) off the diagonal, plus `rest`. It is NaN for a pair that is in use
// and whose quotient is lost in rounding.
Tensor *ts_tmp_gradient_over_gaps(Tensor *x, Tensor *values, Tensor *rest, const VectorUse *use);

#endif
