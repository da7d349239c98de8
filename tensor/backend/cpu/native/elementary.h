// The f32 functions that networks spend their time in, spelt out so that a vector stays in its register. Each takes the
// steps of its loop in isa/math/, and so gives the same bits.
#ifndef TENSOR_BACKEND_CPU_NATIVE_ELEMENTARY_H
#define TENSOR_BACKEND_CPU_NATIVE_ELEMENTARY_H

#include "tensor/backend/cpu/native/elements.h"

bool ts_has_elementary(IrOpcode opcode, DType dtype);
NativeValue ts_emit_elementary(NativeText *text, IrOpcode opcode, NativeValue x);

#endif
