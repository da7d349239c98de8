// Sorting the keys of rows of any length. None of these allocates, and they fail only on an interrupt.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_KEY_SORT_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_KEY_SORT_H

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/sort.h"

// What is asked of each row, which has `length` elements.
typedef struct {
    DType dtype;
    int64_t length;
    bool descending;
    bool shared;          // whether the threads are to share a row, as they have too few to take one each
    const int64_t *ranks; // the wanted places of the sorted order, rising, or NULL for all
    int64_t rank_count;
} SortRequest;

// The kernels for the narrowest keys that a real dtype can have.
static inline const KeyKernels *ts_key_kernels(DType dtype) {
    if (ts_dtype_size(dtype) <= ts_kernels->sort->narrow.bytes)
        return &ts_kernels->sort->narrow;
    return &ts_kernels->sort->wide;
}

// Sorts rows of keys as far as the request wants.
bool ts_sort_keys(const KeyKernels *kernels, void *keys, int64_t rows, const SortRequest *request);

#endif
