// The kernel IR: a fused computation, as opcodes over an index space.
//
// At each point of the space, a kernel loads an element of each input, computes its values in order, stores some of
// them, and may fold the last one into a reduction. It names inputs and outputs by position alone and holds no
// pointers, so that it can be printed, hashed, compared and handed to any backend. Outputs are contiguous, except
// in a stage of a pipeline.
#ifndef TENSOR_COMPILE_IR_KERNEL_H
#define TENSOR_COMPILE_IR_KERNEL_H

#include <stdio.h>

#include "tensor/compile/ir/opcodes.h"
#include "tensor/core/shape.h"

enum { IR_MAX_VALUES = 160 };

typedef struct {
    uint8_t opcode, dtype;
    uint8_t operands[IR_MAX_OPERANDS]; // earlier values, or for IR_LOAD an input; 0 where there is none
} IrValue;

typedef struct {
    FoldId fold;
    FoldAxes axes; // for ARGMAX and ARGMIN, they end with the last axis
    DType dtype;   // of the result
} IrReduction;

typedef struct {
    Shape space;
    int value_count, input_count, store_count;
    int scatters;          // whether the stored outputs have strides too, which follow those of the inputs
    IrReduction reduction; // if there is one, its result is the output after the stored ones
    IrValue values[IR_MAX_VALUES];
    uint8_t stores[IR_MAX_VALUES]; // the value that each output gets
    // For each input in turn, how many elements it advances along each axis of the space: 0 where it is broadcast, and
    // where the axis has length 1. It comes last, so that a copy can leave out the unused part.
    int64_t strides[IR_MAX_VALUES * TS_MAX_RANK];
} IrKernel;

static inline const int64_t *ts_ir_strides(const IrKernel *kernel, int input) {
    return kernel->strides + input * kernel->space.rank;
}

// The dtype of a step's last operand, which decides what the step does.
static inline DType ts_ir_operand_dtype(const IrKernel *kernel, const IrValue *step) {
    return kernel->values[step->operands[ts_opcode_operands(step->opcode) - 1]].dtype;
}

static inline int ts_ir_output_count(const IrKernel *kernel) {
    return kernel->store_count + (kernel->reduction.fold != FOLD_NONE);
}

// One block for ts_free.
IrKernel *ts_ir_copy(const IrKernel *kernel);

// Reorders the space so that a fold's axes are all adjacent, and gives them as they then are. The other axes keep their
// order. If any axis moves, the kernel must store nothing.
FoldAxes ts_ir_gather_axes(IrKernel *kernel, FoldAxes axes);

// The same steps over as few axes as the inputs' strides allow, and at least one. A reduction keeps only its fold.
void ts_ir_merge_axes(const IrKernel *kernel, IrKernel *merged);

// Likewise for all but the one axis that is folded, which comes last.
void ts_ir_merge_kept_axes(const IrKernel *kernel, int folded, IrKernel *merged);

bool ts_ir_is_row_major(const Shape *space, const int64_t *strides);

uint64_t ts_ir_hash(const IrKernel *kernel);
bool ts_ir_equal(const IrKernel *a, const IrKernel *b);

// Lists the values, stores and reduction, one to a line, each after `indent`.
void ts_ir_print(const IrKernel *kernel, const char *indent, FILE *out);

#endif
