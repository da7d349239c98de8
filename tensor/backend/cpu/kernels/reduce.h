// Reduction kernels. Each folds a contiguous block into accumulators that the caller has set to a starting value.
#ifndef TENSOR_BACKEND_CPU_KERNELS_REDUCE_H
#define TENSOR_BACKEND_CPU_KERNELS_REDUCE_H

#include "tensor/core/dtype.h"

// NaN wins a maximum or a minimum. On bool those are `any` and `all`.
typedef enum { FOLD_NONE, FOLD_SUM, FOLD_PROD, FOLD_MAX, FOLD_MIN, FOLD_COUNT } FoldId;

// Sums and products of f32 and c64 accumulate in double precision; everything else does in its own dtype.
static inline DType ts_accumulator_dtype(FoldId fold, DType dtype) {
    bool widens = fold == FOLD_SUM || fold == FOLD_PROD;
    return widens && dtype == TS_F32 ? TS_F64 : widens && dtype == TS_C64 ? TS_C128 : dtype;
}

typedef struct {
    // Folds row r of a [rows, length] block into accumulators[r].
    void (*rows)(void *accumulators, const void *x, int64_t rows, int64_t length);
    // Folds column c of a [rows, length] block, whose rows are `stride` elements apart, into accumulators[c].
    void (*columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride);
} Fold;

typedef struct ReduceKernels {
    // SUM and PROD exist for i64, u64, f32, f64, c64 and c128; MAX and MIN for bool, the integers, f32 and f64.
    Fold fold[TS_DTYPE_COUNT][FOLD_COUNT];

    // For the dtypes of MAX: the position in each row of a [rows, length] block of the first greatest or least
    // element, or of the first NaN. `length` is at least 1.
    void (*arg_extreme[TS_DTYPE_COUNT])(int64_t *out, const void *x, int64_t rows, int64_t length, bool greatest);
} ReduceKernels;

#endif
