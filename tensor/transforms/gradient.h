// Differentiation along a tape of kind TAPE_GRADIENT. Both sweeps use ordinary operations, so an outer transform can
// differentiate, batch or compile them in its turn.
#ifndef TENSOR_TRANSFORMS_GRADIENT_H
#define TENSOR_TRANSFORMS_GRADIENT_H

#include "tensor/graph/tape.h"

// The sum of an f32 gradient goes on in f64 once it has this many terms. Doing so from the start would double the
// traffic of every gradient, to save a few bits.
enum { MAX_F32_TERMS = 256 };

// From a gradient for each output to one for each source, in that source's shape and type. NULL stands for zeros, in
// both arrays. Nothing is left in `gradients` on failure.
bool ts_backward(const Tape *tape, Tensor *const *seeds, Tensor **gradients);

// Likewise, but a source's gradient is added to its total, where it has one, and has that total's type. `totals` may
// be NULL.
bool ts_backward_onto(const Tape *tape, Tensor *const *seeds, Tensor *const *totals, Tensor **gradients);

// From a tangent for each source to one for each output.
bool ts_forward(const Tape *tape, Tensor *const *tangents, Tensor **results);

// One step of that: the tangent of a node's result from those of its inputs, of which one at least is not NULL.
bool ts_forward_node(Tensor *y, Tensor *const *tangents, Tensor **result);

#endif
