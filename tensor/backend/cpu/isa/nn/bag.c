#include "tensor/backend/cpu/kernels/bag.h"

#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/core/shape.h"

// A bag is summed this many vectors of columns at a time, which stay in registers. Rows are at unrelated addresses, so
// each is fetched some rows before its turn.
enum { BAG_VECTORS = 8, LINE_BYTES = 64, MAX_PREFETCHED_BYTES = 1024 };

// About 12 KB are on their way at a time, which hides the wait and fits the first-level cache.
static inline int64_t rows_ahead(int64_t row_bytes) {
    if (row_bytes <= 256)
        return 48;
    if (row_bytes <= 512)
        return 24;
    return 12;
}

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/nn/bag.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/nn/bag.inc"
#undef REAL_BITS

const BagKernels ISA_FAMILY(bag) = {{{f32_sum_rows, f32_add_to_totals}, {f64_sum_rows, f64_add_to_totals}}};
