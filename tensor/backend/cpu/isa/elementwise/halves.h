// Vectors of f16 and bf16, which are computed on as two vectors of f32.
#ifndef TENSOR_BACKEND_CPU_ISA_ELEMENTWISE_HALVES_H
#define TENSOR_BACKEND_CPU_ISA_ELEMENTWISE_HALVES_H

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/half.h"

enum { HALF_LANES = 2 * F32_LANES };

// F32_LANES numbers.
ALWAYS_INLINE VecF32 f16_load_widened(const uint16_t *from) {
#if VECTOR_BYTES == 64
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif VECTOR_BYTES == 32
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#elif defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
#else
    return (VecF32){ts_f16_to_f32(from[0]), ts_f16_to_f32(from[1]), ts_f16_to_f32(from[2]), ts_f16_to_f32(from[3])};
#endif
}

ALWAYS_INLINE void f16_store_narrowed(uint16_t *to, VecF32 x) {
#if VECTOR_BYTES == 64
    _mm256_storeu_si256((__m256i *)to, _mm512_maskz_cvtps_ph(0xffff, x, _MM_FROUND_TO_NEAREST_INT));
#elif VECTOR_BYTES == 32
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
#else
    for (int lane = 0; lane < F32_LANES; lane++)
        to[lane] = ts_f32_to_f16(x[lane]);
#endif
}

// Leaves the nearest bf16 in the upper half of each lane. The lower half of a NaN must be 0, so that nothing carries.
ALWAYS_INLINE VecU32 bf16_rounded(VecF32 x) {
    VecU32 bits = (VecU32)x;
    return bits + 0x7fff + (bits >> 16 & 1);
}

// HALF_LANES numbers, in an order that only storing them undoes. Those of bf16 stay in their words, and need no
// shuffle.
typedef struct {
    VecF32 first, second;
} Halves;

ALWAYS_INLINE Halves f16_load_halves(const uint16_t *from) {
    return (Halves){f16_load_widened(from), f16_load_widened(from + F32_LANES)};
}

ALWAYS_INLINE void f16_store_halves(uint16_t *to, Halves x) {
    f16_store_narrowed(to, x.first);
    f16_store_narrowed(to + F32_LANES, x.second);
}

ALWAYS_INLINE Halves bf16_load_halves(const uint16_t *from) {
    VecU32 words;
    memcpy(&words, from, sizeof words);
    return (Halves){(VecF32)(words << 16), (VecF32)(words & 0xffff0000)};
}

// A NaN that arithmetic on bf16 gives is one of the operands or the processor's own, and both have a lower half of 0.
ALWAYS_INLINE void bf16_store_halves(uint16_t *to, Halves x) {
    VecU32 words = bf16_rounded(x.first) >> 16 | (bf16_rounded(x.second) & 0xffff0000);
    memcpy(to, &words, sizeof words);
}

#endif
