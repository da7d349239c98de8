// Division of integers, rounded down. A divisor of 0 gives 0 for both the quotient and the remainder.
//
// No vector unit divides integers, but all divide floats. A quotient of whole numbers that is not whole is further from
// the next whole number than rounding can take it, as long as the float holds them exactly.
#ifndef TENSOR_BACKEND_CPU_ISA_ELEMENTWISE_DIVISION_H
#define TENSOR_BACKEND_CPU_ISA_ELEMENTWISE_DIVISION_H

#include "tensor/backend/cpu/isa/vector_math.h"

// Defines `name`, which gives the quotient or the remainder, from an expression for the quotient of x and `divisor`,
// rounded towards 0. Dividing the least integer by -1 traps, so that divisor is kept from the processor. The function
// has no branch that the compiler cannot turn into a select.
#define SIGNED_DIVISION(name, Signed, Unsigned, truncated)                               \
    ALWAYS_INLINE Signed name(Signed x, Signed y, bool remainder) {                      \
        bool is_special = (Unsigned)y + 1 <= 1;                                          \
        Signed divisor = is_special ? 1 : y;                                             \
        Signed quotient = (Signed)(truncated);                                           \
        Signed rest = x - quotient * divisor;                                            \
        Signed wrong_sign = -(Signed)((rest != 0) & ((rest ^ y) < 0));                   \
        if (remainder)                                                                   \
            return rest + (y & wrong_sign);                                              \
        return is_special ? (Signed)((Unsigned)x * (Unsigned)y) : quotient + wrong_sign; \
    }

#define UNSIGNED_DIVISION(name, Unsigned, truncated)                      \
    ALWAYS_INLINE Unsigned name(Unsigned x, Unsigned y, bool remainder) { \
        Unsigned divisor = y == 0 ? 1 : y;                                \
        Unsigned quotient = (Unsigned)(truncated);                        \
        if (remainder)                                                    \
            return x - quotient * divisor;                                \
        return y == 0 ? 0 : quotient;                                     \
    }

// The first is for all the types of up to 16 bits.
SIGNED_DIVISION(divide_short, int32_t, uint32_t, (float)x / (float)divisor)
SIGNED_DIVISION(divide_i32, int32_t, uint32_t, (double)x / divisor)
UNSIGNED_DIVISION(divide_u32, uint32_t, (double)x / divisor)
SIGNED_DIVISION(divide_i64, int64_t, uint64_t, x / divisor)
UNSIGNED_DIVISION(divide_u64, uint64_t, x / divisor)

// A whole number of less than 2^51 in magnitude is the low bits of its sum with this.
#define INTEGER_CARRIER 0x1.8p52

ALWAYS_INLINE VecF64 small_to_f64(VecU64 x) {
    return (VecF64)(x + (VecU64)f64_splat(INTEGER_CARRIER)) - INTEGER_CARRIER;
}

// Divides a vector of 64-bit integers, unless one of them is too large for the way through doubles.
ALWAYS_INLINE bool divide_small(uint64_t *out, const uint64_t *a, const uint64_t *b, bool is_signed, bool remainder) {
    VecU64 x = (VecU64)f64_load((const double *)a);
    VecU64 y = (VecU64)f64_load((const double *)b);
    uint64_t offset = is_signed ? (uint64_t)1 << 50 : 0;
    if (f64_any(((x + offset) | (y + offset)) >> 51 != 0))
        return false;
    VecF64 dividend = small_to_f64(x);
    VecF64 divisor = small_to_f64(y);
    VecF64 result = f64_floor(dividend / divisor);
    if (remainder)
        result = f64_fma(-result, divisor, dividend);
    VecU64 integers = (VecU64)(result + INTEGER_CARRIER) - (VecU64)f64_splat(INTEGER_CARRIER);
    f64_store((double *)out, f64_keep((VecI64)(divisor != 0), (VecF64)integers));
    return true;
}

ALWAYS_INLINE void divide_wide(uint64_t *out, const uint64_t *a, const uint64_t *b, int64_t n, bool is_signed,
                               bool remainder) {
    for (int64_t first = 0; first < n; first += F64_LANES) {
        if (first + F64_LANES <= n && divide_small(out + first, a + first, b + first, is_signed, remainder))
            continue;
        for (int64_t i = first; i < n && i < first + F64_LANES; i++) {
            if (is_signed)
                out[i] = (uint64_t)divide_i64((int64_t)a[i], (int64_t)b[i], remainder);
            else
                out[i] = divide_u64(a[i], b[i], remainder);
        }
    }
}

#endif
