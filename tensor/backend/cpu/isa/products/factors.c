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
enum { BYTES_AHEAD = 4096 };

// The distance to the columns that dot products fetch early, which is a whole number of tiles.
static int64_t columns_ahead(const GemmBlock *block) {
    int64_t ahead = DOT_COLUMNS * block->b.column;
    while (ahead > 0 && ahead < BYTES_AHEAD)
        ahead *= 2;
    return ahead;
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
