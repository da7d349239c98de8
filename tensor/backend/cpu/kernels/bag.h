// Kernels that add up rows of a table.
#ifndef TENSOR_BACKEND_CPU_KERNELS_BAG_H
#define TENSOR_BACKEND_CPU_KERNELS_BAG_H

#include "tensor/backend/cpu/kernels/totals.h"

typedef struct {
    const void *table; // contiguous rows
    int64_t width;
    const int64_t *ids;
    const void *weights; // one for each id, or NULL
    int64_t count;       // of all the ids; the kernel looks ahead past the end of a bag
    int64_t skipped;     // an id that adds nothing, or -1
} Lookups;

typedef struct {
    // Sets a row to the weighted sum of the rows for the ids from `start` up to `end`, divided by `divisor`.
    void (*sum_rows)(void *out, const Lookups *lookups, int64_t start, int64_t end, double divisor);
    // Adds a row to real totals of its own precision, from position `at`.
    void (*add_to_totals)(const Totals *totals, int64_t at, const void *row, int64_t width);
} BagLoops;

typedef struct BagKernels {
    BagLoops of[2]; // f32, then f64
} BagKernels;

#endif
