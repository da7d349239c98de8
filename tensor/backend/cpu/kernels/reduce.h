// Reduction kernels. Each folds a contiguous block into accumulators that the caller has set to a starting value.
#ifndef TENSOR_BACKEND_CPU_KERNELS_REDUCE_H
#define TENSOR_BACKEND_CPU_KERNELS_REDUCE_H

#include "tensor/compile/ir/opcodes.h"

typedef struct {
    // Folds row r of a [rows, length] block into accumulators[r].
    void (*rows)(void *accumulators, const void *x, int64_t rows, int64_t length);
    // Folds column c of a [rows, length] block, whose rows are `stride` elements apart, into accumulators[c].
    void (*columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride);
} FoldLoops;

typedef struct ReduceKernels {
    // For SUM, PROD, MAX and MIN, and the dtypes that they take.
    FoldLoops fold[TS_DTYPE_COUNT][FOLD_COUNT];

    // For ARGMAX and ARGMIN: the position in each row of a [rows, length] block of the first greatest or least
    // element, or of the first NaN. `length` is at least 1.
    void (*arg_extreme[TS_DTYPE_COUNT])(int64_t *out, const void *x, int64_t rows, int64_t length, bool greatest);
} ReduceKernels;

#endif
