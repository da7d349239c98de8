// Removing common and dead work from a tape of symbolic nodes.
#ifndef TENSOR_COMPILE_SIMPLIFY_H
#define TENSOR_COMPILE_SIMPLIFY_H

#include "tensor/graph/tape.h"

// Points every use of a node to the first one that is equal to it, marks the nodes that the outputs need, and counts
// their uses. The values of only the first `result_count` outputs are used. Placeholders are never merged. With
// `values_only`, nodes that matter only to gradients are bypassed too.
bool ts_tape_simplify(Tape *tape, size_t result_count, bool values_only);

// Whether the nodes at two positions of a simplified tape have the same first `count` inputs.
bool ts_same_inputs(const Tape *tape, size_t first, size_t second, int count);

#endif
