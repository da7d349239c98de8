// The attributes of the primitives that make, convert and join tensors.
#ifndef TENSOR_BACKEND_PRIMITIVES_SHAPE_H
#define TENSOR_BACKEND_PRIMITIVES_SHAPE_H

#include <math.h>

#include "tensor/core/tensor.h"

typedef struct {
    int dtype, weak;
} CastAttrs;

typedef struct {
    char message[256];
} GuardAttrs;

typedef struct {
    int axis;
    int stacks; // whether the axis is a new one
} ConcatAttrs;

// Element i is start + i * delta.
typedef struct {
    TensorType result;
    uint64_t start, delta; // for i64; unsigned, since a product on the way may wrap although every element fits
    double float_start, float_delta;
} RangeAttrs;

// For floats. Between ends of opposite signs, the product may overflow although the element fits.
static inline double ts_range_element(double start, double delta, int64_t i) {
    double offset = (double)i * delta;
    if (isinf(offset))
        return 2 * (start / 2 + (double)i * (delta / 2));
    return start + offset;
}

#endif
