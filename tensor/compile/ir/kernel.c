#include "tensor/compile/ir/kernel.h"

#include <string.h>

#include "tensor/core/memory.h"
#include "tensor/core/text/string.h"

// The parts of a kernel that are in use. They have no padding, so their bytes can be hashed and compared.
typedef struct {
    const void *start;
    size_t bytes;
} KernelField;

enum { FIELD_COUNT = 7 };

// The inputs and outputs that have strides.
static int strided_count(const IrKernel *kernel) {
    return kernel->input_count + (kernel->scatters ? kernel->store_count : 0);
}

static size_t stride_bytes(const IrKernel *kernel) {
    return (size_t)strided_count(kernel) * (size_t)kernel->space.rank * sizeof *kernel->strides;
}

static void list_fields(const IrKernel *kernel, KernelField fields[FIELD_COUNT]) {
    fields[0] = (KernelField){kernel->space.dim, (size_t)kernel->space.rank * sizeof *kernel->space.dim};
    fields[1] = (KernelField){&kernel->reduction.fold, sizeof kernel->reduction.fold};
    fields[2] = (KernelField){&kernel->reduction.axes, sizeof kernel->reduction.axes};
    fields[3] = (KernelField){&kernel->reduction.dtype, sizeof kernel->reduction.dtype};
    fields[4] = (KernelField){kernel->values, (size_t)kernel->value_count * sizeof *kernel->values};
    fields[5] = (KernelField){kernel->stores, (size_t)kernel->store_count};
    fields[6] = (KernelField){kernel->strides, stride_bytes(kernel)};
}

IrKernel *ts_ir_copy(const IrKernel *kernel) {
    size_t bytes = offsetof(IrKernel, strides) + stride_bytes(kernel);
    IrKernel *copy = ts_alloc(bytes);
    if (copy)
        memcpy(copy, kernel, bytes);
    return copy;
}

static void move_later(int64_t *items, int from, int to) {
    int64_t moved = items[from];
    memmove(items + from, items + from + 1, (size_t)(to - from) * sizeof *items);
    items[to] = moved;
}

FoldAxes ts_ir_gather_axes(IrKernel *kernel, FoldAxes axes) {
    assert(kernel->store_count == 0 || !axes.earlier);
    for (int axis = axes.first - 1; axis >= 0; axis--) {
        if (!ts_has_axis(axes.earlier, axis))
            continue;
        axes.first--;
        move_later(kernel->space.dim, axis, axes.first);
        for (int input = 0; input < kernel->input_count; input++)
            move_later(kernel->strides + input * kernel->space.rank, axis, axes.first);
    }
    axes.earlier = 0;
    return axes;
}

// Whether, in every input, a step along `outer` goes on from where all the steps along `inner` end.
static bool continues(const IrKernel *kernel, int outer, int inner) {
    for (int input = 0; input < strided_count(kernel); input++) {
        const int64_t *strides = ts_ir_strides(kernel, input);
        if (strides[outer] != strides[inner] * kernel->space.dim[inner])
            return false;
    }
    return true;
}

void ts_ir_merge_axes(const IrKernel *kernel, IrKernel *merged) {
    assert(kernel->space.rank > 0);
    memcpy(merged, kernel, offsetof(IrKernel, strides));
    merged->reduction = (IrReduction){.fold = kernel->reduction.fold};
    int innermost[TS_MAX_RANK]; // of the axes that each merged one stands for
    int rank = 0;
    for (int axis = 0; axis < kernel->space.rank; axis++) {
        int64_t length = kernel->space.dim[axis];
        if (length == 1 && (rank > 0 || axis < kernel->space.rank - 1))
            continue;
        if (rank == 0 || !continues(kernel, innermost[rank - 1], axis))
            merged->space.dim[rank++] = 1;
        merged->space.dim[rank - 1] *= length;
        innermost[rank - 1] = axis;
    }
    merged->space.rank = rank;
    for (int input = 0; input < strided_count(kernel); input++)
        for (int axis = 0; axis < rank; axis++)
            merged->strides[input * rank + axis] = ts_ir_strides(kernel, input)[innermost[axis]];
}

void ts_ir_merge_kept_axes(const IrKernel *kernel, int folded, IrKernel *merged) {
    IrKernel kept;
    memcpy(&kept, kernel, offsetof(IrKernel, strides) + stride_bytes(kernel));
    kept.space.dim[folded] = 1;
    ts_ir_merge_axes(&kept, merged);
    int rank = merged->space.rank;
    assert(rank < TS_MAX_RANK);
    for (int input = kernel->input_count - 1; input >= 0; input--) {
        int64_t *strides = merged->strides + input * (rank + 1);
        memmove(strides, merged->strides + input * rank, (size_t)rank * sizeof *strides);
        strides[rank] = ts_ir_strides(kernel, input)[folded];
    }
    merged->space.dim[merged->space.rank++] = kernel->space.dim[folded];
    merged->reduction.axes = ts_fold_axes(rank, rank + 1);
}

bool ts_ir_is_row_major(const Shape *space, const int64_t *strides) {
    int64_t expected = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (space->dim[axis] != 1 && strides[axis] != expected)
            return false;
        expected *= space->dim[axis];
    }
    return true;
}

uint64_t ts_ir_hash(const IrKernel *kernel) {
    KernelField fields[FIELD_COUNT];
    list_fields(kernel, fields);
    uint64_t hash = 0;
    for (int i = 0; i < FIELD_COUNT; i++)
        hash = ts_hash_mix(hash, ts_hash_bytes(fields[i].start, fields[i].bytes));
    return hash;
}

bool ts_ir_equal(const IrKernel *a, const IrKernel *b) {
    KernelField of_a[FIELD_COUNT], of_b[FIELD_COUNT];
    list_fields(a, of_a);
    list_fields(b, of_b);
    for (int i = 0; i < FIELD_COUNT; i++)
        if (of_a[i].bytes != of_b[i].bytes || memcmp(of_a[i].start, of_b[i].start, of_a[i].bytes) != 0)
            return false;
    return true;
}

static void print_strides(const IrKernel *kernel, int input, FILE *out) {
    Shape strides = {.rank = kernel->space.rank};
    for (int axis = 0; axis < strides.rank; axis++)
        strides.dim[axis] = ts_ir_strides(kernel, input)[axis];
    fprintf(out, ", strides %s", TS_SHOW(&strides));
}

static void print_value(const IrKernel *kernel, int number, FILE *out) {
    const IrValue *value = &kernel->values[number];
    fprintf(out, "%%%d = %s.%s", number, ts_opcode_name(value->opcode), ts_dtype_name(value->dtype));
    if (value->opcode == IR_LOAD) {
        fprintf(out, " in%d", value->operands[0]);
        print_strides(kernel, value->operands[0], out);
    }
    for (int i = 0; i < ts_opcode_operands(value->opcode); i++)
        fprintf(out, " %%%d", value->operands[i]);
    fputc('\n', out);
}

static void print_reduction(const IrKernel *kernel, FILE *out) {
    const IrReduction *reduction = &kernel->reduction;
    fprintf(out, "out%d = %s.%s %%%d, axes %d:%d", kernel->store_count, ts_fold_name(reduction->fold),
            ts_dtype_name(reduction->dtype), kernel->value_count - 1, reduction->axes.first, reduction->axes.end);
    if (reduction->axes.divisor != 1)
        fprintf(out, ", divisor %.15g", reduction->axes.divisor);
    fputc('\n', out);
}

void ts_ir_print(const IrKernel *kernel, const char *indent, FILE *out) {
    for (int i = 0; i < kernel->value_count; i++) {
        fputs(indent, out);
        print_value(kernel, i, out);
    }
    for (int i = 0; i < kernel->store_count; i++) {
        fprintf(out, "%sout%d = %%%d", indent, i, kernel->stores[i]);
        if (kernel->scatters)
            print_strides(kernel, kernel->input_count + i, out);
        fputc('\n', out);
    }
    if (kernel->reduction.fold != FOLD_NONE) {
        fputs(indent, out);
        print_reduction(kernel, out);
    }
}
