// Counting how many elements fall into each bin, on all threads.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_TALLY_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_TALLY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { TS_TALLY_BLOCK = 512 };

typedef struct {
    int64_t size, bins;
    // The bins of a block of elements. They may be put into `room`.
    const int64_t *(*find_bins)(const void *context, int64_t *room, int64_t first, int64_t count);
    const void *context;
    atomic_bool has_strays; // it is set if a bin was out of range
} Tally;

bool ts_tally(int64_t *counts, Tally *tally);

#endif
