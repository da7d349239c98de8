// Convolutions that need no patches: see conv_bands.h.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_NN_DIRECT_CONV_H
#define TENSOR_BACKEND_CPU_DRIVERS_NN_DIRECT_CONV_H

#include "tensor/backend/primitives/nn.h"

// Whether this way can compute that array, and is the quicker.
bool ts_suits_direct_conv(DType dtype, const ConvGeometry *geometry, ConvRole unknown);

// Computes one of three contiguous f32 or f64 arrays from the other two. None of them is empty. The input
// needs strides of 1. An element of the input that is not finite may spoil weights of the kernel that never see it.
bool ts_direct_conv(DType dtype, const ConvGeometry *geometry, ConvRole unknown, char *const data[CONV_ROLES]);

#endif
