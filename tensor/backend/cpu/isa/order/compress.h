// Moving chosen lanes of a vector together.
#ifndef TENSOR_BACKEND_CPU_ISA_ORDER_COMPRESS_H
#define TENSOR_BACKEND_CPU_ISA_ORDER_COMPRESS_H

#include "tensor/backend/cpu/isa/vector.h"

#if VECTOR_BYTES > 16

// For each mask of eight lanes, the numbers of the lanes whose bit is clear and then of those whose bit is set, in four
// bits each. The compiler works the table out.
#define SET_BELOW(mask, lane) __builtin_popcount((mask) & ((1 << (lane)) - 1))
#define PLACE(mask, lane) ((mask) >> (lane)&1 ? 8 - __builtin_popcount((mask) >> (lane)) : (lane)-SET_BELOW(mask, lane))
#define DIGIT(mask, lane) ((uint32_t)(lane) << 4 * PLACE(mask, lane))
#define ORDER(m) (DIGIT(m, 1) | DIGIT(m, 2) | DIGIT(m, 3) | DIGIT(m, 4) | DIGIT(m, 5) | DIGIT(m, 6) | DIGIT(m, 7))
#define ORDERS_4(m) ORDER(m), ORDER((m) + 1), ORDER((m) + 2), ORDER((m) + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4((m) + 4), ORDERS_4((m) + 8), ORDERS_4((m) + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16((m) + 16), ORDERS_16((m) + 32), ORDERS_16((m) + 48)
static const uint32_t lane_orders[256] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};
#undef SET_BELOW
#undef PLACE
#undef DIGIT
#undef ORDER
#undef ORDERS_4
#undef ORDERS_16
#undef ORDERS_64

// Of eight lanes, moves those whose bit is set to the back, and keeps the order within both groups. A permutation reads
// only the low three bits of each number, so the higher digits need not be cleared.
ALWAYS_INLINE VecI32 send_back(VecI32 v, uint64_t mask) {
#if VECTOR_BYTES == 64
    VecU64 order = (VecU64)_mm512_set1_epi32((int)lane_orders[mask]) >> (VecU64)(4 * f64_lane_numbers());
    return (VecI32)_mm512_permutexvar_epi64((__m512i)order, (__m512i)v);
#else
    VecU32 order = (VecU32)_mm256_set1_epi32((int)lane_orders[mask]) >> (VecU32)(4 * f32_lane_numbers());
    return (VecI32)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)order);
#endif
}

#endif

#endif
