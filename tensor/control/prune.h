// Removing what nothing reads from loops and branches: results, the carried values that only lead to those, and inputs.
#ifndef TENSOR_CONTROL_PRUNE_H
#define TENSOR_CONTROL_PRUNE_H

#include "tensor/control/body.h"

// Applies a lowered graph's nodes again, to its own placeholders, and gives its outputs. All its checks are kept.
Tensor **ts_tmp_pruned_outputs(const Graph *graph);

#endif
