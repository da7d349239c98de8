// The element-wise loops, and their table by dtype.
#include "tensor/backend/cpu/kernels/elementwise.h"

#include <complex.h>
#undef complex

#include "tensor/backend/cpu/isa/elementwise/division.h"
#include "tensor/backend/cpu/isa/halves.h"
#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/backend/cpu/isa/math/functions.h"
#include "tensor/backend/cpu/kernels/special.h"
#include "tensor/core/shape.h"
#include "tensor/core/text/string.h"

UNARY_LOOP(never_loop, uint8_t, uint8_t, false)
UNARY_LOOP(always_loop, uint8_t, uint8_t, true)

// The sign of the wrapped result tells. Unlike the compiler's own tests, these are vectorised.
BINARY_LOOP(add_overflows_loop, uint64_t, uint8_t, (((x + y) ^ x) & ~(x ^ y)) >> 63)
BINARY_LOOP(sub_overflows_loop, uint64_t, uint8_t, (((x - y) ^ x) & (x ^ y)) >> 63)
BINARY_LOOP(mul_overflows_loop, int64_t, uint8_t, __builtin_mul_overflow(x, y, &x))
BINARY_LOOP(pow_overflows_loop, int64_t, uint8_t, ts_scalar_pow_overflows(x, y))

LOOP_FUNCTION(bits128_where_loop) {
    const uint8_t *condition = a;
    for (int64_t i = 0; i < n; i++) {
        const double _Complex *chosen = condition[i] ? b : c;
        ((double _Complex *)out)[i] = chosen[i];
    }
}

// A vector of any type, or as much of one as there is in that many bytes. The rest is 0.
ALWAYS_INLINE VecU32 load_bytes(const void *from, int64_t bytes) {
    if (bytes >= VECTOR_BYTES)
        return (VecU32)f32_load(from);
    VecU32 part = {0};
    memcpy(&part, from, (size_t)bytes);
    return part;
}

ALWAYS_INLINE void store_bytes(void *to, VecU32 v, int64_t bytes) {
    if (bytes >= VECTOR_BYTES)
        f32_store(to, (VecF32)v);
    else
        memcpy(to, &v, (size_t)bytes);
}

ALWAYS_INLINE bool any_bit(VecU32 v) {
    return f32_any(v != 0);
}

#define INTEGER_BITS 8
#include "tensor/backend/cpu/isa/elementwise/integer.inc"
#define INTEGER_BITS 16
#include "tensor/backend/cpu/isa/elementwise/integer.inc"
#define INTEGER_BITS 32
#include "tensor/backend/cpu/isa/elementwise/integer.inc"
#define INTEGER_BITS 64
#include "tensor/backend/cpu/isa/elementwise/integer.inc"

// Runs a loop of f64 on operands of f32, a block at a time.
static void through_f64(Loop loop, float *out, const float *a, const float *b, int64_t n) {
    enum { BLOCK = 256 };
    _Alignas(VECTOR_BYTES) double x[BLOCK];
    _Alignas(VECTOR_BYTES) double y[BLOCK];
    for (int64_t first = 0; first < n; first += BLOCK) {
        int64_t count = ts_min(n - first, BLOCK);
        for (int64_t i = 0; i < count; i++) {
            x[i] = a[first + i];
            y[i] = b[first + i];
        }
        loop(x, x, y, NULL, count);
        for (int64_t i = 0; i < count; i++)
            out[first + i] = (float)x[i];
    }
}

#define THROUGH_F64(name, operands, loop)                      \
    LOOP_FUNCTION(name) {                                      \
        through_f64(loop, out, a, (operands) == 2 ? b : a, n); \
    }

// Each of these builds on those before it.
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/elementwise/float.inc"

#include "tensor/backend/cpu/isa/elementwise/complex_math.inc"

#include "tensor/backend/cpu/isa/elementwise/complex.inc"
#undef REAL_BITS
#define REAL_BITS 32
#include "tensor/backend/cpu/isa/elementwise/complex.inc"
#include "tensor/backend/cpu/isa/elementwise/float.inc"
#undef REAL_BITS

// A vector of 16-bit floats is computed on as two of f32, in an order that only storing them undoes. Those of bf16 stay
// in their words, and need no shuffle.
enum { HALF_LANES = 2 * F32_LANES };
typedef struct {
    VecF32 first, second;
} WidenedHalves;

ALWAYS_INLINE WidenedHalves f16_load_widened(const uint16_t *from) {
    const char *bytes = (const char *)from;
    return (WidenedHalves){load_f16(bytes, F32_LANES), load_f16(bytes + sizeof(HalfVector), F32_LANES)};
}

ALWAYS_INLINE void f16_store_narrowed(uint16_t *to, WidenedHalves x) {
    store_f16(to, x.first);
    store_f16(to + F32_LANES, x.second);
}

ALWAYS_INLINE WidenedHalves bf16_load_widened(const uint16_t *from) {
    VecU32 words = load_bytes(from, VECTOR_BYTES);
    return (WidenedHalves){(VecF32)(words << 16), (VecF32)(words & 0xffff0000)};
}

// A NaN that arithmetic on bf16 gives is one of the operands or the processor's own, and both have a lower half of 0.
ALWAYS_INLINE void bf16_store_narrowed(uint16_t *to, WidenedHalves x) {
    store_bytes(to, bf16_rounded(x.first) >> 16 | (bf16_rounded(x.second) & 0xffff0000), VECTOR_BYTES);
}

// Gives a loop the few 16-bit elements at the end of a run as a whole vector.
static __attribute__((noinline)) void finish_halves(Loop loop, void *out, const void *a, const void *b, int64_t n) {
    uint16_t x[HALF_LANES] = {0};
    uint16_t y[HALF_LANES] = {0};
    size_t bytes = (size_t)n * sizeof *x;
    loop(x, memcpy(x, a, bytes), memcpy(y, b, bytes), NULL, HALF_LANES);
    memcpy(out, x, bytes);
}

#define HALF f16
#include "tensor/backend/cpu/isa/elementwise/half.inc"
#define HALF bf16
#include "tensor/backend/cpu/isa/elementwise/half.inc"

UNARY_LOOP(bool_not_loop, uint8_t, uint8_t, x ^ 1)

static const Loop bool_loops[IR_OPCODE_COUNT] = {
    [IR_ABS] = bits8_copy_loop,    [IR_SIGN] = bits8_copy_loop,
    [IR_SQUARE] = bits8_copy_loop, [IR_FLOOR] = bits8_copy_loop,
    [IR_CEIL] = bits8_copy_loop,   [IR_ROUND] = bits8_copy_loop,
    [IR_RELU] = bits8_copy_loop,   [IR_REAL] = bits8_copy_loop,
    [IR_CONJ] = bits8_copy_loop,   [IR_IMAG] = never_loop,
    [IR_NOT] = bool_not_loop,      [IR_ADD] = bits8_or_loop,
    [IR_OR] = bits8_or_loop,       [IR_MAXIMUM] = bits8_or_loop,
    [IR_MUL] = bits8_and_loop,     [IR_AND] = bits8_and_loop,
    [IR_MINIMUM] = bits8_and_loop, [IR_SCALE] = bits8_and_loop,
    [IR_WHERE] = bits8_where_loop, [IR_IS_NAN] = never_loop,
    [IR_IS_INF] = never_loop,      [IR_IS_FINITE] = always_loop,
    [IR_EQUAL] = bits8_equal_loop, [IR_NOT_EQUAL] = bits8_not_equal_loop,
    [IR_LESS] = u8_less_loop,      [IR_LESS_EQUAL] = u8_less_equal_loop,
};

typedef String *StringPointer;
BINARY_LOOP(str_equal_loop, StringPointer, uint8_t, ts_string_compare(x, y) == 0)
BINARY_LOOP(str_not_equal_loop, StringPointer, uint8_t, ts_string_compare(x, y) != 0)
BINARY_LOOP(str_less_loop, StringPointer, uint8_t, ts_string_compare(x, y) < 0)
BINARY_LOOP(str_less_equal_loop, StringPointer, uint8_t, ts_string_compare(x, y) <= 0)

static const Loop str_loops[IR_OPCODE_COUNT] = {
    [IR_WHERE] = sizeof(StringPointer) == 8 ? bits64_where_loop : bits32_where_loop,
    [IR_EQUAL] = str_equal_loop,
    [IR_NOT_EQUAL] = str_not_equal_loop,
    [IR_LESS] = str_less_loop,
    [IR_LESS_EQUAL] = str_less_equal_loop,
};

// A gap behaves as NaN does. Its bits are those of the least integer.
ALWAYS_INLINE int64_t later_or_gap(int64_t x, int64_t y) {
    int64_t later = x > y ? x : y;
    bool has_gap = (x == TS_MISSING_TIME) | (y == TS_MISSING_TIME);
    return has_gap ? TS_MISSING_TIME : later;
}

UNARY_LOOP(time_is_gap_loop, int64_t, uint8_t, x == TS_MISSING_TIME)
BINARY_LOOP(time_equal_loop, int64_t, uint8_t, (x == y) & (x != TS_MISSING_TIME))
BINARY_LOOP(time_not_equal_loop, int64_t, uint8_t, (x != y) | (x == TS_MISSING_TIME))
BINARY_LOOP(time_less_loop, int64_t, uint8_t, (x < y) & (x != TS_MISSING_TIME))
BINARY_LOOP(time_less_equal_loop, int64_t, uint8_t, (x <= y) & (x != TS_MISSING_TIME))
BINARY_LOOP(time_maximum_loop, int64_t, int64_t, later_or_gap(x, y))

static const Loop time_loops[IR_OPCODE_COUNT] = {
    [IR_CAST] = bits64_copy_loop,           [IR_WHERE] = bits64_where_loop,       [IR_IS_NAN] = time_is_gap_loop,
    [IR_EQUAL] = time_equal_loop,           [IR_NOT_EQUAL] = time_not_equal_loop, [IR_LESS] = time_less_loop,
    [IR_LESS_EQUAL] = time_less_equal_loop, [IR_MAXIMUM] = time_maximum_loop,     [IR_MINIMUM] = i64_minimum_loop,
};

#define ENDINGS(first) \
    { first##_add_loop, first##_sub_loop, first##_mul_loop, first##_sub_from_loop, first##_square_loop }
#define PAIRS(type) \
    { ENDINGS(type##_add), ENDINGS(type##_sub), ENDINGS(type##_mul) }
#define WITH_NUMBER(type, sub, div) \
    { type##_add_number_loop, type##_##sub##_number_loop, type##_mul_number_loop, type##_##div##_number_loop }

const ElementwiseKernels ISA_FAMILY(elementwise) = {
    .loop = {[TS_BOOL] = bool_loops,
             [TS_I8] = i8_loops,
             [TS_I16] = i16_loops,
             [TS_I32] = i32_loops,
             [TS_I64] = i64_loops,
             [TS_U8] = u8_loops,
             [TS_U16] = u16_loops,
             [TS_U32] = u32_loops,
             [TS_U64] = u64_loops,
             [TS_F16] = f16_loops,
             [TS_BF16] = bf16_loops,
             [TS_F32] = f32_loops,
             [TS_F64] = f64_loops,
             [TS_C64] = c64_loops,
             [TS_C128] = c128_loops,
             [TS_STR] = str_loops,
             [TS_DATETIME] = time_loops},
    .paired = {PAIRS(f32), PAIRS(f64)},
    .with_number = {{WITH_NUMBER(f32, sub, div), WITH_NUMBER(f32, sub_from, div_into)},
                    {WITH_NUMBER(f64, sub, div), WITH_NUMBER(f64, sub_from, div_into)}},
};
