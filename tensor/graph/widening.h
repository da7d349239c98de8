// Seeing through a cast from f16 or bf16 to f32 that has yet to be computed.
//
// Some primitives read 16-bit floats as they are. They get what such a cast would have read, and it is never stored.
#ifndef TENSOR_GRAPH_WIDENING_H
#define TENSOR_GRAPH_WIDENING_H

#include "tensor/graph/node.h"

// Whether the tensor is such a cast or a view of one, and is deferred or symbolic.
bool ts_is_widening(const Tensor *x);

// For a deferred one: the same numbers in 16 bits, computed, and with no history.
Tensor *ts_tmp_unwidened(Tensor *x);

// Whether input i of a call is such a tensor, and the primitive takes the 16 bits in its place.
bool ts_skips_widening(const Call *call, int i);

#endif
