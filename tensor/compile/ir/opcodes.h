// What a kernel can do to elements: the element-wise opcodes, and the reductions that it may end in.
#ifndef TENSOR_COMPILE_IR_OPCODES_H
#define TENSOR_COMPILE_IR_OPCODES_H

#include "tensor/core/dtype.h"

typedef enum {
    IR_NONE,
    IR_LOAD, // the element of an input
#define OPCODE(id, name, operands, dtypes) IR_##id,
#include "tensor/compile/ir/opcodes.inc"
#undef OPCODE
    IR_OPCODE_COUNT
} IrOpcode;

enum { IR_MAX_OPERANDS = 3 };

// The first five add up terms, and divide the total by the divisor in their attributes. If their result fits its dtype,
// nothing overflows or underflows on the way to it.
typedef enum {
    FOLD_NONE,
    FOLD_SUM,
    FOLD_SQUARES,   // the terms are the squared magnitudes of the elements
    FOLD_NORM,      // the square root of SQUARES
    FOLD_VARIANCE,  // the terms are the squared distances from the mean, and are all 0 if the elements are equal
    FOLD_DEVIATION, // the square root of VARIANCE
    FOLD_PROD,
    FOLD_MAX, // NaN wins, as in MIN. On bool the two are `any` and `all`.
    FOLD_MIN,
    FOLD_ARGMAX, // the i64 position of the first greatest element, or of the first NaN
    FOLD_ARGMIN,
    FOLD_COUNT
} FoldId;

// A fold reduces the consecutive axes from `first` up to but not including `end`.
typedef struct {
    int16_t first, end;
    // A bit for each axis before those that it also reduces. A kernel has none: the scheduler moves them next to the
    // others.
    uint32_t earlier;
    double divisor; // 1 unless the fold adds up floats or complex numbers
} FoldAxes;

static inline FoldAxes ts_fold_axes(int first, int end) {
    return (FoldAxes){.first = (int16_t)first, .end = (int16_t)end, .divisor = 1};
}

typedef struct {
    const char *name;
    int operands;
    unsigned dtypes; // a bit for each that it takes
} IrOpcodeInfo;

extern const IrOpcodeInfo ts_opcodes[IR_OPCODE_COUNT];

static inline const char *ts_opcode_name(IrOpcode opcode) {
    return ts_opcodes[opcode].name;
}

static inline int ts_opcode_operands(IrOpcode opcode) {
    return ts_opcodes[opcode].operands;
}

// Whether it has a meaning for a dtype. Every backend implements all that have one, and likewise for folds.
static inline bool ts_opcode_takes(IrOpcode opcode, DType dtype) {
    return ts_opcodes[opcode].dtypes >> dtype & 1;
}

const char *ts_fold_name(FoldId fold);
bool ts_fold_takes(FoldId fold, DType dtype);

// f16 and bf16 are only moved and cast. Any other opcode computes them in f32, and rounds its result.
static inline bool ts_opcode_widens(IrOpcode opcode, DType dtype) {
    return ts_is_half(dtype) && opcode != IR_CAST && opcode != IR_WHERE;
}

static inline bool ts_fold_adds(FoldId fold) {
    return fold >= FOLD_SUM && fold <= FOLD_DEVIATION;
}

static inline bool ts_fold_squares(FoldId fold) {
    return ts_fold_adds(fold) && fold != FOLD_SUM;
}

static inline bool ts_fold_centres(FoldId fold) {
    return fold == FOLD_VARIANCE || fold == FOLD_DEVIATION;
}

static inline bool ts_fold_takes_root(FoldId fold) {
    return fold == FOLD_NORM || fold == FOLD_DEVIATION;
}

static inline bool ts_fold_finds_position(FoldId fold) {
    return fold == FOLD_ARGMAX || fold == FOLD_ARGMIN;
}

// Sums and products of f32 and c64 accumulate in double precision; everything else does in its own dtype.
DType ts_accumulator_dtype(FoldId fold, DType dtype);

#endif
