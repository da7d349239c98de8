// Code for statements, and for the expressions that hold them.
#include <assert.h>
#include <string.h>

#include "lang/emit/emitter.h"
#include "lang/hints/unread.h"

static void emit_return(Emitter *emitter, SourceSpan span, int value) {
    VmOpcode opcode = function_may_run_actions(emitter->function) ? OP_RETURN_RUN : OP_RETURN;
    emit(emitter, span, opcode, value, 0, 0);
}

static bool calls_library(Emitter *emitter, const AstNode *node, const char *name) {
    const LibraryName *function = library_callee_of(emitter->job, node);
    return function && strcmp(function->name, name) == 0;
}

// A statement whose value is not used. Where actions may run, it is run if it is one. Any other value but none is an
// error, unless it comes from `!` or `debug`, which are written for their effect.
static void emit_dropped(Emitter *emitter, const AstNode *node) {
    bool may_run = function_may_run_actions(emitter->function);
    if (node->kind == NODE_RUN || calls_library(emitter, node, "debug")) {
        int value = emit_push(emitter, node);
        if (may_run)
            emit(emitter, node->extent, OP_RUN_STATEMENT, value, true, 0);
    } else if (may_run) {
        emit_run(emitter, node, OP_RUN_STATEMENT, node->extent);
    } else {
        emit(emitter, node->extent, OP_DISCARD, emit_operand(emitter, node), 0, 0);
    }
}

void emit_result(Emitter *emitter, const AstNode *node, int destination) {
    int base = emitter->top;
    if (node->kind == NODE_IF)
        emit_if(emitter, node, destination);
    else if (node->kind == NODE_BLOCK)
        emit_block(emitter, node, destination);
    else if (destination == TO_DROP)
        emit_dropped(emitter, node);
    else if (destination != TO_RETURN)
        emit_into(emitter, node, destination);
    else if (node->kind == NODE_CALL && emitter->function->kind == PROTOTYPE_FUNCTION)
        emit_return(emitter, node->extent, emit_call(emitter, node, true));
    else
        emit_return(emitter, node->extent, emit_operand(emitter, node));
    emitter->top = base;
}

static void emit_none(Emitter *emitter, SourceSpan span, int destination) {
    AstNode none = {.kind = NODE_NONE, .span = span, .extent = span};
    if (destination != TO_DROP)
        emit_result(emitter, &none, destination);
}

void emit_if(Emitter *emitter, const AstNode *node, int destination) {
    JumpList done = NO_JUMPS;
    const AstNode *part = node->first;
    while (part && part->next) {
        const AstNode *condition = part;
        const AstNode *block = part->next;
        part = block->next;
        JumpList otherwise = NO_JUMPS;
        emit_branch(emitter, condition, false, &otherwise);
        emit_block(emitter, block, destination);
        // A branch jumps over the code that follows it, unless it has returned or there is none.
        bool has_code_after = part || destination != TO_DROP;
        if (destination != TO_RETURN && has_code_after)
            emit_jump(emitter, node->span, &done);
        emitter_land(emitter, otherwise);
    }
    if (part)
        emit_block(emitter, part, destination);
    else
        emit_none(emitter, node->span, destination);
    emitter_land(emitter, done);
}

// Whether a pattern is one name, whose variable lives in a register.
static bool is_local_name(const AstNode *pattern) {
    return pattern->kind == NODE_NAME && pattern->variable && pattern->variable->place == PLACE_REGISTER;
}

static bool needs_register(const AstNode *pattern) {
    return is_local_name(pattern) && pattern->variable->index < 0;
}

void emit_pattern_variables(Emitter *emitter, const AstNode *pattern) {
    if (needs_register(pattern))
        pattern->variable->index = emitter_reserve(emitter, 1);
    if (pattern->kind == NODE_BIND)
        emit_pattern_variables(emitter, pattern->first);
    else
        FOR_EACH_CHILD (part, pattern)
            emit_pattern_variables(emitter, part);
}

// Where to put a value that a pattern is about to be bound to.
static int register_for(Emitter *emitter, const AstNode *pattern) {
    if (is_local_name(pattern))
        return pattern->variable->index;
    return emitter_reserve(emitter, 1);
}

static void emit_binding(Emitter *emitter, const AstNode *statement);

void emit_pattern(Emitter *emitter, const AstNode *pattern, int value) {
    int base = emitter->top;
    if (pattern->kind == NODE_BIND) {
        AstNode *matched = pattern->last->last;
        assert(matched->kind == NODE_MATCHED && value < emitter->top);
        matched->integer = value;
        emit_binding(emitter, pattern);
    } else if (pattern->kind == NODE_TUPLE) {
        int item = emitter_reserve(emitter, (int)pattern->count);
        emit(emitter, pattern->span, OP_UNPACK, item, value, (int)pattern->count);
        FOR_EACH_CHILD (part, pattern)
            emit_pattern(emitter, part, item++);
    } else if (pattern->kind == NODE_RECORD) {
        FOR_EACH_CHILD (field, pattern) {
            int place = register_for(emitter, field->first);
            emit(emitter, field->span, OP_FIELD, place, value, emitter_string(emitter, field->symbol));
            emit_pattern(emitter, field->first, place);
            emitter->top = base;
        }
    } else if (pattern->variable && pattern->variable->place == PLACE_GLOBAL) {
        emit(emitter, pattern->span, OP_STORE_GLOBAL, value, emitter_string(emitter, pattern->symbol), 0);
    } else if (pattern->variable) {
        // A capture that is rebound has been copied to a register.
        assert(pattern->variable->place == PLACE_REGISTER && pattern->variable->index >= 0);
        emit_move(emitter, pattern->span, pattern->variable->index, value);
    }
    emitter->top = base;
}

static void emit_bound_value(Emitter *emitter, const AstNode *statement, int destination) {
    int base = emitter->top;
    if (statement->kind == NODE_IMPORT)
        emit(emitter, statement->extent, OP_IMPORT, destination, statement->import->module, 0);
    else if (statement->kind == NODE_PERFORM)
        emit_move(emitter, statement->span, destination, emit_run(emitter, statement->last, OP_RUN, statement->span));
    else
        emit_into(emitter, statement->last, destination);
    emitter->top = base;
}

// Whether it is as `(a, b) = (b, a + b)`, which needs no tuple.
static bool is_parallel(const AstNode *statement) {
    const AstNode *pattern = statement->first;
    const AstNode *value = statement->last;
    if (statement->kind != NODE_BIND || pattern->kind != NODE_TUPLE || value->kind != NODE_TUPLE ||
        pattern->count != value->count)
        return false;
    FOR_EACH_CHILD (item, value)
        if (item->kind == NODE_SPREAD)
            return false;
    return true;
}

static bool has_path(const AstNode *pattern) {
    FOR_EACH_CHILD (part, pattern)
        if (part->kind == NODE_BIND)
            return true;
    return false;
}

static void emit_pattern_binding(Emitter *emitter, const AstNode *statement) {
    const AstNode *pattern = statement->first;
    emit_pattern_variables(emitter, pattern);
    int base = emitter->top;
    int value = base;
    if (is_parallel(statement)) {
        bool updates = has_path(pattern);
        FOR_EACH_CHILD (item, statement->last) {
            emit_push(emitter, item);
            if (item->kind == NODE_INDEX && updates)
                emitter_flag(emitter, COPIES_PART);
        }
        FOR_EACH_CHILD (part, pattern)
            emit_pattern(emitter, part, value++);
    } else {
        emit_bound_value(emitter, statement, value);
        emit_pattern(emitter, pattern, emitter_keep(emitter, value));
    }
    emitter->top = base;
}

// Asks liveness.c to report the binding if its value is never read.
static void emit_binding_mark(Emitter *emitter, const AstNode *name) {
    emit(emitter, name->span, OP_MOVE, name->variable->index, name->variable->index, 0);
    if (!emitter->job->arena.failed)
        emitter->drafts[emitter->count - 1].binding = name;
}

static void emit_binding(Emitter *emitter, const AstNode *statement) {
    const AstNode *name = statement->first;
    if (!is_local_name(name)) {
        emit_pattern_binding(emitter, statement);
        return;
    }
    // A new variable takes the register at `top`, so its value is put there first.
    int destination = needs_register(name) ? emitter->top : name->variable->index;
    emit_bound_value(emitter, statement, destination);
    emit_pattern_variables(emitter, name);
    assert(name->variable->index == destination);
    if (unread_is_mistake(emitter->function, name))
        emit_binding_mark(emitter, name);
}

// Gives the jumps that the body's `break` and `continue` statements make.
static LoopJumps emit_loop_body(Emitter *emitter, const AstNode *body) {
    LoopJumps loop = {NO_JUMPS, NO_JUMPS};
    LoopJumps *outer = emitter->loop;
    emitter->loop = &loop;
    emit_block(emitter, body, TO_DROP);
    emitter->loop = outer;
    return loop;
}

static void emit_while(Emitter *emitter, const AstNode *node) {
    int start = (int)emitter->count;
    JumpList done = NO_JUMPS;
    emit_branch(emitter, node->first, false, &done);
    LoopJumps loop = emit_loop_body(emitter, node->last);
    emit_jump(emitter, node->span, &loop.continues);
    emitter_land_at(emitter, loop.continues, start);
    emitter_land(emitter, done);
    emitter_land(emitter, loop.breaks);
}

// Whether it is a call of `range` whose arguments are in the order of its parameters. Only a third, `delta`, may be
// named.
static bool is_plain_range(Emitter *emitter, const AstNode *sequence) {
    if (!calls_library(emitter, sequence, "range"))
        return false;
    FOR_EACH_CHILD (argument, sequence) {
        bool is_third = argument == sequence->last && sequence->count == 1 + LOOP_REGISTERS;
        if (argument->kind == NODE_SPREAD || (argument->kind == NODE_NAMED && !is_third))
            return false;
    }
    return true;
}

// Pushes a sequence that is only to be gone over.
static void emit_zipped(Emitter *emitter, const AstNode *sequence) {
    if (!calls_library(emitter, sequence, "zip") || sequence->last->kind == NODE_NAMED) {
        emit_push(emitter, sequence);
        return;
    }
    int sources = emit_tuple(emitter, sequence->span, sequence->first->next, NULL);
    emit(emitter, sequence->span, OP_ZIP, sources, 1, sequence->first->variable->index);
}

static void emit_iterated(Emitter *emitter, const AstNode *sequence) {
    if (!calls_library(emitter, sequence, "enumerate") || sequence->count != 2 || sequence->last->kind == NODE_SPREAD) {
        emit_zipped(emitter, sequence);
        return;
    }
    int source = emitter->top;
    emit_zipped(emitter, sequence->last);
    emit(emitter, sequence->span, OP_ENUMERATE, source, 1, sequence->first->variable->index);
}

static int emit_loop_state(Emitter *emitter, const AstNode *sequence) {
    int state = emitter->top;
    if (is_plain_range(emitter, sequence)) {
        for (const AstNode *argument = sequence->first->next; argument; argument = argument->next)
            emit_push(emitter, argument->kind == NODE_NAMED ? argument->last : argument);
        emit(emitter, sequence->span, OP_ITERATE_RANGE, state, emitter->top - state, sequence->first->variable->index);
    } else {
        emit_iterated(emitter, sequence);
        emit(emitter, sequence->extent, OP_ITERATE, state, function_may_run_actions(emitter->function), 0);
    }
    emitter_keep(emitter, state + LOOP_REGISTERS - 1);
    return state;
}

static void emit_for(Emitter *emitter, const AstNode *node) {
    const AstNode *pattern = node->first;
    const AstNode *sequence = pattern->next;
    int state = emit_loop_state(emitter, sequence);
    JumpList test = NO_JUMPS;
    emit_jump(emitter, node->span, &test);
    int body = (int)emitter->count;
    emit_pattern_variables(emitter, pattern);
    int item = register_for(emitter, pattern);
    emit_pattern(emitter, pattern, item);
    LoopJumps loop = emit_loop_body(emitter, node->last);
    emitter_land(emitter, test);
    emitter_land(emitter, loop.continues);
    emit(emitter, sequence->extent, OP_NEXT, state, item, body);
    emitter_land(emitter, loop.breaks);
    emit(emitter, node->span, OP_CLEAR, state, LOOP_REGISTERS, 0);
    emitter->top = state;
}

static void emit_loop_exit(Emitter *emitter, const AstNode *statement) {
    LoopJumps *loop = emitter->loop;
    assert(loop);
    emit_jump(emitter, statement->span, statement->kind == NODE_BREAK ? &loop->breaks : &loop->continues);
}

void emit_statements(Emitter *emitter, const AstNode *block, int destination) {
    for (const AstNode *statement = block->first; statement; statement = statement->next) {
        switch (statement->kind) {
        case NODE_BIND:
        case NODE_PERFORM:
        case NODE_IMPORT: emit_binding(emitter, statement); break;
        case NODE_DEFINE: statement = emit_definitions(emitter, statement); break;
        case NODE_FOR: emit_for(emitter, statement); break;
        case NODE_WHILE: emit_while(emitter, statement); break;
        case NODE_BREAK:
        case NODE_CONTINUE: emit_loop_exit(emitter, statement); break;
        case NODE_RETURN: emit_result(emitter, statement->first, TO_RETURN); break;
        default: emit_result(emitter, statement, statement->next ? TO_DROP : destination); break;
        }
    }
    if (!block->last)
        emit_none(emitter, block->span, destination);
    else if (!ast_is_expression(block->last) && (block->last->kind != NODE_RETURN || destination != TO_RETURN))
        emit_none(emitter, block->last->extent, destination);
}

void emit_block(Emitter *emitter, const AstNode *block, int destination) {
    int base = emitter->top;
    emit_statements(emitter, block, destination);
    emitter->top = base;
}
