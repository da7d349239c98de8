// Conversions of the two 16-bit float formats. They round to nearest, ties to even.
#ifndef TENSOR_CORE_HALF_H
#define TENSOR_CORE_HALF_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t ts_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ts_f32_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float ts_bf16_to_f32(uint16_t half) {
    return ts_f32_from_bits((uint32_t)half << 16);
}

// Rounding could turn a NaN into an infinity, so that is truncated and made quiet. For any other number, a tie carries
// into the upper half only if that is odd. The conditional expression becomes a select in a vectorised loop.
static inline uint16_t ts_f32_to_bf16(float value) {
    uint32_t bits = ts_f32_bits(value);
    return (uint16_t)(isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float ts_f16_to_f32(uint16_t half) {
    uint32_t magnitude = (uint32_t)(half & 0x7fff) << 13;
    uint32_t bits;
    if ((half & 0x7c00) == 0x7c00) // an infinity or a NaN
        bits = magnitude | 0x7f800000;
    else // Moved into an f32's fields, the magnitude is too small by the difference of the exponent biases.
        bits = ts_f32_bits(ts_f32_from_bits(magnitude) * 0x1p112F);
    return ts_f32_from_bits(bits | (uint32_t)(half & 0x8000) << 16);
}

static inline uint16_t ts_f32_to_f16(float value) {
    uint32_t bits = ts_f32_bits(value);
    uint32_t magnitude = bits & 0x7fffffff;
    uint32_t half;
    if (magnitude >= ts_f32_bits(65520.0F)) // It is a NaN, or rounds to infinity.
        half = isnan(value) ? 0x7e00 : 0x7c00;
    else if (magnitude < ts_f32_bits(0x1p-14F)) // Next to 0.5, the last place of an f32 is that of a subnormal f16.
        half = ts_f32_bits(fabsf(value) + 0.5F) - ts_f32_bits(0.5F);
    else // The exponent's bias changes from 127 to 15, and 13 bits are rounded off.
        half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    return (uint16_t)(half | (bits >> 16 & 0x8000));
}

// Narrows a double, rounding an inexact result to odd, so that rounding it again to 16 bits is as rounding once.
static inline float ts_f64_to_f32_odd(double value) {
    float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    bool rounded_outwards = fabs((double)nearest) > fabs(value);
    uint32_t truncated = ts_f32_bits(nearest) - rounded_outwards;
    return ts_f32_from_bits(truncated | 1);
}

#endif
