// The first few places of the sorted order, without sorting the rest.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_TOP_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_TOP_H

#include "tensor/backend/cpu/drivers/reduce/key_sort.h"

// Whether `wanted` places are few enough for ts_find_top.
bool ts_top_is_few(const SortRequest *request, int64_t wanted);

// For each row of x, the first `wanted` positions of its stable sort.
bool ts_find_top(int64_t *out, int64_t wanted, const void *x, int64_t rows, const SortRequest *request);

#endif
