// What the drivers that work on a row at a time share.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_ROWS_H
#define TENSOR_BACKEND_CPU_DRIVERS_ROWS_H

#include "tensor/core/tensor.h"

// How many rows of that length make a task: enough to repay handing it to another thread.
static inline int64_t ts_rows_per_task(int64_t length) {
    enum { TASK_ELEMENTS = 16384 };
    return ts_max(1, TASK_ELEMENTS / ts_max(1, length));
}

// The address of row `row` of a contiguous tensor whose rows have that length.
static inline char *ts_row(const Tensor *tensor, int64_t row, int64_t length) {
    assert(tensor->contiguous && row * length <= tensor->size);
    return tensor->data + row * length * ts_dtype_size(tensor->dtype);
}

#endif
