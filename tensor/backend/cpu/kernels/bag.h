// Kernels that combine rows of a table, and that check the numbers of those rows.
#ifndef TENSOR_BACKEND_CPU_KERNELS_BAG_H
#define TENSOR_BACKEND_CPU_KERNELS_BAG_H

#include "tensor/backend/cpu/kernels/totals.h"

// Rows of 16-bit floats are widened as they are read. Their weights and their results are f32.
typedef struct {
    const void *table; // contiguous rows
    DType dtype;
    int64_t width;
    const int64_t *ids;
    const void *weights; // one for each id, or NULL
    int64_t count;       // of all the ids; the kernel looks ahead past the end of a bag
    int64_t skipped;     // an id that adds nothing, or -1
} Lookups;

// A kernel adds this many rows at most, in their own precision.
enum { TS_MAX_SUMMED_ROWS = 256 };

typedef struct {
    // Sets a row to the weighted sum of the rows for the ids from `start` up to `end`, divided by `divisor`.
    void (*sum_rows)(void *out, const Lookups *lookups, int64_t start, int64_t end, double divisor);
    // Gives the greatest of those rows in each column, and unless `argmax` is NULL where that lies in the table. Of
    // equal elements the first wins, and so does the first NaN. No rows give 0 and -1. They are fewer than 2^31.
    void (*max_rows)(void *out, int64_t *argmax, const Lookups *lookups, int64_t start, int64_t end);
    // Adds a row to real totals of its own precision, from position `at`.
    void (*add_to_totals)(const Totals *totals, int64_t at, const void *row, int64_t width);
    // Likewise for `count` rows, of which row i starts at element `from[i]` of the terms, and goes to `at[i]`.
    void (*add_rows)(const Totals *totals, const int64_t *at, const void *terms, const int64_t *from, int64_t count,
                     int64_t width);
    // The products are made in the rows' own precision, and added as doubles.
    double (*dot)(const void *a, const void *b, int64_t width);
} BagLoops;

typedef struct BagKernels {
    BagLoops of[2]; // f32, then f64
    // Whether all the i64 or i32 positions are from `low`, which is at most 0, up to but not including `end`.
    bool (*all_within)(const void *positions, DType dtype, int64_t count, int64_t low, int64_t end);
} BagKernels;

#endif
