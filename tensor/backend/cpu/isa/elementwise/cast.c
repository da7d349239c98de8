// Conversions between the numeric dtypes.
#include "tensor/backend/cpu/isa/gather.h"
#include "tensor/backend/cpu/isa/halves.h"
#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/core/half.h"
#include "tensor/core/shape.h"

// Integers wrap, so the sign of the type that they become does not matter.
#define FROM_INTEGER(type, In)                                              \
    UNARY_LOOP(type##_to_bool, In, uint8_t, x != 0)                         \
    UNARY_LOOP(type##_to_bits8, In, uint8_t, x)                             \
    UNARY_LOOP(type##_to_bits16, In, uint16_t, x)                           \
    UNARY_LOOP(type##_to_bits32, In, uint32_t, x)                           \
    UNARY_LOOP(type##_to_bits64, In, uint64_t, x)                           \
    UNARY_LOOP(type##_to_f32, In, float, x)                                 \
    UNARY_LOOP(type##_to_f64, In, double, x)                                \
    TWO_STEPS(type##_to_f16, In, uint16_t, type##_to_f64, f64_to_f16)       \
    TWO_STEPS(type##_to_bf16, In, uint16_t, type##_to_f64, f64_to_bf16)     \
    TWO_STEPS(type##_to_c64, In, float _Complex, type##_to_f32, f32_to_c64) \
    TWO_STEPS(type##_to_c128, In, double _Complex, type##_to_f64, f64_to_c128)

// The rarer conversions go through another dtype, a block at a time.
static __attribute__((noinline)) void convert_twice(char *out, size_t out_bytes, const char *in, size_t in_bytes,
                                                    int64_t n, Loop first, Loop second) {
    enum { BLOCK = 256 };
    _Alignas(VECTOR_BYTES) char between[BLOCK * sizeof(double)];
    for (int64_t i = 0; i < n; i += BLOCK) {
        int64_t count = ts_min(n - i, BLOCK);
        first(between, in + i * in_bytes, NULL, NULL, count);
        second(out + i * out_bytes, between, NULL, NULL, count);
    }
}

#define TWO_STEPS(name, In, Out, first, second)                           \
    LOOP_FUNCTION(name) {                                                 \
        convert_twice(out, sizeof(Out), a, sizeof(In), n, first, second); \
    }

#define NARROW_THROUGH(type, In, real)                                      \
    TWO_STEPS(type##_to_i8, In, int8_t, type##_to_##real, real##_to_i8)     \
    TWO_STEPS(type##_to_i16, In, int16_t, type##_to_##real, real##_to_i16)  \
    TWO_STEPS(type##_to_i32, In, int32_t, type##_to_##real, real##_to_i32)  \
    TWO_STEPS(type##_to_i64, In, int64_t, type##_to_##real, real##_to_i64)  \
    TWO_STEPS(type##_to_u8, In, uint8_t, type##_to_##real, real##_to_u8)    \
    TWO_STEPS(type##_to_u16, In, uint16_t, type##_to_##real, real##_to_u16) \
    TWO_STEPS(type##_to_u32, In, uint32_t, type##_to_##real, real##_to_u32) \
    TWO_STEPS(type##_to_u64, In, uint64_t, type##_to_##real, real##_to_u64) \
    TWO_STEPS(type##_to_f16, In, uint16_t, type##_to_##real, real##_to_f16) \
    TWO_STEPS(type##_to_bf16, In, uint16_t, type##_to_##real, real##_to_bf16)

#define FROM_HALF(type)                                                           \
    NARROW_THROUGH(type, uint16_t, f32)                                           \
    TWO_STEPS(type##_to_bool, uint16_t, uint8_t, type##_to_f32, f32_to_bool)      \
    TWO_STEPS(type##_to_f64, uint16_t, double, type##_to_f32, f32_to_f64)         \
    TWO_STEPS(type##_to_c64, uint16_t, float _Complex, type##_to_f32, f32_to_c64) \
    TWO_STEPS(type##_to_c128, uint16_t, double _Complex, type##_to_f32, f32_to_c128)

#define FROM_COMPLEX(type, In)                         \
    UNARY_LOOP(type##_to_bool, In, uint8_t, x != 0)    \
    UNARY_LOOP(type##_to_f32, In, float, x)            \
    UNARY_LOOP(type##_to_f64, In, double, x)           \
    UNARY_LOOP(type##_to_c64, In, float _Complex, x)   \
    UNARY_LOOP(type##_to_c128, In, double _Complex, x) \
    NARROW_THROUGH(type, In, f64)

LOOP_FUNCTION(f16_to_f32) {
    const uint16_t *x = a;
    int64_t i = 0;
    for (; i + F32_LANES <= n; i += F32_LANES)
        f32_store((float *)out + i, load_f16((const char *)(x + i), F32_LANES));
    for (; i < n; i++)
        ((float *)out)[i] = ts_f16_to_f32(x[i]);
}

LOOP_FUNCTION(f32_to_f16) {
    const float *x = a;
    int64_t i = 0;
    for (; i + F32_LANES <= n; i += F32_LANES)
        store_f16((uint16_t *)out + i, f32_load(x + i));
    for (; i < n; i++)
        ((uint16_t *)out)[i] = ts_f32_to_f16(x[i]);
}

// As ts_f32_to_bf16, in the lower half of each lane.
ALWAYS_INLINE VecU32 nearest_bf16(VecF32 x) {
    return (VecU32)f32_select(f32_nans(x), (VecF32)((VecU32)x | 0x400000), (VecF32)bf16_rounded(x)) >> 16;
}

// The lanes must be below 2^16. The instructions that pack them alternate between the vectors every eight bytes.
ALWAYS_INLINE void store_lower_halves(uint16_t *to, VecU32 first, VecU32 second) {
#if VECTOR_BYTES == 64
    __m512i packed = _mm512_packus_epi32((__m512i)first, (__m512i)second);
    _mm512_storeu_si512(to, _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed));
#elif VECTOR_BYTES == 32
    __m256i packed = _mm256_packus_epi32((__m256i)first, (__m256i)second);
    _mm256_storeu_si256((__m256i *)to, _mm256_permute4x64_epi64(packed, 0xd8));
#else
    for (int lane = 0; lane < F32_LANES; lane++) {
        to[lane] = (uint16_t)first[lane];
        to[F32_LANES + lane] = (uint16_t)second[lane];
    }
#endif
}

// The compiler would narrow each step of the rounding by itself, which takes twice as long.
LOOP_FUNCTION(f32_to_bf16) {
    const float *x = a;
    int64_t i = 0;
    for (; i + (int64_t)2 * F32_LANES <= n; i += (int64_t)2 * F32_LANES)
        store_lower_halves((uint16_t *)out + i, nearest_bf16(f32_load(x + i)),
                           nearest_bf16(f32_load(x + i + F32_LANES)));
    for (; i < n; i++)
        ((uint16_t *)out)[i] = ts_f32_to_bf16(x[i]);
}

UNARY_LOOP(bf16_to_f32, uint16_t, float, ts_bf16_to_f32(x))

// Keeps 13 digits, and makes the last odd if any after it is set. An f32 holds that exactly wherever it does not round
// to 0 in 16 bits, and rounding it to those is as rounding once.
ALWAYS_INLINE float shorten_to_odd(uint64_t bits) {
    const uint64_t dropped = ((uint64_t)1 << 40) - 1;
    bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
    double shortened;
    memcpy(&shortened, &bits, sizeof shortened);
    return (float)shortened;
}

typedef uint64_t DoubleBits __attribute__((may_alias));
UNARY_LOOP(f64_to_odd_f32, DoubleBits, float, shorten_to_odd(x))
TWO_STEPS(f64_to_f16, double, uint16_t, f64_to_odd_f32, f32_to_f16)
TWO_STEPS(f64_to_bf16, double, uint16_t, f64_to_odd_f32, f32_to_bf16)

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/elementwise/cast_float.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/elementwise/cast_float.inc"
#undef REAL_BITS

FROM_HALF(f16)
FROM_HALF(bf16)
FROM_COMPLEX(c64, float _Complex)
FROM_COMPLEX(c128, double _Complex)
FROM_INTEGER(i8, int8_t)
FROM_INTEGER(i16, int16_t)
FROM_INTEGER(i32, int32_t)
FROM_INTEGER(i64, int64_t)
FROM_INTEGER(u8, uint8_t)
FROM_INTEGER(u16, uint16_t)
FROM_INTEGER(u32, uint32_t)
FROM_INTEGER(u64, uint64_t)

// One row of the table. `s` and `u` begin the names of the signed and the unsigned destinations.
#define ROW(type, s, u)                                                                                           \
    {                                                                                                             \
        [TS_BOOL] = type##_to_bool, [TS_I8] = type##_to_##s##8, [TS_I16] = type##_to_##s##16,                     \
        [TS_I32] = type##_to_##s##32, [TS_I64] = type##_to_##s##64, [TS_U8] = type##_to_##u##8,                   \
        [TS_U16] = type##_to_##u##16, [TS_U32] = type##_to_##u##32, [TS_U64] = type##_to_##u##64,                 \
        [TS_F16] = type##_to_f16, [TS_BF16] = type##_to_bf16, [TS_F32] = type##_to_f32, [TS_F64] = type##_to_f64, \
        [TS_C64] = type##_to_c64, [TS_C128] = type##_to_c128                                                      \
    }

const CastKernels ISA_FAMILY(cast) = {
    .cast =
        {
            [TS_BOOL] = ROW(u8, bits, bits),
            [TS_I8] = ROW(i8, bits, bits),
            [TS_I16] = ROW(i16, bits, bits),
            [TS_I32] = ROW(i32, bits, bits),
            [TS_I64] = ROW(i64, bits, bits),
            [TS_U8] = ROW(u8, bits, bits),
            [TS_U16] = ROW(u16, bits, bits),
            [TS_U32] = ROW(u32, bits, bits),
            [TS_U64] = ROW(u64, bits, bits),
            [TS_F16] = ROW(f16, i, u),
            [TS_BF16] = ROW(bf16, i, u),
            [TS_F32] = ROW(f32, i, u),
            [TS_F64] = ROW(f64, i, u),
            [TS_C64] = ROW(c64, i, u),
            [TS_C128] = ROW(c128, i, u),
        },
    .gather = ISA_FAMILY(gather),
};
