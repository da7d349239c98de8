#include "tensor/backend/cpu/kernels/normalize.h"

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/isa/loops.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/core/shape.h"

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/nn/normalize.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/nn/normalize.inc"
#undef REAL_BITS

const NormalizeKernels ISA_FAMILY(normalize) = {{{f32_forward, f32_backward}, {f64_forward, f64_backward}}};
