// The order of elements, one at a time. sort.h has the kernels that sort many.
#ifndef TENSOR_BACKEND_CPU_KERNELS_ORDER_H
#define TENSOR_BACKEND_CPU_KERNELS_ORDER_H

#include "tensor/core/dtype.h"
#include "tensor/core/half.h"
#include "tensor/core/text/string.h"

#define TS_SIGN_BIT (UINT64_C(1) << 63)

// The bits of a float order as it does once all of a negative one's are flipped, and the sign bit of any other.
static inline uint64_t ts_f64_key(double value) {
    uint64_t bits;
    value += 0.0; // This turns -0 into 0.
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return UINT64_MAX;
    uint64_t flipped = -(bits >> 63) | TS_SIGN_BIT;
    return bits ^ flipped;
}

static inline uint64_t ts_f32_key(float value) {
    uint32_t bits = ts_f32_bits(value + 0.0F);
    if (isnan(value))
        return UINT32_MAX;
    uint32_t flipped = -(bits >> 31) | 1U << 31;
    return bits ^ flipped;
}

// An unsigned number that orders element i as the dtype does. For a complex number, it is that of the real part.
static inline __attribute__((always_inline)) uint64_t ts_order_key(DType dtype, const void *x, int64_t i) {
    switch (dtype) {
    case TS_I8: return (uint64_t)((const int8_t *)x)[i] ^ TS_SIGN_BIT;
    case TS_I16: return (uint64_t)((const int16_t *)x)[i] ^ TS_SIGN_BIT;
    case TS_I32: return (uint64_t)((const int32_t *)x)[i] ^ TS_SIGN_BIT;
    case TS_I64: return (uint64_t)((const int64_t *)x)[i] ^ TS_SIGN_BIT;
    case TS_U16: return ((const uint16_t *)x)[i];
    case TS_U32: return ((const uint32_t *)x)[i];
    case TS_U64: return ((const uint64_t *)x)[i];
    case TS_F16: return ts_f32_key(ts_f16_to_f32(((const uint16_t *)x)[i]));
    case TS_BF16: return ts_f32_key(ts_bf16_to_f32(((const uint16_t *)x)[i]));
    case TS_F32: return ts_f32_key(((const float *)x)[i]);
    case TS_F64: return ts_f64_key(((const double *)x)[i]);
    case TS_C64: return ts_f32_key(((const float *)x)[2 * i]);
    case TS_C128: return ts_f64_key(((const double *)x)[2 * i]);
    default: return ((const uint8_t *)x)[i];
    }
}

// Whether elements with equal keys are equal.
static inline bool ts_key_is_whole(DType dtype) {
    return dtype != TS_STR && !ts_is_complex(dtype);
}

// Negative, zero or positive as a[i] comes before b[j], equals it or comes after it.
int ts_order_compare(DType dtype, const void *a, int64_t i, const void *b, int64_t j);

#endif
