// Kernels of layer_norm and rms_norm, along each row of a contiguous [rows, length] block.
#ifndef TENSOR_BACKEND_CPU_KERNELS_NORMALIZE_H
#define TENSOR_BACKEND_CPU_KERNELS_NORMALIZE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t length;
    bool centred; // whether the mean is taken away first
    double eps;
    const void *gain, *bias; // `length` elements each, or NULL
} RowNorm;

// `out` overlaps no input.
typedef struct {
    void (*forward)(void *out, const void *x, int64_t rows, const RowNorm *norm);
    // The gradient for x, given that for the result.
    void (*backward)(void *out, const void *x, const void *dy, int64_t rows, const RowNorm *norm);
} NormalizeLoops;

typedef struct NormalizeKernels {
    NormalizeLoops of[2]; // f32, then f64
} NormalizeKernels;

#endif
