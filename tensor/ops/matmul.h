// Products of matrices and vectors.
#ifndef TENSOR_OPS_MATMUL_H
#define TENSOR_OPS_MATMUL_H

#include "tensor/graph/op.h"

// NumPy's matmul: the last two axes are multiplied and the others broadcast, and a vector stands for one row on the
// left or one column on the right. Views are read where they lie.
Tensor *ts_matmul(Tensor *a, Tensor *b);

#endif
