// Weighted sums of the rows of a table, as accurate as `sum` however many rows there are.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_ROW_SUMS_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_ROW_SUMS_H

#include "tensor/backend/cpu/kernels/bag.h"

// Room for each worker to sum in.
typedef struct {
    DType dtype;
    int64_t width;
    Totals totals; // a row for each worker
} RowSums;

bool ts_row_sums_open(RowSums *sums, DType dtype, int64_t width);
void ts_row_sums_close(RowSums *sums);

// As BagLoops.sum_rows, for any number of rows. The dtype of the sums is f32 or f64.
void ts_sum_rows(const RowSums *sums, int worker, void *out, const Lookups *lookups, int64_t start, int64_t end,
                 double divisor);

#endif
