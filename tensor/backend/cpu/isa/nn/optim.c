#include "tensor/backend/cpu/kernels/optim.h"

#include <float.h>

#include "tensor/backend/cpu/isa/loops.h"

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/nn/optim.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/nn/optim.inc"
#undef REAL_BITS

const OptimKernels ISA_FAMILY(optim) = {{
    {f32_sgd, f32_momentum, f32_adagrad, f32_adam},
    {f64_sgd, f64_momentum, f64_adagrad, f64_adam},
}};
