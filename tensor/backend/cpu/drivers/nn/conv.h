// Computes a convolution or one of its two gradients on all threads, as matrix products with patches of the images.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_CONV_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_CONV_H

#include "tensor/backend/cpu/kernels/window.h"
#include "tensor/core/dtype.h"

// The sum of `output * conv(input, kernel)` is linear in each of the three. Its gradient with respect to the output is
// the convolution, and the other two gradients are what the backward pass needs.
typedef enum { CONV_INPUT, CONV_KERNEL, CONV_OUTPUT, CONV_ROLES } ConvRole;

typedef struct {
    Window window;
    int64_t images, groups;
    int64_t channels, filters; // in each group
} ConvGeometry;

// Computes one of three contiguous f32 or f64 arrays from the other two. None of them is empty.
bool ts_convolve(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]);

#endif
