// The optimisers' steps, each as one loop that updates a run of parameters and their state in place.
#ifndef TENSOR_BACKEND_CPU_KERNELS_OPTIM_H
#define TENSOR_BACKEND_CPU_KERNELS_OPTIM_H

#include "tensor/backend/primitives/nn.h"

// `state` is the parameters and then the method's averages. Momentum is `b1`. SGD adds weight decay to the gradient,
// and Adam applies it to the parameters.
typedef void (*OptimLoop)(void *const *state, const void *gradient, int64_t n, const OptimFactors *factors);

typedef struct OptimKernels {
    OptimLoop step[2][OPTIM_METHOD_COUNT]; // f32, then f64
} OptimKernels;

#endif
