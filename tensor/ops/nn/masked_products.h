// Matrix products that leave out the pairs which a mask excludes, where a factor of 0 would let a NaN or an infinity
// through. So do their derivatives, at every order. The mask is bool [..., m, n], or NULL for a plain product.
#ifndef TENSOR_OPS_NN_MASKED_PRODUCTS_H
#define TENSOR_OPS_NN_MASKED_PRODUCTS_H

#include "tensor/graph/op.h"

// a bᵀ, for a [..., m, k] and b [..., n, k], with 0 for the pairs that are left out.
Tensor *ts_masked_dots(Tensor *a, Tensor *b, Tensor *mask);

// w x, for w [..., m, n] and x [..., n, k]. A sum that takes in an element of x that is not finite is NaN.
Tensor *ts_masked_sums(Tensor *w, Tensor *x, Tensor *mask);

// wᵀ x likewise, for x [..., m, k].
Tensor *ts_masked_sums_transposed(Tensor *w, Tensor *x, Tensor *mask);

#endif
