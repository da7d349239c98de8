// Comparing coded text (core/text/coded_text.h) with one string, by its codes.
#ifndef TENSOR_OPS_ELEMENTWISE_CODED_H
#define TENSOR_OPS_ELEMENTWISE_CODED_H

#include "tensor/graph/op.h"

// As ts_apply, for an element-wise call. If it is such a comparison, only the distinct strings are compared.
Tensor *ts_apply_to_codes(const Call *call);

#endif
