// The opcodes of the kernel IR in LLVM's IR, on one element or on a vector of them.
//
// Results are those of the loops in isa/, bit for bit but for the payload of a NaN. The exception is an elementary
// function of a single lane, which comes from the C library and may round differently. What has no short spelling calls
// the loop itself. No opcode branches, so the caller's basic block goes on.
#ifndef TENSOR_BACKEND_CPU_NATIVE_ELEMENTS_H
#define TENSOR_BACKEND_CPU_NATIVE_ELEMENTS_H

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/native/text.h"

enum { NATIVE_MAX_LANES = 64 };

// The value `%vN`, where N is `name`. In a register a bool is an i1, and an f16 or a bf16 is the i16 of its bits.
typedef struct {
    int name;
    DType dtype;
    int lanes;
} NativeValue;

typedef struct {
    char text[24];
} NativeType;

// The type of a value, such as `i1` or `<8 x float>`. The string lasts until the end of the statement.
NativeType ts_native_type(DType dtype, int lanes);
#define NATIVE_TYPE(dtype, lanes) (ts_native_type(dtype, lanes).text)

// How the name of an intrinsic spells a type, such as `v8f32`.
NativeType ts_mangled_type(DType dtype, int lanes);

// Whether ts_emit_step takes an opcode, given the dtypes of its last operand and of its result.
bool ts_native_supports(IrOpcode opcode, DType operand, DType result);

// Whether the step is a few instructions, and not a call or an elementary function.
bool ts_native_inlines(IrOpcode opcode, DType operand, DType result);

// The operands have the same number of lanes.
NativeValue ts_emit_step(NativeText *text, IrOpcode opcode, DType result, const NativeValue *operands);

// A constant with the element at `element` in every lane.
NativeValue ts_emit_constant(NativeText *text, DType dtype, int lanes, const void *element);

// A value of one lane, repeated.
NativeValue ts_emit_splat(NativeText *text, NativeValue scalar, int lanes);

// Consecutive elements at the `ptr` with the name `pointer`. They need only the alignment of one.
NativeValue ts_emit_load(NativeText *text, DType dtype, int lanes, int pointer);
void ts_emit_store(NativeText *text, NativeValue value, int pointer);

// Calls the step's Loop on `count` elements. The pointers are names, the result's first.
void ts_emit_loop(NativeText *text, IrOpcode opcode, DType operand, DType result, const int *pointers, int64_t count);

// The loop that a symbol in such a call stands for, or NULL.
Loop ts_native_loop_named(const char *symbol);

#endif
