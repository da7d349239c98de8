// What the templates for each type of factor need.
#ifndef TENSOR_BACKEND_CPU_ISA_PRODUCTS_LOOPS_H
#define TENSOR_BACKEND_CPU_ISA_PRODUCTS_LOOPS_H

#include "tensor/backend/cpu/isa/halves.h"
#include "tensor/backend/cpu/isa/products/blocks.h"

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/products/sums.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/products/sums.inc"
#undef REAL_BITS

// How far ahead of packing its rows are fetched.
enum { ROWS_AHEAD = 8 };

ALWAYS_INLINE VecF32 load_f32(const char *from, int64_t count) {
    return f32_load_first((const void *)from, count);
}

ALWAYS_INLINE VecF64 load_f64(const char *from, int64_t count) {
    return f64_load_first((const void *)from, count);
}

// The address in the panels of what lies so many bytes into the first row.
ALWAYS_INLINE char *packed_column(Panels to, int64_t bytes) {
    return to.data + bytes / PANEL_BYTES * to.panel + bytes % PANEL_BYTES;
}

// Brings what lies `ahead` bytes further on into the second-level cache. That may be past the end.
ALWAYS_INLINE void fetch_early(const char *address, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)ahead), 0, 2);
}

// Asks for the rows of a that the next strip of tiles will need, a share before each tile of this one.
ALWAYS_INLINE void fetch_next_strip(const GemmBlock *block, const char *a, int64_t *done) {
    for (int64_t end = ts_min(block->k * block->a.column, *done + block->ahead); *done < end; *done += CACHE_LINE) {
        UNROLLED
        for (int i = 0; i < TILE_ROWS; i++)
            fetch_early(a, (TILE_ROWS + i) * block->a.row + *done);
    }
}

#endif
