// Reduction kernels. Each folds a contiguous block into accumulators that the caller has set to a starting value.
#ifndef TENSOR_BACKEND_CPU_KERNELS_REDUCE_H
#define TENSOR_BACKEND_CPU_KERNELS_REDUCE_H

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/compile/ir/opcodes.h"

typedef struct {
    // Folds row r of a [rows, length] block into accumulators[r].
    void (*rows)(void *accumulators, const void *x, int64_t rows, int64_t length);
    // Folds column c of a [rows, length] block, whose rows are `stride` elements apart, into accumulators[c].
    void (*columns)(void *accumulators, const void *x, int64_t rows, int64_t length, int64_t stride);
} FoldLoops;

// What the loops of VARIANCE and DEVIATION get as `accumulators`. They add up the distances of the elements from a
// centre that is near their mean, and the squares of those. The first sum shows how far off the centre was.
typedef struct {
    double *squares, *distances;
    const void *centres; // of the elements' dtype
} CentredSums;

// Underflow changes a term by less than the least normal number, which a total does not notice if the average term is
// so much greater that it has no digit there.
static inline double ts_least_safe_square(DType dtype) {
    if (dtype == TS_F32)
        return FLT_MIN / FLT_EPSILON;
    return DBL_MIN / DBL_EPSILON;
}

// How a total becomes the result of a fold that adds.
typedef struct {
    double length, divisor;
    double least; // a smaller sum of squares, unless it is 0, may have lost digits to underflow
    bool squares, root;
} FoldEnding;

// A sum of computed floats that has at most this many terms adds them one by one in double precision. Native code can
// then unroll it, and gives the same bits.
enum { MAX_ORDERED_ROW = 4, MAX_ORDERED_COLUMN = 16 };

enum { TOTAL_NOT_FINITE = 1, TOTAL_TOO_SMALL = 2 };

typedef struct ReduceKernels {
    // For all but ARGMAX and ARGMIN, and the dtypes that they take. A sum of squares that underflows comes out as a
    // tiny number, so it is 0 only if every term is.
    FoldLoops fold[TS_DTYPE_COUNT][FOLD_COUNT];

    // As the `columns` of SUM for f32 and f64, where rows follow each other. It adds each term to its total by itself.
    void (*add_in_order[TS_DTYPE_COUNT])(double *totals, const void *x, int64_t rows, int64_t length);

    // Turns totals into results, in place, and gives the TOTAL_ flags that hold for any of them. `distances` is NULL
    // unless the totals are the squares of CentredSums.
    unsigned (*conclude)(double *totals, const double *distances, int64_t count, const FoldEnding *ending);

    // For ARGMAX and ARGMIN: the position in each row of a [rows, length] block of the first greatest or least
    // element, or of the first NaN. `length` is at least 1.
    void (*arg_extreme[TS_DTYPE_COUNT])(int64_t *out, const void *x, int64_t rows, int64_t length, bool greatest);
} ReduceKernels;

// False if an f32 or f64 element is not finite, and also if only their sum overflows.
static inline bool ts_has_finite_sum(DType dtype, const char *elements, int64_t count) {
    double total = 0;
    ts_kernels->reduce->fold[dtype][FOLD_SUM].rows(&total, elements, 1, count);
    return isfinite(total);
}

#endif
