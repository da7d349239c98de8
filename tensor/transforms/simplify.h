// Removing common and dead work from a tape of symbolic nodes.
#ifndef TENSOR_TRANSFORMS_SIMPLIFY_H
#define TENSOR_TRANSFORMS_SIMPLIFY_H

#include "tensor/graph/tape.h"

// Points every use of a node to the first one that is equal to it, and counts the uses, which are 0 for a node that is
// not needed. Placeholders are never merged. With `values_only`, nodes that matter only to gradients are bypassed too.
bool ts_tape_simplify(Tape *tape, bool values_only);

#endif
