// Building a kernel together with the tensors that it is to run on, which it does not hold.
//
// Building cannot fail, but the caller must keep within IR_MAX_VALUES. Values are told by their numbers.
#ifndef TENSOR_COMPILE_IR_BUILDER_H
#define TENSOR_COMPILE_IR_BUILDER_H

#include "tensor/compile/ir/kernel.h"
#include "tensor/core/tensor.h"

typedef struct {
    Tensor *inputs[IR_MAX_VALUES], *outputs[IR_MAX_VALUES];
    IrKernel kernel;
} IrBuilder;

void ts_ir_begin(IrBuilder *builder, const Shape *space);

// The elements of a computed tensor, broadcast to the space.
int ts_ir_load(IrBuilder *builder, Tensor *tensor);

int ts_ir_step(IrBuilder *builder, IrOpcode opcode, DType result, const int *operands);

// The most values that ts_ir_step adds, given the dtype of the last operand.
int ts_ir_step_cost(IrOpcode opcode, DType operand);

// Has a step written to a contiguous tensor. That of the last value may share its memory with a contiguous input.
void ts_ir_store(IrBuilder *builder, int value, Tensor *target);

// Ends the kernel with a reduction of its last value.
void ts_ir_reduce(IrBuilder *builder, FoldId fold, FoldAxes axes, Tensor *target);

// The parts of ts_ir_load and ts_ir_store, for a kernel whose operands are not tensors.
void ts_broadcast_strides(const Tensor *tensor, int rank, int64_t *strides);
int ts_ir_add_input(IrKernel *kernel, DType dtype, const int64_t *strides);

// Likewise, for a factor of a matrix product. One of 16 bits is widened to f32.
int ts_ir_add_factor(IrKernel *kernel, DType dtype, const int64_t *strides);
void ts_ir_add_store(IrKernel *kernel, int value);

// A kernel has such stores or the other kind. They come after all its inputs.
void ts_ir_add_strided_store(IrKernel *kernel, int value, const int64_t *strides);

#endif
