#include "tensor/backend/cpu/kernels/bag.h"

#include "tensor/backend/cpu/isa/halves.h"
#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/core/shape.h"

enum {
    // A bag is summed this many vectors of columns at a time, which stay in registers.
    BAG_VECTORS = 8,
    // Rows are summed in groups, and then the groups, so that no sum has more terms than this.
    GROUP_ROWS = 16,
    LINE_BYTES = 64,
    MAX_FETCHED_BYTES = 1024,
    TOTALS_AHEAD = 8,
};

_Static_assert(TS_MAX_SUMMED_ROWS / GROUP_ROWS == GROUP_ROWS, "the groups are no more than the rows of one");

#define UNROLLED _Pragma("GCC unroll 8")

// Rows are at unrelated addresses, so each is fetched some rows before its turn: enough to hide the wait for memory,
// and few enough for the first-level cache.
static inline int64_t rows_ahead(int64_t row_bytes) {
    if (row_bytes <= 128)
        return 32;
    if (row_bytes <= 512)
        return 16;
    return 8;
}

// The processor's own prefetcher takes over within a long row.
ALWAYS_INLINE void fetch_row(const void *row, int64_t bytes) {
    for (int64_t at = 0; at < ts_min(bytes, MAX_FETCHED_BYTES); at += LINE_BYTES)
        __builtin_prefetch((const char *)row + at);
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/index/bag.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/index/bag.inc"
#undef REAL_BITS

// A position outside the range makes one of its distances to the two ends negative, so their signs are collected.
ALWAYS_INLINE bool none_outside(const void *positions, DType dtype, int64_t count, int64_t low, int64_t end) {
    uint64_t signs = 0;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++) {
        uint64_t position =
            (uint64_t)(dtype == TS_I32 ? ((const int32_t *)positions)[i] : ((const int64_t *)positions)[i]);
        signs |= (position - (uint64_t)low) | ((uint64_t)end - 1 - position);
    }
    return signs >> 63 == 0;
}

static bool all_within(const void *positions, DType dtype, int64_t count, int64_t low, int64_t end) {
    if (dtype == TS_I32)
        return none_outside(positions, TS_I32, count, low, end);
    return none_outside(positions, TS_I64, count, low, end);
}

const BagKernels ISA_FAMILY(bag) = {
    .of = {{f32_sum_rows, f32_max_rows, f32_add_to_totals, f32_add_rows, f32_dot},
           {f64_sum_rows, f64_max_rows, f64_add_to_totals, f64_add_rows, f64_dot}},
    .all_within = all_within,
};
