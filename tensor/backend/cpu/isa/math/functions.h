// The functions of vectors that only the element-wise loops use. vector_math.h says how they are written.
#ifndef TENSOR_BACKEND_CPU_ISA_MATH_FUNCTIONS_H
#define TENSOR_BACKEND_CPU_ISA_MATH_FUNCTIONS_H

#include "tensor/backend/cpu/isa/vector_math.h"
#include "tensor/backend/cpu/kernels/erf_points.h"
#include "tensor/backend/cpu/kernels/special.h"

// What rounding takes from pi.
#define PI_LOW BY_WIDTH(-8.742278e-08F, 1.2246467991473532e-16)

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/math/activation.inc"
#include "tensor/backend/cpu/isa/math/hyperbolic.inc"
#include "tensor/backend/cpu/isa/math/normal.inc"
#include "tensor/backend/cpu/isa/math/power.inc"
#include "tensor/backend/cpu/isa/math/trigonometric.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/math/activation.inc"
#include "tensor/backend/cpu/isa/math/hyperbolic.inc"
#include "tensor/backend/cpu/isa/math/normal.inc"
#include "tensor/backend/cpu/isa/math/power.inc"
#include "tensor/backend/cpu/isa/math/trigonometric.inc"

// This builds on the others, and is for f64 alone.
#include "tensor/backend/cpu/isa/math/gamma.inc"
#undef REAL_BITS

#endif
