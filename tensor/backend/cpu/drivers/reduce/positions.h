// Stable sorting of the positions of elements of any dtype. None of these allocates, and they fail only on an
// interrupt.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_POSITIONS_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_POSITIONS_H

#include "tensor/backend/cpu/drivers/reduce/key_sort.h"

// For each of some rows of x, sets order[r] to the position of the element that a stable sort would put at r.
// If the request lists ranks, that holds for those whose neighbours are listed too, or are not in the row.
// `scratch` is as long as one row.
bool ts_sort_positions(int64_t *order, int64_t *scratch, const void *x, int64_t rows, const SortRequest *request);

// Puts `count` distinct positions in one row into the order that they have in its stable sort. `scratch` is as long as
// they are. The request's ranks are ignored.
bool ts_sort_listed(int64_t *positions, int64_t *scratch, int64_t count, const void *x, const SortRequest *request);

#endif
