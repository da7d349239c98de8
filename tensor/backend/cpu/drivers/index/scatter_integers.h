// Adding weak integers into a tensor. As in `sum`, only the totals must fit, and not the sums on the way to them.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_INDEX_SCATTER_INTEGERS_H
#define TENSOR_BACKEND_CPU_DRIVERS_INDEX_SCATTER_INTEGERS_H

#include "tensor/backend/cpu/kernels/walk.h"

// `size` is that of the whole. An update in place is not interrupted, and after a failure the whole is as it was.
bool ts_scatter_weak_integers(const IndexWalk *walk, int64_t size, bool in_place);

#endif
