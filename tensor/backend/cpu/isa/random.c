// Random bits and numbers. Random123 computes one Philox block at a time, which serves for a few; longer runs compute a
// block in each lane of a vector, which is several times faster.
#include "tensor/backend/cpu/kernels/random.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/isa/isa.h"
#include "tensor/core/shape.h"

static void philox_blocks(uint32_t *out, const Philox *start, int64_t first, int64_t end) {
    philox4x32_key_t key = {{(uint32_t)start->key, (uint32_t)(start->key >> 32)}};
    for (int64_t i = first; i < end; i++) {
        uint64_t block = start->block + (uint64_t)i;
        philox4x32_ctr_t counter = {
            {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)start->sequence, (uint32_t)(start->sequence >> 32)}};
        memcpy(out + i * PHILOX_BLOCK_WORDS, philox4x32(counter, key).v, sizeof counter.v);
    }
}

#ifdef __AVX2__
#include <immintrin.h>

// A word lives in the low half of a 64-bit lane, where the multiplier reads it; the high half is ignored.
#ifdef __AVX512F__
typedef uint64_t PhiloxLanes __attribute__((vector_size(64)));
static const PhiloxLanes lane_numbers = {0, 4, 1, 5, 2, 6, 3, 7};
#define INTRINSIC(name, a, b) (PhiloxLanes) _mm512_##name((__m512i)(a), (__m512i)(b))
#else
typedef uint64_t PhiloxLanes __attribute__((vector_size(32)));
static const PhiloxLanes lane_numbers = {0, 2, 1, 3};
#define INTRINSIC(name, a, b) (PhiloxLanes) _mm256_##name((__m256i)(a), (__m256i)(b))
#endif

enum { LANES = sizeof(PhiloxLanes) / sizeof(uint64_t), ROUNDS = 10 };

// The lanes are numbered so that interleaving them at the end puts the blocks in order.
static inline void philox_lanes(uint32_t *out, const Philox *start, uint64_t block) {
    const PhiloxLanes zero = {0};
    PhiloxLanes a = lane_numbers + block;
    PhiloxLanes b = a >> 32;
    PhiloxLanes c = zero + start->sequence;
    PhiloxLanes d = c >> 32;
    PhiloxLanes key0 = zero + start->key;
    PhiloxLanes key1 = key0 >> 32;
#pragma GCC unroll 10
    for (int round = 0; round < ROUNDS; round++) {
        PhiloxLanes left = INTRINSIC(mul_epu32, a, zero + PHILOX_M4x32_0);
        PhiloxLanes right = INTRINSIC(mul_epu32, c, zero + PHILOX_M4x32_1);
        a = right >> 32 ^ b ^ key0;
        b = right;
        c = left >> 32 ^ d ^ key1;
        d = left;
        key0 += PHILOX_W32_0;
        key1 += PHILOX_W32_1;
    }
    PhiloxLanes front = (a & UINT32_MAX) | b << 32;
    PhiloxLanes back = (c & UINT32_MAX) | d << 32;
    PhiloxLanes early = INTRINSIC(unpacklo_epi64, front, back);
    PhiloxLanes late = INTRINSIC(unpackhi_epi64, front, back);
    memcpy(out, &early, sizeof early);
    memcpy((char *)out + sizeof early, &late, sizeof late);
}
#endif

static void philox(uint32_t *out, const Philox *start, int64_t blocks) {
    const Philox place = *start;
    int64_t done = 0;
#ifdef __AVX2__
    for (; done + LANES <= blocks; done += LANES)
        philox_lanes(out + done * PHILOX_BLOCK_WORDS, &place, place.block + (uint64_t)done);
#endif
    philox_blocks(out, &place, done, blocks);
}

static void floats(float *restrict out, const uint32_t *restrict words, int64_t n, int bits, float scale,
                   float offset) {
    float step = scale / (float)(1U << bits);
    for (int64_t i = 0; i < n; i++)
        out[i] = (float)(int32_t)(words[i] >> (32 - bits)) * step + offset;
}

static void doubles(double *restrict out, const uint32_t *restrict words, int64_t n, double scale, double offset) {
    const uint64_t bits_of_one = 0x3ff0000000000000;
    for (int64_t i = 0; i < n; i++) {
        uint64_t bits;
        double one_to_two;
        memcpy(&bits, words + 2 * i, sizeof bits);
        bits = bits >> 12 | bits_of_one;
        memcpy(&one_to_two, &bits, sizeof bits);
        out[i] = (one_to_two - 1) * scale + offset;
    }
}

static int count_outlying(const float *numbers, int n, float reach) {
    int count = 0;
    for (int i = 0; i < n; i++)
        count += fabsf(numbers[i] - 0.5F) > reach;
    return count;
}

static void flags(uint8_t *restrict out, const uint32_t *restrict words, int64_t n, uint32_t threshold) {
    for (int64_t i = 0; i < n; i++)
        out[i] = words[i] >= threshold;
}

#define Real double
#define TYPED(name) name##_f64
#include "tensor/backend/cpu/isa/choice.inc"

#define Real float
#define TYPED(name) name##_f32
#include "tensor/backend/cpu/isa/choice.inc"

const RandomKernels ISA_FAMILY(random) = {
    .philox = philox,
    .floats = floats,
    .doubles = doubles,
    .count_outlying = count_outlying,
    .flags = flags,
    .choose = {choose_f32, choose_f64},
};
