// Appends instructions and constants.
#include "lang/emit/emitter.h"

#include <assert.h>
#include <string.h>

int builder_add_prototype(ProgramBuilder *builder) {
    if (!arena_grow(&builder->arena, &builder->prototypes, &builder->prototype_capacity, builder->prototype_count,
                    sizeof(Prototype)))
        return 0;
    return (int)builder->prototype_count++;
}

void emit(Emitter *emitter, SourceSpan span, VmOpcode opcode, int a, int b, int c) {
    Arena *arena = &emitter->job->arena;
    if (arena_grow(arena, &emitter->drafts, &emitter->capacity, emitter->count, sizeof(DraftInstruction)))
        emitter->drafts[emitter->count++] =
            (DraftInstruction){.instruction = {(uint16_t)opcode, 0, a, b, c}, .span = span};
    // A destination may be the register at `top`, which has not been reserved yet.
    if (opcode_info[opcode].operands[0] == OPERAND_OUT && a >= emitter->register_count)
        emitter->register_count = a + 1;
}

void emit_move(Emitter *emitter, SourceSpan span, int to, int from) {
    if (to != from)
        emit(emitter, span, OP_MOVE, to, from, 0);
}

void emitter_flag(Emitter *emitter, int flag) {
    if (!emitter->job->arena.failed)
        emitter->drafts[emitter->count - 1].instruction.flags |= (uint16_t)flag;
}

void emitter_defer_jump(Emitter *emitter, JumpList *list) {
    if (emitter->job->arena.failed)
        return;
    VmInstruction *jump = &emitter->drafts[emitter->count - 1].instruction;
    assert(instruction_is_jump(jump));
    jump->c = *list;
    *list = (int)emitter->count - 1;
}

void emit_jump(Emitter *emitter, SourceSpan span, JumpList *list) {
    emit(emitter, span, OP_JUMP, 0, 0, 0);
    emitter_defer_jump(emitter, list);
}

void emitter_land_at(Emitter *emitter, JumpList list, int target) {
    while (list != NO_JUMPS) {
        VmInstruction *jump = &emitter->drafts[list].instruction;
        list = jump->c;
        jump->c = target;
    }
}

void emitter_land(Emitter *emitter, JumpList list) {
    emitter_land_at(emitter, list, (int)emitter->count);
}

int emitter_reserve(Emitter *emitter, int count) {
    emitter->top += count;
    if (emitter->top > emitter->register_count)
        emitter->register_count = emitter->top;
    return emitter->top - count;
}

int emitter_keep(Emitter *emitter, int last) {
    emitter->top = last;
    return emitter_reserve(emitter, 1);
}

int emitter_constant(Emitter *emitter, Constant constant) {
    ProgramBuilder *builder = emitter->builder;
    if (!arena_grow(&builder->arena, &builder->constants, &builder->constant_capacity, builder->constant_count,
                    sizeof constant))
        return 0;
    builder->constants[builder->constant_count] = constant;
    return (int)builder->constant_count++;
}

static ConstantString copy_string(Emitter *emitter, const Symbol *symbol) {
    return (ConstantString){arena_string(&emitter->builder->arena, symbol->text, symbol->length), symbol->length};
}

int emitter_string(Emitter *emitter, Symbol *symbol) {
    if (!symbol) // Memory ran out.
        return 0;
    if (!symbol->constant) {
        Constant constant = {CONSTANT_STRING, .string = copy_string(emitter, symbol)};
        symbol->constant = 1 + (uint32_t)emitter_constant(emitter, constant);
    }
    return (int)symbol->constant - 1;
}

int emitter_keys(Emitter *emitter, Symbol *const *keys, size_t count) {
    ConstantString *names = arena_alloc(&emitter->builder->arena, count, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] = copy_string(emitter, keys[i]);
    return emitter_constant(emitter, (Constant){CONSTANT_KEYS, .keys = {names, count}});
}

typedef struct {
    int64_t *shape;
    int rank;
    bool has_float;
    size_t count;
    int64_t *integers;
    double *floats;
} ArrayLiteral;

// Checks that a part has the shape from an axis on, and counts its numbers.
static bool measure(ArrayLiteral *array, const AstNode *node, int axis) {
    if (axis == array->rank) {
        array->has_float |= node->kind == NODE_FLOAT;
        array->count++;
        return node->kind == NODE_INTEGER || node->kind == NODE_FLOAT;
    }
    if (node->kind != NODE_TENSOR || node->count != array->shape[axis])
        return false;
    FOR_EACH_CHILD (child, node)
        if (!measure(array, child, axis + 1))
            return false;
    return true;
}

static void store_numbers(ArrayLiteral *array, const AstNode *node) {
    FOR_EACH_CHILD (child, node) {
        if (child->kind == NODE_TENSOR)
            store_numbers(array, child);
        else if (array->has_float)
            *array->floats++ = child->kind == NODE_FLOAT ? child->real : (double)child->integer;
        else
            *array->integers++ = child->integer;
    }
}

int emitter_array(Emitter *emitter, const AstNode *tensor) {
    int64_t shape[CONSTANT_MAX_RANK];
    ArrayLiteral array = {.shape = shape};
    // The first item at each depth gives the shape, which all the others must then have.
    for (const AstNode *node = tensor; node->kind == NODE_TENSOR; node = node->first) {
        if (!node->first || array.rank == CONSTANT_MAX_RANK)
            return -1;
        shape[array.rank++] = node->count;
    }
    if (!measure(&array, tensor, 0))
        return -1;
    int64_t *kept_shape = arena_alloc(&emitter->builder->arena, (size_t)array.rank, sizeof *kept_shape);
    static_assert(sizeof(double) == sizeof(int64_t), "both kinds of element take the same room");
    void *elements = arena_alloc(&emitter->builder->arena, array.count, sizeof(int64_t));
    if (!kept_shape || !elements)
        return 0;
    memcpy(kept_shape, shape, (size_t)array.rank * sizeof *shape);
    array.integers = elements;
    array.floats = elements;
    store_numbers(&array, tensor);
    ConstantKind kind = array.has_float ? CONSTANT_FLOAT_ARRAY : CONSTANT_INT_ARRAY;
    return emitter_constant(emitter, (Constant){kind, .array = {elements, kept_shape, array.rank}});
}
