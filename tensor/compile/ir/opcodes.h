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

// NaN wins a maximum or a minimum. On bool those are `any` and `all`. ARGMAX and ARGMIN give the i64 position of the
// first greatest or least element, or of the first NaN.
typedef enum { FOLD_NONE, FOLD_SUM, FOLD_PROD, FOLD_MAX, FOLD_MIN, FOLD_ARGMAX, FOLD_ARGMIN, FOLD_COUNT } FoldId;

// The consecutive axes from `first` up to but not including `end`.
typedef struct {
    int first, end;
} FoldAxes;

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

static inline bool ts_fold_finds_position(FoldId fold) {
    return fold == FOLD_ARGMAX || fold == FOLD_ARGMIN;
}

// Sums and products of f32 and c64 accumulate in double precision; everything else does in its own dtype.
DType ts_accumulator_dtype(FoldId fold, DType dtype);

#endif
