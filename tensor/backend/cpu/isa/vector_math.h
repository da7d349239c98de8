// Exponentials and logarithms of vectors, right on NaN, infinities and subnormals. math/functions.h has the others.
//
// A function is inlined for its *ordinary* arguments, and leaves the rare others to SLEEF or to scalar code. Which way
// a lane takes depends only on its own argument, so a result does not depend on its neighbours.
#ifndef TENSOR_BACKEND_CPU_ISA_VECTOR_MATH_H
#define TENSOR_BACKEND_CPU_ISA_VECTOR_MATH_H

#include <float.h>
#include <math.h>

#include "tensor/backend/cpu/isa/math/coefficients.h"
#include "tensor/backend/cpu/isa/vector.h"
#include "tensor/backend/cpu/kernels/approximations.h"

// SLEEF's header qualifies its return types, which draws warnings.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-qualifiers"
#include <sleef.h>
#pragma GCC diagnostic pop

// SLEEF(sin) is the sine that is within 1 ULP, for this type and width: Sleef_sinf8_u10 for f32 on AVX2.
#if VECTOR_BYTES == 64
#define SLEEF_LANES BY_WIDTH(f16, d8)
#elif VECTOR_BYTES == 32
#define SLEEF_LANES BY_WIDTH(f8, d4)
#else
#define SLEEF_LANES BY_WIDTH(f4, d2)
#endif
#define SLEEF(name) (Vec) REAL_PASTE(Sleef_##name, SLEEF_LANES, _u10)

// For what computes rare lanes. Keeping it out of a loop leaves the registers to the ordinary ones.
#define RARE static __attribute__((noinline, unused))

// `y` in the lanes that are ordinary, and `otherwise` in the rest. That is evaluated only if there are any. The inlined
// forms rely on fused multiply-adds, so on a processor without them no lane is ordinary.
#define WHERE_ORDINARY(ordinary, y, otherwise)                        \
    (!VECTOR_HAS_FMA                                    ? (otherwise) \
     : __builtin_expect(V(all)((Mask)(ordinary)), true) ? (y)         \
                                                        : V(select)(ordinary, y, otherwise))

// The polynomial whose coefficients for this type are F32_NAME or F64_NAME.
#define COEFFICIENTS(NAME) ((const Real[]){REAL_PASTE(F, REAL_BITS, _##NAME)})
#define POLYNOMIAL(x, NAME) V(polynomial)(x, COEFFICIENTS(NAME), sizeof COEFFICIENTS(NAME) / sizeof(Real))

// The fields of a Real, and its range.
#define Bits BY_WIDTH(VecU32, VecU64)
#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
#define LEAST_NORMAL BY_WIDTH(FLT_MIN, DBL_MIN)
#define GREATEST_FINITE BY_WIDTH(FLT_MAX, DBL_MAX)

// From this magnitude up every number is whole, so adding it rounds.
#define WHOLE BY_WIDTH(0x1p23F, 0x1p52)

// Adding this rounds a small number to a whole one, n, and leaves the exponent field of 2^n in the low bits.
#define ROUNDER BY_WIDTH(F32_ROUNDER, (0x1.8p52 + 1023))

// log(2) in two parts, the first so short that its product with any exponent is exact.
#define LN2_HEAD BY_WIDTH(LN2_HIGH, 0x1.62e42fefa2p-1)
#define LN2_TAIL BY_WIDTH(LN2_LOW, 7.371002565167799e-13)

// What rounding takes from log(2) itself.
#define LN2_LOST BY_WIDTH(-1.9046542e-09F, 2.3190468138462996e-17)

// A number with twice the digits, as the sum of two. It is *tidy* if `low` is within a few last places of `high`.
typedef struct {
    VecF32 high, low;
} TwofoldF32;
typedef struct {
    VecF64 high, low;
} TwofoldF64;
#define Twofold BY_WIDTH(TwofoldF32, TwofoldF64)

#define REAL_BITS 32
#include "tensor/backend/cpu/isa/math/arithmetic.inc"
#include "tensor/backend/cpu/isa/math/exponential.inc"
#include "tensor/backend/cpu/isa/math/logarithm.inc"
#undef REAL_BITS
#define REAL_BITS 64
#include "tensor/backend/cpu/isa/math/arithmetic.inc"
#include "tensor/backend/cpu/isa/math/exponential.inc"
#include "tensor/backend/cpu/isa/math/logarithm.inc"
#undef REAL_BITS

#endif
