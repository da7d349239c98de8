// The loops of products, for each type that a factor may be stored in.
#include "tensor/backend/cpu/isa/products/loops.h"
#include "tensor/core/half.h"

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/products/transpose.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/products/transpose.inc"
#undef REAL_BITS

// The tile of dot products.
enum { DOT_ROWS = VECTOR_REGISTERS == 32 ? 4 : 3, DOT_COLUMNS = 4 };

// Memory needs this much notice.
enum { BYTES_AHEAD = 768 };

// The columns of a tile of dot products. Each comes from another quarter of b, since memory delivers a few long streams
// half as fast again as it does neighbouring columns side by side.
typedef struct {
    int64_t first, step, count;
    int64_t ahead; // the distance in bytes to what is fetched early
} SpacedColumns;

static SpacedColumns first_columns(const GemmBlock *block) {
    SpacedColumns columns = {.step = ts_pieces(block->n, DOT_COLUMNS)};
    columns.count = ts_pieces(block->n, columns.step);
    columns.ahead = block->b.column;
    if (block->b.column == block->k * block->b_loops->bytes)
        columns.ahead = BYTES_AHEAD;
    while (columns.ahead > 0 && columns.ahead < BYTES_AHEAD)
        columns.ahead *= 2;
    return columns;
}

static inline void next_columns(const GemmBlock *block, SpacedColumns *columns) {
    columns->first++;
    if (columns->first + (columns->count - 1) * columns->step == block->n)
        columns->count--;
}

ALWAYS_INLINE float element_f32(const char *from) {
    return *(const float *)(const void *)from;
}

ALWAYS_INLINE double element_f64(const char *from) {
    return *(const double *)(const void *)from;
}

ALWAYS_INLINE float element_f16(const char *from) {
    return ts_f16_to_f32(*(const uint16_t *)(const void *)from);
}

ALWAYS_INLINE float element_bf16(const char *from) {
    return ts_bf16_to_f32(*(const uint16_t *)(const void *)from);
}

#define MULTIPLY_ADD V(fma)

#define REAL_BITS 64
#define STORED_BYTES 8
#define K(name) name##_f64
#include "tensor/backend/cpu/isa/products/factor.inc"
#undef REAL_BITS

#define REAL_BITS 32
#define STORED_BYTES 4
#define K(name) name##_f32
#include "tensor/backend/cpu/isa/products/factor.inc"

#define STORED_BYTES 2
#define K(name) name##_f16
#include "tensor/backend/cpu/isa/products/factor.inc"

#define STORED_BYTES 2
#define K(name) name##_bf16
#include "tensor/backend/cpu/isa/products/factor.inc"

#define LOOPS(type, bytes) \
    { bytes, pack_##type, tiles_##type, dots_##type, short_dots_##type }

const FactorTypes ISA_FAMILY(factor_types) = {
    .f32 = {[STORED_AS_RESULT] = LOOPS(f32, 4), [STORED_AS_F16] = LOOPS(f16, 2), [STORED_AS_BF16] = LOOPS(bf16, 2)},
    .f64 = LOOPS(f64, 8),
};
