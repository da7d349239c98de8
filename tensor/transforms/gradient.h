// Differentiation along a tape of kind TAPE_GRADIENT. Both sweeps use ordinary operations, so an outer transform can
// differentiate, batch or compile them in its turn.
#ifndef TENSOR_TRANSFORMS_GRADIENT_H
#define TENSOR_TRANSFORMS_GRADIENT_H

#include "tensor/graph/tape.h"

// From a gradient for each output to one for each source, in that source's shape and type. NULL stands for zeros, in
// both arrays. Nothing is left in `gradients` on failure.
bool ts_backward(const Tape *tape, Tensor *const *seeds, Tensor **gradients);

// Likewise from a tangent for each source to one for each output.
bool ts_forward(const Tape *tape, Tensor *const *tangents, Tensor **results);

#endif
