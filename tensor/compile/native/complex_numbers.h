// Complex numbers in native loops, as pairs of real values.
#ifndef TENSOR_COMPILE_NATIVE_COMPLEX_NUMBERS_H
#define TENSOR_COMPILE_NATIVE_COMPLEX_NUMBERS_H

#include "tensor/compile/native/writer.h"

// A value of any numeric dtype. Only a complex one has an imaginary part.
typedef struct {
    DType dtype;
    NativeValue real, imaginary;
} NativeNumber;

static inline NativeNumber ts_real_number(NativeValue value) {
    return (NativeNumber){.dtype = value.dtype, .real = value};
}

// As ts_emit_step, for any opcode that takes the dtypes.
NativeNumber ts_write_opcode(LoopWriter *writer, IrOpcode opcode, DType result, const NativeNumber *operands);

#endif
