// Between the public types and the library's own. A tsl_tensor is a Tensor under another name.
#ifndef TENSOR_API_CONVERT_H
#define TENSOR_API_CONVERT_H

#include "tensor/api/tsl.h"
#include "tensor/core/tensor.h"

static inline Tensor *inner(const tsl_tensor *x) {
    return (Tensor *)x;
}

static inline tsl_tensor *outer(Tensor *x) {
    return (tsl_tensor *)x;
}

bool ts_api_dtype(tsl_dtype dtype, DType *result);

// Checks the rank, but not the lengths.
bool ts_api_shape(int rank, const int64_t *lengths, Shape *result);

// Fails if one of the caller's arrays is NULL although it should hold `count` items.
bool ts_api_array(const void *array, int64_t count, const char *name);

#endif
