// Code that reads and replaces the parts of values.
#include <assert.h>
#include <string.h>

#include "lang/emit/holder.h"

enum { MAX_JOINED_INDICES = 8 };

// Whether a step is `[i]`, with one item that is an expression.
static bool is_single_index(const AstNode *step) {
    return step->kind == NODE_INDEX && step->count == 2 && step->last->kind != NODE_SLICE &&
           step->last->kind != NODE_ELLIPSIS;
}

static char push_item(Emitter *emitter, const AstNode *item) {
    if (item->kind == NODE_ELLIPSIS)
        return SUBSCRIPT_ELLIPSIS;
    if (item->kind != NODE_SLICE) {
        emit_push(emitter, item);
        return SUBSCRIPT_VALUE;
    }
    FOR_EACH_CHILD (bound, item)
        emit_push(emitter, bound);
    return SUBSCRIPT_SLICE;
}

// Pushes the items of an INDEX, and gives its form, which the program owns.
static const char *push_items(Emitter *emitter, const AstNode *index) {
    char *form = arena_alloc(&emitter->builder->arena, index->count, 1);
    if (!form)
        return "";
    size_t length = 0;
    for (const AstNode *item = index->first->next; item; item = item->next)
        form[length++] = push_item(emitter, item);
    return form;
}

// Pushes the items of a path's first `count` steps, and fills those in.
static void push_steps(Emitter *emitter, const AstNode *node, ConstantStep *steps, int count) {
    if (count == 0)
        return;
    push_steps(emitter, node->first, steps, count - 1);
    ConstantStep *step = &steps[count - 1];
    int base = emitter->top;
    if (node->kind == NODE_MEMBER)
        step->key = emitter_string(emitter, node->symbol);
    else
        step->form = push_items(emitter, node);
    step->registers = emitter->top - base;
}

// Pushes the items of all its steps, and gives the path's constant.
static int push_path(Emitter *emitter, const AstNode *node) {
    int count = ast_path_length(node);
    ConstantStep *steps = arena_alloc(&emitter->builder->arena, (size_t)count, sizeof *steps);
    if (!steps)
        return 0;
    int base = emitter->top;
    push_steps(emitter, node, steps, count);
    return emitter_constant(emitter, (Constant){CONSTANT_PATH, .path = {steps, count, emitter->top - base}});
}

static void emit_steps(Emitter *emitter, const AstNode *node, const AstNode *taken, int destination);

// Evaluates what a step is applied to into a register that it takes. A variable is left in its own, if `may_stay`.
static int emit_whole(Emitter *emitter, const AstNode *step, const AstNode *taken, bool may_stay) {
    const AstNode *whole = step->first;
    if (!ast_is_step(whole))
        return may_stay ? emit_operand(emitter, whole) : emit_push(emitter, whole);
    int place = emitter->top;
    emit_steps(emitter, whole, taken, place);
    return emitter_keep(emitter, place);
}

// How many single indices, up to `last`, can have their items evaluated before any of them is applied.
static int count_indices(const AstNode *last, const AstNode *taken) {
    int count = 1;
    for (const AstNode *step = last; count < MAX_JOINED_INDICES && !step->last->has_block; step = step->first) {
        if (step->first == taken || !is_single_index(step->first) || step->first->last->has_block)
            break;
        count++;
    }
    return count;
}

// The INDEX instructions of `x[i][j + 1]` are adjacent, so that the VM can read an element with no view of `x[i]`.
static void emit_indices(Emitter *emitter, const AstNode *last, const AstNode *taken, int destination) {
    const AstNode *steps[MAX_JOINED_INDICES];
    int items[MAX_JOINED_INDICES];
    int count = count_indices(last, taken);
    steps[count - 1] = last;
    for (int i = count - 1; i > 0; i--)
        steps[i - 1] = steps[i]->first;
    int whole = emit_whole(emitter, steps[0], taken, !steps[0]->last->has_block);
    for (int i = 0; i < count; i++)
        items[i] = emit_operand(emitter, steps[i]->last);
    for (int i = 0; i < count; i++) {
        int part = i + 1 < count ? emitter_reserve(emitter, 1) : destination;
        emit(emitter, steps[i]->span, OP_INDEX, part, whole, items[i]);
        whole = part;
    }
}

static void emit_step(Emitter *emitter, const AstNode *step, const AstNode *taken, int destination) {
    if (step->kind == NODE_MEMBER) {
        int whole = emit_whole(emitter, step, taken, true);
        emit(emitter, step->span, OP_FIELD, destination, whole, emitter_string(emitter, step->symbol));
    } else if (is_single_index(step)) {
        emit_indices(emitter, step, taken, destination);
    } else {
        int whole = emit_whole(emitter, step, taken, false);
        const char *form = push_items(emitter, step);
        int constant = emitter_string(emitter, job_symbol(emitter->job, form, strlen(form)));
        emit(emitter, step->span, OP_SUBSCRIPT, destination, whole, constant);
    }
}

// Reads a part of a holder in one instruction, which sees whether anything else holds a value on the way.
static void emit_taken(Emitter *emitter, const AstNode *node, int destination) {
    int whole = ast_path_root(node)->variable->index;
    if (node->first->kind == NODE_NAME && node->kind == NODE_MEMBER) {
        emit(emitter, node->span, OP_FIELD, destination, whole, emitter_string(emitter, node->symbol));
        emitter_flag(emitter, TAKES_PART);
    } else if (node->first->kind == NODE_NAME && is_single_index(node)) {
        emit(emitter, node->span, OP_INDEX, destination, whole, emit_operand(emitter, node->last));
        emitter_flag(emitter, TAKES_PART);
    } else {
        int part = emitter->top;
        emit(emitter, node->extent, OP_PART, part, whole, push_path(emitter, node));
        emitter_flag(emitter, TAKES_PART);
        emit_move(emitter, node->extent, destination, emitter_keep(emitter, part));
    }
}

// `taken` is the start of the path that may be taken out of its holder, or NULL.
static void emit_steps(Emitter *emitter, const AstNode *node, const AstNode *taken, int destination) {
    if (node->variable) // A member of a library namespace has been resolved.
        emit_variable(emitter, node->variable, node->extent, destination);
    else if (node == taken)
        emit_taken(emitter, node, destination);
    else
        emit_step(emitter, node, taken, destination);
}

void emit_part(Emitter *emitter, const AstNode *node, int destination) {
    emit_steps(emitter, node, holder_begin_read(node), destination);
    holder_end_read(node);
}

// An operand of WITH_ITEM. It is copied if it is the value that is being updated, or might be rebound before its use.
static int emit_item_operand(Emitter *emitter, const AstNode *node, int whole, bool may_stay) {
    bool is_whole =
        node->kind == NODE_NAME && node->variable->place == PLACE_REGISTER && node->variable->index == whole;
    if (may_stay && !is_whole)
        return emit_operand(emitter, node);
    return emit_push(emitter, node);
}

// For the instruction that reads the old part, in `x[i] += v` and the like.
static int old_part_flags(const Holder *holder, const AstNode *path) {
    return holder_is_done_with(holder, path) ? ASSIGNS | TAKES_PART : ASSIGNS;
}

// For a path that is one index, which needs no run of registers.
static void emit_with_item(Emitter *emitter, const AstNode *node, int whole, const Holder *holder) {
    const AstNode *path = node->first->next;
    const AstNode *new_part = node->last;
    int index = emit_item_operand(emitter, path->last, whole, !new_part->has_block);
    int value;
    if (new_part->kind == NODE_OPERATION) {
        value = emitter_reserve(emitter, 1);
        emit(emitter, node->span, OP_INDEX, value, whole, index);
        emitter_flag(emitter, old_part_flags(holder, path));
        emit_operation(emitter, new_part, value, value);
    } else {
        value = emit_item_operand(emitter, new_part, whole, true);
    }
    emit(emitter, node->span, OP_WITH_ITEM, whole, index, value);
}

static void emit_with_path(Emitter *emitter, const AstNode *node, int whole, const Holder *holder) {
    const AstNode *path = node->first->next;
    const AstNode *new_part = node->last;
    int items = emitter->top;
    int constant = push_path(emitter, path);
    if (new_part->kind == NODE_OPERATION) {
        // The items are evaluated once and used twice, so PART consumes a copy of them.
        int value = emitter->top;
        for (int item = items; item < value; item++)
            emit_move(emitter, node->span, emitter_reserve(emitter, 1), item);
        emit(emitter, node->span, OP_PART, value, whole, constant);
        emitter_flag(emitter, old_part_flags(holder, path));
        emit_operation(emitter, new_part, emitter_keep(emitter, value), value);
    } else {
        emit_push(emitter, new_part);
    }
    emit(emitter, node->span, OP_WITH, whole, items, constant);
}

// Whether it is as `x = x with …`, and can work in the register of x.
static bool updates_destination(const AstNode *node, int destination) {
    const AstNode *operand = node->first;
    if (operand->kind != NODE_NAME || operand->variable->place != PLACE_REGISTER)
        return false;
    return operand->variable->index == destination && holder_can_be_variable(operand->variable, node);
}

void emit_with(Emitter *emitter, const AstNode *node, int destination) {
    const AstNode *path = node->first->next;
    assert(ast_path_root(path)->kind == NODE_WHOLE);
    bool is_direct = updates_destination(node, destination);
    int whole = is_direct ? destination : emitter->top;
    const Holder *holder = holder_open(emitter, node->first, whole, path, path, NULL);
    if (!is_direct)
        emit_push(emitter, node->first);
    if (path->first->kind == NODE_WHOLE && is_single_index(path))
        emit_with_item(emitter, node, whole, holder);
    else
        emit_with_path(emitter, node, whole, holder);
    if (node->assigns)
        emitter_flag(emitter, ASSIGNS);
    emit_move(emitter, node->span, destination, whole);
}
