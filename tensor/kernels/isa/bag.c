#include "tensor/kernels/bag.h"

#include "tensor/kernels/isa/loops.h"

// A bag is summed this many vectors of columns at a time, which stay in registers. Rows are at unrelated addresses, so
// each is fetched some rows before its turn.
enum { BAG_VECTORS = 8, ROWS_AHEAD = 12, LINE_BYTES = 64, MOST_PREFETCHED_BYTES = 1024 };

#define REAL_BITS 32
#include "tensor/kernels/isa/bag.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/kernels/isa/bag.inc"
#undef REAL_BITS

const BagKernels ISA_FAMILY(bag) = {{{f32_sum_rows, f32_add_scaled}, {f64_sum_rows, f64_add_scaled}}};
