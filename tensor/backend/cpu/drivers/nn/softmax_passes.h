// The softmax family along an axis that is too long for one task, or whose columns are too few to fill a vector.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_SOFTMAX_PASSES_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_SOFTMAX_PASSES_H

#include "tensor/backend/backend.h"

// Whether passes over all the elements are quicker than a row or a band of columns at a time.
bool ts_softmax_wants_passes(const Shape *shape, int axis);

// Runs any of the four primitives. A gradient has two inputs.
bool ts_softmax_by_passes(const Call *call, Tensor *out, bool logarithm);

#endif
