// Einstein summation.
#ifndef TENSOR_OPS_PRODUCTS_EINSUM_H
#define TENSOR_OPS_PRODUCTS_EINSUM_H

#include "tensor/graph/op.h"

// NumPy's einsum, with `...`, repeated letters and an implicit result. Operands are multiplied in pairs, as matrices.
Tensor *ts_einsum(const char *spec, Tensor *const *operands, int count);

#endif
