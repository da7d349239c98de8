// Real vectors as the rows of a block, for the methods that work by reflections.
//
// Each row starts on a cache line and is followed by zeros, so kernels take whole vectors and need no masks. However
// long the rows are, these functions return early after an interrupt, with results that mean nothing.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_ROWS_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_ROWS_H

#include "tensor/backend/cpu/drivers/linalg/dense.h"

// Cuts an array of a workspace into blocks. Without a `start`, it only finds the length that they need.
typedef struct {
    const DenseProblem *problem;
    char *start;
    int64_t length;
} RowsLayout;

RowBlock ts_reserve_rows(RowsLayout *layout, int64_t rows, int64_t columns);

static inline char *ts_block_element(const DenseProblem *problem, RowBlock x, int64_t i, int64_t j) {
    return (char *)x.data + (i * x.pitch + j) * (int64_t)problem->bytes;
}

// The rows from `first` to before `end`, or to the last.
static inline RowBlock ts_some_rows(const DenseProblem *problem, RowBlock x, int64_t first, int64_t end) {
    return (RowBlock){ts_block_element(problem, x, first, 0), x.pitch, ts_min(end, x.rows) - first, x.columns};
}

static inline RowBlock ts_one_row(const DenseProblem *problem, RowBlock x, int64_t i) {
    return ts_some_rows(problem, x, i, i + 1);
}

// The columns from the start of the cache line that holds `position`.
static inline RowBlock ts_row_tails(const DenseProblem *problem, RowBlock x, int64_t position) {
    int64_t per_line = problem->dtype == TS_F32 ? TS_ALIGNMENT / sizeof(float) : TS_ALIGNMENT / sizeof(double);
    int64_t left = position & -per_line;
    return (RowBlock){ts_block_element(problem, x, 0, left), x.pitch, x.rows, x.columns - left};
}

// ---- For whole rows, with their padding

void ts_clear_rows(const DenseProblem *problem, RowBlock x);
void ts_load_rows(const DenseProblem *problem, RowBlock x, Matrix from);
double ts_squares_in_rows(const DenseProblem *problem, RowBlock x);

// Whether the largest element is 0, or so far inside the range that sums of squares are safe.
bool ts_rows_are_moderate(const DenseProblem *problem, RowBlock x);

// The least magnitude that counts as moderate. Its reciprocal is the greatest.
double ts_least_moderate(const DenseProblem *problem);

// ---- The kernels divide, add_dots and subtract_product, in slices of the columns

void ts_divide_row(const DenseProblem *problem, RowBlock x, double divisor);
void ts_add_row_dots(const DenseProblem *problem, RowBlock out, RowBlock a, RowBlock b);
void ts_subtract_from_rows(const DenseProblem *problem, RowBlock c, Matrix a, RowBlock b);

#endif
