// Element-wise kernels. Each works on one contiguous run; graph/fused.c turns strides and broadcasting into runs.
#ifndef TENSOR_BACKEND_CPU_KERNELS_ELEMENTWISE_H
#define TENSOR_BACKEND_CPU_KERNELS_ELEMENTWISE_H

#include "tensor/core/dtype.h"

// Computes n elements. Operands that the loop does not have are ignored. `out` may be the same as an operand whose
// elements are of its size. An element's result does not depend on its position in the run.
typedef void (*Loop)(void *out, const void *a, const void *b, const void *c, int64_t n);

// Unless a comment says otherwise, the operands and the result have one dtype. Integers wrap.
typedef enum {
    LOOP_NONE,
    LOOP_NEG,
    LOOP_ABS, // complex gives real
    LOOP_SIGN,
    LOOP_SQUARE,
    LOOP_SQRT,
    LOOP_RSQRT,
    LOOP_EXP,
    LOOP_EXPM1,
    LOOP_LOG,
    LOOP_LOG1P,
    LOOP_LOG2,
    LOOP_LOG10,
    LOOP_SIN,
    LOOP_COS,
    LOOP_TAN,
    LOOP_ASIN,
    LOOP_ACOS,
    LOOP_ATAN,
    LOOP_SINH,
    LOOP_COSH,
    LOOP_TANH,
    LOOP_ERF,
    LOOP_ERFINV,
    LOOP_LGAMMA,
    LOOP_DIGAMMA,
    LOOP_FLOOR,
    LOOP_CEIL,
    LOOP_ROUND, // ties to even
    LOOP_RELU,
    LOOP_SIGMOID,
    LOOP_SILU,
    LOOP_SOFTPLUS,
    LOOP_GELU,
    LOOP_GELU_TANH,
    LOOP_REAL, // complex gives real
    LOOP_IMAG, // complex gives real
    LOOP_CONJ,
    LOOP_NOT, // logical on bool, bitwise on integers, as are AND and OR
    LOOP_ADD, // `or` on bool
    LOOP_SUB,
    LOOP_MUL, // `and` on bool
    LOOP_DIV,
    LOOP_FLOOR_DIV, // an integer divided by 0 gives 0, as does MOD: the operation checks first
    LOOP_MOD,
    LOOP_POW,     // an integer to a negative power gives 0, unless it is 1 or -1
    LOOP_MAXIMUM, // NaN wins, as in MINIMUM
    LOOP_MINIMUM,
    LOOP_ATAN2,
    LOOP_AND,
    LOOP_OR,
    LOOP_COMPLEX,   // two reals give a complex
    LOOP_SCALE,     // a * b, but 0 wherever a is 0
    LOOP_RELU_GRAD, // a where b > 0, else 0
    LOOP_POLYGAMMA, // the b-th derivative of digamma at a, for a whole b >= 1
    LOOP_WHERE,     // a is bool and chooses b or else c; it copies bits, so it also serves f16, bf16 and str

    // The rest give bool. Comparisons also serve str.
    LOOP_IS_NAN,
    LOOP_IS_INF,
    LOOP_IS_FINITE,
    LOOP_EQUAL,
    LOOP_NOT_EQUAL,
    LOOP_LESS,
    LOOP_LESS_EQUAL,
    LOOP_ADD_OVERFLOWS, // these four are for i64 alone
    LOOP_SUB_OVERFLOWS,
    LOOP_MUL_OVERFLOWS,
    LOOP_POW_OVERFLOWS,
    LOOP_COUNT
} LoopId;

// What a paired loop does with t, the result of its first operation, and its third operand.
typedef enum { THEN_ADD, THEN_SUB, THEN_MUL, THEN_SUB_FROM, THEN_SQUARE, THEN_COUNT } PairEnding;

typedef struct ElementwiseKernels {
    // By the dtype of the last operand and the LoopId; NULL where it has no meaning. f16 and bf16 are computed through
    // f32.
    const Loop *loop[TS_DTYPE_COUNT];

    // For f32 and f64: a + b, a - b or a * b, and then a second operation. Each is rounded, as in loops of their own.
    Loop paired[2][LOOP_MUL - LOOP_ADD + 1][THEN_COUNT];
} ElementwiseKernels;

// The loop for second(first(a, b), c), or if `side` is 1 for second(c, first(a, b)). It is NULL if there is none.
static inline Loop ts_paired_loop(const ElementwiseKernels *kernels, DType dtype, LoopId first, LoopId second,
                                  int side) {
    if ((dtype != TS_F32 && dtype != TS_F64) || first < LOOP_ADD || first > LOOP_MUL)
        return NULL;
    const Loop *endings = kernels->paired[dtype == TS_F64][first - LOOP_ADD];
    switch (second) {
    case LOOP_ADD: return endings[THEN_ADD];
    case LOOP_SUB: return endings[side ? THEN_SUB_FROM : THEN_SUB];
    case LOOP_MUL: return endings[THEN_MUL];
    case LOOP_SQUARE: return endings[THEN_SQUARE];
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
