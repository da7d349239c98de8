// Converting between 16-bit floats in memory and vectors of f32.
//
// A load takes at least one element. As with f32_load_first, the lanes past `count` are 0, and no memory after the
// elements is touched.
#ifndef TENSOR_BACKEND_CPU_ISA_HALVES_H
#define TENSOR_BACKEND_CPU_ISA_HALVES_H

#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/core/half.h"

// As many 16-bit elements as a vector has lanes of f32.
typedef uint16_t HalfVector __attribute__((vector_size(VECTOR_BYTES / 2)));

ALWAYS_INLINE HalfVector load_halves(const char *from, int64_t count) {
    HalfVector halves = {0};
    if (__builtin_constant_p(count) && count == F32_LANES) {
        memcpy(&halves, from, sizeof halves);
        return halves;
    }
#if VECTOR_BYTES == 64
    return (HalfVector)_mm256_maskz_loadu_epi16((__mmask16)_bzhi_u32(~0U, (unsigned)count), from);
#elif VECTOR_BYTES == 32
    // AVX2 masks only whole pairs, so the last element is fetched apart.
    __m128i pairs = _mm_cmpgt_epi32(_mm_set1_epi32((int)count >> 1), _mm_setr_epi32(0, 1, 2, 3));
    halves = (HalfVector)_mm_maskload_epi32((const void *)from, pairs);
    uint16_t last;
    memcpy(&last, from + 2 * (count - 1), sizeof last);
    HalfVector is_last = (HalfVector)((HalfVector){1, 2, 3, 4, 5, 6, 7, 8} == (uint16_t)count);
    return halves | (is_last & last);
#else
    for (int i = 0; i < F32_LANES; i++)
        if (i < count)
            halves[i] = ((const uint16_t *)(const void *)from)[i];
    return halves;
#endif
}

// Each element in the low half of a lane. GCC 12 would make the generic conversion in two halves.
ALWAYS_INLINE VecU32 spread_halves(HalfVector halves) {
#if VECTOR_BYTES == 64
    return (VecU32)_mm512_cvtepu16_epi32((__m256i)halves);
#elif VECTOR_BYTES == 32
    return (VecU32)_mm256_cvtepu16_epi32((__m128i)halves);
#else
    return __builtin_convertvector(halves, VecU32);
#endif
}

ALWAYS_INLINE VecF32 load_bf16(const char *from, int64_t count) {
    HalfVector halves = load_halves(from, count);
#if VECTOR_BYTES == 32
    // Loading into both halves of a vector is free, and then one shuffle of bytes does it all.
    const VecU32 places = {0x0100ffff, 0x0302ffff, 0x0504ffff, 0x0706ffff,
                           0x0908ffff, 0x0b0affff, 0x0d0cffff, 0x0f0effff};
    return (VecF32)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256((__m128i)halves), (__m256i)places);
#else
    return (VecF32)(spread_halves(halves) << 16);
#endif
}

ALWAYS_INLINE VecF32 load_f16(const char *from, int64_t count) {
    HalfVector halves = load_halves(from, count);
#if VECTOR_BYTES == 64
    return _mm512_cvtph_ps((__m256i)halves);
#elif VECTOR_BYTES == 32
    return _mm256_cvtph_ps((__m128i)halves);
#elif defined(__aarch64__)
    return (VecF32)vcvt_f32_f16(vreinterpret_f16_u16((uint16x4_t)halves));
#else
    // As ts_f16_to_f32.
    VecU32 bits = spread_halves(halves);
    VecF32 magnitude = (VecF32)((bits & 0x7fff) << 13) * 0x1p112F;
    VecU32 is_special = (VecU32)((bits & 0x7c00) == 0x7c00);
    return (VecF32)((VecU32)magnitude | (is_special & 0x7f800000) | (bits & 0x8000) << 16);
#endif
}

// Stores a whole vector.
ALWAYS_INLINE void store_f16(uint16_t *to, VecF32 x) {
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

#endif
