// Vectors as wide as the instruction set's registers, and what the compiler's operators cannot say about them.
//
// The operators + - * / & | ^ << >> and v[lane] work on these types, also with a scalar on one side. A comparison gives
// an integer vector whose lanes are all ones where it holds, and a cast between vector types keeps the bits.
// vector.inc has the functions, as f32_name and f64_name.
#ifndef TENSOR_BACKEND_CPU_ISA_VECTOR_H
#define TENSOR_BACKEND_CPU_ISA_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "tensor/backend/cpu/isa/isa.h"

// X86(name) is the intrinsic of that name for this width.
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32
#define X86(name) ISA_PASTE(_mm512, name)
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16
#define X86(name) ISA_PASTE(_mm256, name)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define VECTOR_REGISTERS 16
#define X86(name) ISA_PASTE(_mm, name)
#else
#define VECTOR_BYTES 16
#define VECTOR_REGISTERS 32
#endif

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#if VECTOR_BYTES > 16 || defined(__aarch64__)
#define VECTOR_HAS_FMA true
#else
#define VECTOR_HAS_FMA false
#endif

typedef float VecF32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double VecF64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t VecI32 __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t VecI64 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t VecU32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t VecU64 __attribute__((vector_size(VECTOR_BYTES)));

enum { F32_LANES = VECTOR_BYTES / 4, F64_LANES = VECTOR_BYTES / 8 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Picks lanes from two vectors of one type by constant numbers, which count on from `a` into `b`. `Lanes` is the
// integer vector type with lanes of the same width. GCC has had __builtin_shufflevector only since version 12, and
// Clang has no __builtin_shuffle.
#ifdef __clang__
#define SHUFFLE(Lanes, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(Lanes, a, b, ...) __builtin_shuffle(a, b, (Lanes){__VA_ARGS__})
#endif

// For short rows that follow one another. Zen 5 does not fetch ahead of masked loads by itself, and runs ten times
// slower without this.
ALWAYS_INLINE void fetch_past(const void *address) {
    __builtin_prefetch((const void *)((uintptr_t)address + 2048));
}

// Put before a plain loop whose iterations are independent, so that it is vectorised without checks for overlap.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// A template for both float types is included twice, with REAL_BITS defined as 32 and as 64, and uses these names.
#define REAL_PASTE_(a, b, c) a##b##c
#define REAL_PASTE(a, b, c) REAL_PASTE_(a, b, c)
#define BY_WIDTH(narrow, wide) REAL_PASTE(BY_WIDTH_, REAL_BITS, )(narrow, wide)
#define BY_WIDTH_32(narrow, wide) narrow
#define BY_WIDTH_64(narrow, wide) wide
#define Real BY_WIDTH(float, double)
#define Vec BY_WIDTH(VecF32, VecF64)
#define Mask BY_WIDTH(VecI32, VecI64)
#define LANES BY_WIDTH(F32_LANES, F64_LANES)
#define V(name) REAL_PASTE(f, REAL_BITS, _##name) // V(load) is f32_load or f64_load

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/vector.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/vector.inc"
#undef REAL_BITS

// The low (0) or the high (1) half of the lanes, as doubles.
ALWAYS_INLINE VecF64 f32_widen(VecF32 v, int half) {
#if VECTOR_BYTES == 64
    return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps(v, 1) : _mm512_castps512_ps256(v));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v));
#else
    return (VecF64){v[2 * half], v[2 * half + 1]};
#endif
}

// Doubles with the same total as the lanes of v, for adding a partial sum to an accurate one.
ALWAYS_INLINE VecF64 f32_partial(VecF32 v) {
    return f32_widen(v, 0) + f32_widen(v, 1);
}

ALWAYS_INLINE VecF64 f64_partial(VecF64 v) {
    return v;
}

// Adds the first `count` lanes to as many doubles.
ALWAYS_INLINE void f64_accumulate(double *totals, VecF64 v, int64_t count) {
    f64_store_first(totals, f64_load_first(totals, count) + v, count);
}

ALWAYS_INLINE void f32_accumulate(double *totals, VecF32 v, int64_t count) {
    f64_accumulate(totals, f32_widen(v, 0), count < F64_LANES ? count : F64_LANES);
    if (count > F64_LANES)
        f64_accumulate(totals + F64_LANES, f32_widen(v, 1), count - F64_LANES);
}

#endif
