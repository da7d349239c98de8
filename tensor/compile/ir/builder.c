#include "tensor/compile/ir/builder.h"

void ts_ir_begin(IrBuilder *builder, const Shape *space) {
    IrKernel *kernel = &builder->kernel;
    ts_shape_copy(&kernel->space, space);
    kernel->value_count = kernel->input_count = kernel->store_count = kernel->scatters = 0;
    kernel->reduction = (IrReduction){.fold = FOLD_NONE};
}

static int add_value(IrKernel *kernel, IrValue value) {
    assert(kernel->value_count < IR_MAX_VALUES && kernel->reduction.fold == FOLD_NONE);
    kernel->values[kernel->value_count] = value;
    return kernel->value_count++;
}

void ts_broadcast_strides(const Tensor *tensor, int rank, int64_t *strides) {
    int missing = rank - ts_rank(tensor);
    for (int axis = 0; axis < rank; axis++) {
        bool repeats = axis < missing || tensor->shape.dim[axis - missing] == 1;
        strides[axis] = repeats ? 0 : tensor->strides[axis - missing];
    }
}

// Its strides are in place.
static int add_load(IrKernel *kernel, DType dtype) {
    return add_value(kernel, (IrValue){IR_LOAD, (uint8_t)dtype, {(uint8_t)kernel->input_count++}});
}

int ts_ir_add_input(IrKernel *kernel, DType dtype, const int64_t *strides) {
    int rank = kernel->space.rank;
    for (int axis = 0; axis < rank; axis++)
        kernel->strides[kernel->input_count * rank + axis] = strides[axis];
    return add_load(kernel, dtype);
}

int ts_ir_load(IrBuilder *builder, Tensor *tensor) {
    IrKernel *kernel = &builder->kernel;
    assert(ts_is_computed(tensor) && ts_shape_broadcasts_to(&tensor->shape, &kernel->space));
    builder->inputs[kernel->input_count] = tensor;
    ts_broadcast_strides(tensor, kernel->space.rank, kernel->strides + kernel->input_count * kernel->space.rank);
    return add_load(kernel, tensor->dtype);
}

static int add_step(IrKernel *kernel, IrOpcode opcode, DType result, const int *operands) {
    IrValue value = {(uint8_t)opcode, (uint8_t)result, {0}};
    for (int i = 0; i < ts_opcode_operands(opcode); i++) {
        assert(operands[i] < kernel->value_count);
        value.operands[i] = (uint8_t)operands[i];
    }
    return add_value(kernel, value);
}

// The kernel itself says how f16 and bf16 are rounded, so that every backend does it alike.
static int add_widened_step(IrKernel *kernel, IrOpcode opcode, DType result, const int *operands) {
    int widened[IR_MAX_OPERANDS] = {0};
    for (int i = 0; i < ts_opcode_operands(opcode); i++)
        widened[i] = add_step(kernel, IR_CAST, TS_F32, &operands[i]);
    if (!ts_is_half(result))
        return add_step(kernel, opcode, result, widened);
    int wide = add_step(kernel, opcode, TS_F32, widened);
    return add_step(kernel, IR_CAST, result, &wide);
}

int ts_ir_step(IrBuilder *builder, IrOpcode opcode, DType result, const int *operands) {
    IrKernel *kernel = &builder->kernel;
    DType operand = kernel->values[operands[ts_opcode_operands(opcode) - 1]].dtype;
    assert(ts_opcode_takes(opcode, operand));
    if (ts_opcode_widens(opcode, operand))
        return add_widened_step(kernel, opcode, result, operands);
    return add_step(kernel, opcode, result, operands);
}

int ts_ir_add_factor(IrKernel *kernel, DType dtype, const int64_t *strides) {
    int loaded = ts_ir_add_input(kernel, dtype, strides);
    if (!ts_is_half(dtype))
        return loaded;
    return add_step(kernel, IR_CAST, TS_F32, &loaded);
}

int ts_ir_step_cost(IrOpcode opcode, DType operand) {
    return ts_opcode_widens(opcode, operand) ? ts_opcode_operands(opcode) + 2 : 1;
}

void ts_ir_add_store(IrKernel *kernel, int value) {
    assert(kernel->values[value].opcode != IR_LOAD);
    kernel->stores[kernel->store_count++] = (uint8_t)value;
}

void ts_ir_add_strided_store(IrKernel *kernel, int value, const int64_t *strides) {
    int rank = kernel->space.rank;
    for (int axis = 0; axis < rank; axis++)
        kernel->strides[(kernel->input_count + kernel->store_count) * rank + axis] = strides[axis];
    kernel->scatters |= !ts_ir_is_row_major(&kernel->space, strides);
    ts_ir_add_store(kernel, value);
}

void ts_ir_store(IrBuilder *builder, int value, Tensor *target) {
    IrKernel *kernel = &builder->kernel;
    assert(kernel->values[value].dtype == target->dtype);
    assert(target->contiguous && ts_shape_equal(&target->shape, &kernel->space));
    builder->outputs[kernel->store_count] = target;
    ts_ir_add_store(kernel, value);
}

void ts_ir_reduce(IrBuilder *builder, FoldId fold, FoldAxes axes, Tensor *target) {
    IrKernel *kernel = &builder->kernel;
    assert(ts_fold_takes(fold, kernel->values[kernel->value_count - 1].dtype));
    assert(!ts_fold_finds_position(fold) || axes.end == kernel->space.rank);
    builder->outputs[kernel->store_count] = target;
    kernel->reduction = (IrReduction){fold, axes, target->dtype};
}
