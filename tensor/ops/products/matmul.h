// Products of matrices and vectors.
#ifndef TENSOR_OPS_PRODUCTS_MATMUL_H
#define TENSOR_OPS_PRODUCTS_MATMUL_H

#include "tensor/graph/op.h"

// NumPy's matmul: the last two axes are multiplied and the others broadcast, and a vector stands for one row on the
// left or one column on the right. Views are read where they lie.
Tensor *ts_matmul(Tensor *a, Tensor *b);

// As ts_matmul, after exchanging the last two axes of either operand. A vector is its own transpose.
Tensor *ts_matmul_transposed(Tensor *a, Tensor *b, bool transpose_a, bool transpose_b);

// NumPy's dot: sums over the last axis of a and the last but one of b, or its only one. With a scalar it multiplies.
Tensor *ts_dot(Tensor *a, Tensor *b);

// Each element of a times each element of b, as a matrix.
Tensor *ts_outer(Tensor *a, Tensor *b);

#endif
