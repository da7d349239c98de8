#include "tensor/compile/ir/opcodes.h"

// Sets of dtypes, with a bit for each.
#define OF_RANGE(first, last) ((2 << (last)) - (1 << (first)))
enum {
    OF_BOOLS = 1 << TS_BOOL,
    OF_I64 = 1 << TS_I64,
    OF_INTEGERS = OF_RANGE(TS_I8, TS_U64),
    OF_FLOATS = OF_RANGE(TS_F16, TS_F64),
    OF_COMPLEX = OF_RANGE(TS_C64, TS_C128),
    OF_STRINGS = 1 << TS_STR,
    OF_TIMES = 1 << TS_DATETIME,
    OF_ORDERED = OF_BOOLS | OF_INTEGERS | OF_FLOATS,
    OF_ANY = OF_ORDERED | OF_COMPLEX | OF_STRINGS | OF_TIMES,

    // A reduction's input has been widened already, to what its result can be in.
    OF_ACCUMULATED = OF_I64 | 1 << TS_U64 | OF_RANGE(TS_F32, TS_C128),
    OF_SQUARED = OF_RANGE(TS_F32, TS_C128),
    OF_CENTRED = OF_RANGE(TS_F32, TS_F64),
    OF_COMPARED = OF_BOOLS | OF_INTEGERS | OF_RANGE(TS_F32, TS_F64),
};

const IrOpcodeInfo ts_opcodes[IR_OPCODE_COUNT] = {
    [IR_LOAD] = {"load", 0, OF_ANY},
#define OPCODE(id, name, operands, dtypes) [IR_##id] = {name, operands, dtypes},
#include "tensor/compile/ir/opcodes.inc"
#undef OPCODE
};

static const struct {
    const char *name;
    unsigned dtypes;
} folds[FOLD_COUNT] = {
    [FOLD_SUM] = {"sum", OF_ACCUMULATED},       [FOLD_PROD] = {"prod", OF_ACCUMULATED},
    [FOLD_SQUARES] = {"squares", OF_SQUARED},   [FOLD_NORM] = {"norm", OF_SQUARED},
    [FOLD_VARIANCE] = {"variance", OF_CENTRED}, [FOLD_DEVIATION] = {"deviation", OF_CENTRED},
    [FOLD_MAX] = {"max", OF_COMPARED},          [FOLD_MIN] = {"min", OF_COMPARED},
    [FOLD_ARGMAX] = {"argmax", OF_COMPARED},    [FOLD_ARGMIN] = {"argmin", OF_COMPARED},
};

const char *ts_fold_name(FoldId fold) {
    return folds[fold].name;
}

bool ts_fold_takes(FoldId fold, DType dtype) {
    return folds[fold].dtypes >> dtype & 1;
}

DType ts_accumulator_dtype(FoldId fold, DType dtype) {
    if (ts_fold_squares(fold))
        return TS_F64;
    if (fold != FOLD_SUM && fold != FOLD_PROD)
        return dtype;
    switch (dtype) {
    case TS_F32: return TS_F64;
    case TS_C64: return TS_C128;
    default: return dtype;
    }
}
