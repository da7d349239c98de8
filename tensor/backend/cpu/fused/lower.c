// Lowering a kernel of the IR: choosing a loop for each step, a way to read each input, and scratch memory.
#include <string.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"

// Kernels of this many elements repay a search for short cuts.
enum { MIN_SEARCHED_SIZE = 2048 };

// Little of a result of this size would still be in the last-level cache when it is next read.
enum { MIN_BYPASS_BYTES = 32 << 20 };

Loop ts_loop_of(IrOpcode opcode, DType operand, DType result) {
    assert(ts_opcode_takes(opcode, operand) && !ts_opcode_widens(opcode, operand));
    if (opcode == IR_CAST && (operand == TS_DATETIME || result == TS_DATETIME))
        return ts_kernels->elementwise->loop[TS_DATETIME][IR_CAST];
    if (opcode == IR_CAST)
        return ts_kernels->cast->cast[operand][result];
    return ts_kernels->elementwise->loop[operand][opcode];
}

static void lower_load(const IrKernel *kernel, int input, Executable *code, FusedValue *value) {
    value->address = (int16_t)input;
    value->kind = FUSED_CONTIGUOUS;
    const int64_t *strides = ts_ir_strides(kernel, input);
    if (code->size == 0 || ts_ir_is_row_major(&kernel->space, strides))
        return;
    RunLayout *layout = &code->layouts[code->layout_count];
    ts_layout_from_strides(layout, &kernel->space, strides, value->bytes);
    if (layout->dim[0] == code->size && layout->stride[0] == 0) {
        value->kind = FUSED_UNIFORM;
        return;
    }
    value->kind = FUSED_STRIDED;
    value->layout = (uint8_t)code->layout_count++;
}

static void lower_step(const IrKernel *kernel, const IrValue *step, FusedValue *value) {
    int count = ts_opcode_operands(step->opcode);
    DType operand = ts_ir_operand_dtype(kernel, step);
    value->loop = ts_loop_of(step->opcode, operand, step->dtype);
    value->address = NOT_IN_MEMORY;
    value->kind = FUSED_STEP;
    for (int i = 0; i < IR_MAX_OPERANDS; i++)
        value->in[i] = step->operands[i < count ? i : 0];
}

static void lower_store(const IrKernel *kernel, int output, Executable *code) {
    FusedValue *value = &code->values[kernel->stores[output]];
    value->address = (int16_t)(kernel->input_count + output);
    value->is_scattered = kernel->scatters;
    if (!kernel->scatters)
        return;
    value->layout = (uint8_t)code->layout_count++;
    ts_layout_from_strides(&code->layouts[value->layout], &kernel->space, ts_ir_strides(kernel, value->address),
                           value->bytes);
}

static bool is_stored_step(const FusedValue *value) {
    return value->kind == FUSED_STEP && value->address != NOT_IN_MEMORY;
}

// Makes one step of `second` and its operand on that side, if there is a loop for the two.
static bool merge_steps(Executable *code, FusedValue *second, int side) {
    FusedValue *first = &code->values[second->in[side]];
    Loop loop = ts_paired_loop(ts_kernels->elementwise, second->dtype, first->opcode, second->opcode, side);
    if (!loop)
        return false;
    if (second->opcode == IR_SQUARE) // It has no other operand.
        second->in[2] = first->in[0];
    else
        second->in[2] = second->in[1 - side];
    second->in[0] = first->in[0];
    second->in[1] = first->in[1];
    second->loop = loop;
    second->opcode = IR_NONE;
    first->kind = FUSED_MERGED;
    return true;
}

// For each value, how many steps read it, and one more if it is stored.
static void count_uses(const Executable *code, int *uses) {
    for (int i = 0; i < code->count; i++) {
        const FusedValue *value = &code->values[i];
        uses[i] = is_stored_step(value);
        for (int k = 0; k < ts_opcode_operands(value->opcode); k++)
            uses[value->in[k]]++;
    }
}

// The 16-bit value that a step widens to f32, if it has that dtype. Otherwise -1.
static int widened_from(const Executable *code, int step, DType half) {
    const FusedValue *cast = &code->values[step];
    if (cast->opcode != IR_CAST || code->values[cast->in[0]].dtype != half)
        return -1;
    return cast->in[0];
}

// Makes one step of a cast to 16 bits, the arithmetic before it, and the casts of its operands, if there is a loop for
// them.
static void merge_casts(Executable *code, FusedValue *cast, int *uses) {
    FusedValue *step = &code->values[cast->in[0]];
    if (step->kind != FUSED_STEP || step->dtype != TS_F32 || step->opcode == IR_WHERE || uses[cast->in[0]] > 1)
        return;
    Loop loop = ts_kernels->elementwise->loop[cast->dtype][step->opcode];
    int left = widened_from(code, step->in[0], cast->dtype);
    int right = widened_from(code, step->in[1], cast->dtype);
    if (!loop || left < 0 || right < 0)
        return;
    for (int k = 0; k < ts_opcode_operands(step->opcode); k++)
        if (--uses[step->in[k]] == 0)
            code->values[step->in[k]].kind = FUSED_MERGED;
    step->kind = FUSED_MERGED;
    cast->in[0] = cast->in[2] = (uint8_t)left;
    cast->in[1] = (uint8_t)right;
    cast->loop = loop;
    cast->opcode = IR_NONE;
}

// Simple arithmetic costs what its loads and stores do, so two steps in one loop save nearly a third.
static void pair_steps(Executable *code, int *uses) {
    for (int i = 0; i < code->count; i++) {
        FusedValue *value = &code->values[i];
        if (value->opcode == IR_CAST && ts_is_half(value->dtype))
            merge_casts(code, value, uses);
        int sides = ts_opcode_operands(value->opcode);
        for (int side = 0; side < sides && side < 2; side++)
            if (uses[value->in[side]] == 1 && merge_steps(code, value, side))
                break;
    }
}

// The elements after which an input starts again, or else all of them.
static int64_t period_of(const Executable *code, const RunLayout *layout) {
    int outermost = layout->rank - 1;
    return layout->stride[outermost] == 0 ? code->size / layout->dim[outermost] : code->size;
}

// A periodic input takes two slots, in which a block can start anywhere in its first period.
static void find_periodic_inputs(Executable *code) {
    int spare_slots = IR_MAX_VALUES - code->count;
    for (FusedValue *value = code->values; value < code->values + code->count && spare_slots > 0; value++) {
        if (value->kind != FUSED_STRIDED)
            continue;
        int64_t period = period_of(code, &code->layouts[value->layout]);
        if (period > code->block)
            continue;
        value->kind = FUSED_PERIODIC;
        value->period = (int16_t)period;
        spare_slots--;
    }
}

static bool is_long_column(const Executable *code, const FusedValue *value) {
    if (value->kind != FUSED_STRIDED)
        return false;
    const RunLayout *layout = &code->layouts[value->layout];
    return layout->stride[0] == 0 && layout->dim[0] >= FUSED_MIN_ROW;
}

// Filling a block with a column's numbers would take nearly as long as the arithmetic.
static void find_columns(Executable *code, const int *uses) {
    for (FusedValue *step = code->values; step < code->values + code->count; step++) {
        bool is_arithmetic = step->kind == FUSED_STEP && step->opcode >= IR_ADD && step->opcode <= IR_DIV;
        if (!is_arithmetic || (step->dtype != TS_F32 && step->dtype != TS_F64))
            continue;
        bool swaps = !is_long_column(code, &code->values[step->in[1]]);
        uint8_t column = step->in[!swaps];
        if (!is_long_column(code, &code->values[column]) || uses[column] > 1)
            continue;
        code->values[column].kind = FUSED_COLUMN;
        step->in[0] = step->in[2] = step->in[swaps];
        step->in[1] = column;
        step->loop = ts_kernels->elementwise->with_number[step->dtype == TS_F64][swaps][step->opcode - IR_ADD];
    }
}

static void find_short_cuts(Executable *code) {
    int uses[IR_MAX_VALUES];
    count_uses(code, uses);
    pair_steps(code, uses);
    find_periodic_inputs(code);
    find_columns(code, uses);
}

// Uniform and periodic inputs are filled in once, so they keep their slots. Other values that need one give it back.
static bool borrows_slot(const Executable *code, const FusedValue *value) {
    if (is_stored_step(value))
        return value->is_scattered || code->may_bypass;
    return value->kind == FUSED_STRIDED || value->kind == FUSED_STEP;
}

static int operand_places(const FusedValue *value) {
    return value->kind == FUSED_STEP ? IR_MAX_OPERANDS : 0;
}

// A slot is free again after its value's last use.
static void assign_slots(Executable *code) {
    uint8_t last_use[IR_MAX_VALUES];
    for (int i = 0; i < code->count; i++) {
        last_use[i] = 0;
        for (int k = 0; k < operand_places(&code->values[i]); k++)
            last_use[code->values[i].in[k]] = (uint8_t)i;
    }
    uint8_t free_slots[IR_MAX_VALUES];
    int free_count = 0;
    for (int i = 0; i < code->count; i++) {
        FusedValue *value = &code->values[i];
        if (borrows_slot(code, value) && free_count > 0)
            value->slot = free_slots[--free_count];
        else if (borrows_slot(code, value) || value->kind == FUSED_UNIFORM || value->kind == FUSED_PERIODIC)
            value->slot = (uint8_t)code->slot_count++;
        code->slot_count += value->kind == FUSED_PERIODIC;
        for (int k = 0; k < operand_places(value); k++) {
            const FusedValue *operand = &code->values[value->in[k]];
            if (last_use[value->in[k]] == i && borrows_slot(code, operand)) {
                free_slots[free_count++] = operand->slot;
                last_use[value->in[k]] = 0;
            }
        }
    }
}

static FoldExtent extent_of(const Shape *space, FoldAxes axes) {
    return (FoldExtent){ts_shape_product(space, 0, axes.first), ts_shape_product(space, axes.first, axes.end),
                        ts_shape_product(space, axes.end, space->rank)};
}

// The elements in a block, given the size of the widest. Narrower ones come in blocks as long as those of f32.
static int64_t block_length(int widest_bytes) {
    return FUSED_BLOCK_BYTES / (int)ts_max(widest_bytes, sizeof(float));
}

const Executable *ts_fused_lower(const IrKernel *kernel, FusedStorage *storage) {
    Executable *code = &storage->executable;
    *code = (Executable){.size = ts_shape_product(&kernel->space, 0, kernel->space.rank),
                         .count = kernel->value_count,
                         .fold = kernel->reduction.fold,
                         .divisor = kernel->reduction.axes.divisor,
                         .values = storage->values,
                         .layouts = storage->layouts};
    if (code->fold != FOLD_NONE)
        code->extent = extent_of(&kernel->space, kernel->reduction.axes);

    int widest = 0;
    for (int i = 0; i < code->count; i++) {
        const IrValue *source = &kernel->values[i];
        FusedValue *value = &code->values[i];
        int bytes = ts_dtype_size(source->dtype);
        *value = (FusedValue){.opcode = source->opcode, .dtype = source->dtype, .bytes = (uint8_t)bytes};
        if (source->opcode == IR_LOAD)
            lower_load(kernel, source->operands[0], code, value);
        else
            lower_step(kernel, source, value);
        widest = (int)ts_max(widest, bytes);
    }
    for (int i = 0; i < kernel->store_count; i++)
        lower_store(kernel, i, code);

    code->block = block_length(widest);
    if (code->size >= MIN_SEARCHED_SIZE) {
        bool is_large = code->size >= MIN_BYPASS_BYTES / code->values[code->count - 1].bytes;
        code->may_bypass = is_large && code->fold == FOLD_NONE && !kernel->scatters;
        find_short_cuts(code);
    }
    assign_slots(code);
    return code;
}

Executable ts_fused_lower_fold(FoldId fold, FoldAxes axes, const Tensor *x, FusedValue *load) {
    assert(x->contiguous);
    int bytes = ts_dtype_size(x->dtype);
    *load = (FusedValue){.opcode = IR_LOAD, .kind = FUSED_CONTIGUOUS, .dtype = x->dtype, .bytes = (uint8_t)bytes};
    return (Executable){.size = x->size,
                        .block = block_length(bytes),
                        .count = 1,
                        .fold = fold,
                        .divisor = axes.divisor,
                        .extent = extent_of(&x->shape, axes),
                        .values = load};
}

Executable *ts_fused_copy(const Executable *code) {
    size_t value_bytes = (size_t)code->count * sizeof(FusedValue);
    size_t layout_bytes = (size_t)code->layout_count * sizeof(RunLayout);
    Executable *copy = ts_alloc(sizeof *copy + value_bytes + layout_bytes);
    if (!copy)
        return NULL;
    *copy = *code;
    copy->values = memcpy(copy + 1, code->values, value_bytes);
    copy->layouts = memcpy(copy->values + code->count, code->layouts, layout_bytes);
    return copy;
}
