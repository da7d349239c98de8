// What the program that is running decides about precision. The session that ran last answers, as it does for the
// profile. Without one, as in the C library, the default float is f32.
#ifndef TENSOR_CORE_PRECISION_H
#define TENSOR_CORE_PRECISION_H

#include "tensor/core/tensor.h"

// A number from text, and what it became in a narrower dtype.
typedef struct {
    DType from, to;
    union {
        int64_t integer;
        double real;
    } before; // by `from`
    double after;
} LostDigits;

typedef struct PrecisionHost {
    DType (*default_float)(struct PrecisionHost *host);
    // Whether so many numbers from text, which the running code narrows, are worth examining for lost digits.
    bool (*wants_examined)(struct PrecisionHost *host, int64_t count);
    void (*warn)(struct PrecisionHost *host, const LostDigits *loss);
} PrecisionHost;

// It may be NULL.
extern PrecisionHost *ts_precision_host;

// The float that is made where nothing else chooses one: f32, or f64 in a file that says `default f64`.
DType ts_default_float(void);

// The dtype that a type gets when it is made strong. Weak floats and complex numbers take the default precision.
DType ts_strengthened_dtype(ElementType type);

#endif
