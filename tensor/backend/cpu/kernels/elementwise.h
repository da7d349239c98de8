// Element-wise kernels. Each works on one contiguous run; the block interpreter turns strides and broadcasting into
// runs.
#ifndef TENSOR_BACKEND_CPU_KERNELS_ELEMENTWISE_H
#define TENSOR_BACKEND_CPU_KERNELS_ELEMENTWISE_H

#include "tensor/compile/ir/opcodes.h"

// Computes n elements. Operands that the loop does not have are ignored. `out` may be the same as an operand whose
// elements are of its size. An element's result does not depend on its position in the run.
typedef void (*Loop)(void *out, const void *a, const void *b, const void *c, int64_t n);

// What a paired loop does with t, the result of its first operation, and its third operand.
typedef enum { THEN_ADD, THEN_SUB, THEN_MUL, THEN_SUB_FROM, THEN_SQUARE, THEN_COUNT } PairEnding;

typedef struct ElementwiseKernels {
    // By the dtype of the last operand and the IrOpcode; NULL where it has no meaning. f16 and bf16 are computed
    // through f32, and have loops that take in the casts only for simple arithmetic.
    const Loop *loop[TS_DTYPE_COUNT];

    // For f32 and f64: a + b, a - b or a * b, and then a second operation. Each is rounded, as in loops of their own.
    Loop paired[2][IR_MUL - IR_ADD + 1][THEN_COUNT];

    // For f32 and f64: a + b, a - b, a * b and a / b, where b points to a single number. Then the same with b first.
    Loop with_number[2][2][IR_DIV - IR_ADD + 1];
} ElementwiseKernels;

// The loop for second(first(a, b), c), or if `side` is 1 for second(c, first(a, b)). It is NULL if there is none.
static inline Loop ts_paired_loop(const ElementwiseKernels *kernels, DType dtype, IrOpcode first, IrOpcode second,
                                  int side) {
    if ((dtype != TS_F32 && dtype != TS_F64) || first < IR_ADD || first > IR_MUL)
        return NULL;
    const Loop *endings = kernels->paired[dtype == TS_F64][first - IR_ADD];
    switch (second) {
    case IR_ADD: return endings[THEN_ADD];
    case IR_SUB: return endings[side == 1 ? THEN_SUB_FROM : THEN_SUB];
    case IR_MUL: return endings[THEN_MUL];
    case IR_SQUARE: return endings[THEN_SQUARE];
    default: return NULL;
    }
}

typedef struct CastKernels {
    // [from][to], for every pair of numeric dtypes. Float to integer truncates and saturates, and NaN gives 0.
    // Complex to real drops the imaginary part.
    Loop cast[TS_DTYPE_COUNT][TS_DTYPE_COUNT];

    // Copies `rows` runs of `length` elements of 1, 2, 4, 8 or 16 bytes into contiguous memory. Strides are in
    // elements, and may be zero or negative.
    void (*gather)(void *out, const void *from, int bytes, int64_t rows, int64_t row_stride, int64_t length,
                   int64_t stride);
} CastKernels;

#endif
