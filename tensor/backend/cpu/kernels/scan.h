// The recurrence y[i] = y[i - 1] * factors[i] + terms[i], for i64, f32, f64, c64 and c128. Elements of single precision
// accumulate in double precision.
#ifndef TENSOR_BACKEND_CPU_KERNELS_SCAN_H
#define TENSOR_BACKEND_CPU_KERNELS_SCAN_H

#include <math.h>

#include "tensor/core/dtype.h"

// A lane is the elements along the axis of a scan, and a bundle is `width` lanes.
typedef struct {
    void *out;
    const void *factors, *terms; // either may be NULL
    int64_t start;               // the first element of the first lane
    int64_t length, step;        // of a lane; the step is negative going backwards
    int64_t width;
} ScanBundle;

enum { TS_MAX_COLUMNS = 1024 };

// These stop early on an interrupt.
typedef struct {
    void (*rows)(const ScanBundle *bundle);    // each lane is contiguous, and the next comes after it
    void (*columns)(const ScanBundle *bundle); // at most TS_MAX_COLUMNS lanes lie side by side
} ScanLoops;

// Doubles have nothing wider to accumulate in. So their running sum is kept in two parts: the terms go into a small
// one, which from time to time is carried into the other, but for what that would round away.
typedef struct {
    double carried, recent;
} SplitSum;

static inline SplitSum ts_carry(SplitSum sum) {
    double total = sum.carried + sum.recent;
    // Near the top of the range, the recent terms alone could overflow where the whole does not.
    if (!(fabs(total) < 0x1p960))
        return (SplitSum){-0.0, total};
    double recent_share = total - sum.carried;
    double carried_share = total - recent_share;
    return (SplitSum){total, (sum.carried - carried_share) + (sum.recent - recent_share)};
}

// The sum of some terms: of i64, of f32 or of f64.
typedef struct {
    uint64_t integer;
    double single;
    SplitSum split;
} PartialSum;

#define TS_EMPTY_SUM ((PartialSum){0, -0.0, {-0.0, -0.0}})

// Adds the total of a block. The sum is then exactly the last result of that block.
static inline PartialSum ts_add_block(PartialSum sum, PartialSum block) {
    sum.integer += block.integer;
    sum.single += block.single;
    sum.split.recent += block.split.carried + block.split.recent;
    sum.split = ts_carry(sum.split);
    return sum;
}

// Sets `total` to that of a block of terms. Unless `out` is NULL, it gets their running sums plus `before`. Those never
// fall at a term that is not negative, and stay the same at a zero. It gives false, and nothing of use, if a term is so
// large that the order of the additions might decide whether a sum overflows.
typedef bool (*BlockSum)(void *out, PartialSum *total, const void *terms, int64_t count, const PartialSum *before);

typedef struct ScanKernels {
    ScanLoops recurrence[TS_DTYPE_COUNT];
    ScanLoops split_sum;                // of f64 without factors
    BlockSum block_sum[TS_DTYPE_COUNT]; // for i64, f32 and f64
} ScanKernels;

#endif
