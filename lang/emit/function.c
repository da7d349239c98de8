// Code for functions, `do` blocks and the top level of a source.
#include <assert.h>

#include "lang/emit/emitter.h"

static const char *copy_name(Emitter *emitter, const Symbol *name) {
    if (!name)
        return NULL;
    return arena_string(&emitter->builder->arena, name->text, name->length);
}

static const AstNode *pattern_of(const AstNode *parameter) {
    if (parameter->kind == NODE_NAMED || parameter->kind == NODE_SPREAD)
        return parameter->first;
    return parameter;
}

static void describe_parameters(Emitter *emitter, const AstNode *function, Prototype *prototype) {
    Parameter *parameters = arena_alloc(&emitter->builder->arena, function->count - 1, sizeof *parameters);
    if (!parameters)
        return;
    prototype->parameters = parameters;
    for (const AstNode *node = function->first; node != function->last; node = node->next) {
        assert(!prototype->has_rest); // Only the last parameter can take the rest.
        const AstNode *pattern = pattern_of(node);
        Parameter *parameter = &parameters[prototype->parameter_count++];
        if (pattern->kind == NODE_NAME && !pattern_is_wildcard(pattern))
            parameter->name = copy_name(emitter, pattern->symbol);
        parameter->span = node->extent;
        parameter->has_default = node->kind == NODE_NAMED;
        prototype->has_rest = node->kind == NODE_SPREAD;
    }
}

// A capture that nothing reads has no number, and takes no place in the closure.
static bool is_captured(const Variable *variable) {
    return variable->place == PLACE_CAPTURE && variable->index >= 0;
}

// For a named function of a REPL entry: notes the globals that it captured, so that a later entry can be warned when
// one has been rebound.
static void describe_captures(Emitter *emitter, Prototype *prototype) {
    const FunctionScope *function = emitter->function;
    if (emitter->job->options->kind != SOURCE_ENTRY || !function->name || function->captures->count == 0)
        return;
    const char **names = arena_alloc(&emitter->builder->arena, function->captures->count, sizeof *names);
    if (!names)
        return;
    prototype->captured_globals = names;
    for (const Variable *variable = function->stand_ins; variable; variable = variable->next)
        if (is_captured(variable) && variable->outer->place == PLACE_GLOBAL && variable->name != function->name)
            names[variable->index] = copy_name(emitter, variable->name);
}

static void emit_parameters(Emitter *emitter, const AstNode *function) {
    int argument = emitter_reserve(emitter, (int)function->count - 1);
    for (const AstNode *node = function->first; node != function->last; node = node->next, argument++) {
        const AstNode *pattern = pattern_of(node);
        if (node->kind == NODE_NAMED) {
            JumpList given = NO_JUMPS;
            emit(emitter, node->extent, OP_JUMP_IF_GIVEN, argument, 0, 0);
            emitter_defer_jump(emitter, &given);
            emit_into(emitter, node->last, argument);
            emitter_land(emitter, given);
        }
        if (pattern->kind == NODE_NAME && pattern->variable)
            pattern->variable->index = argument;
        emit_pattern_variables(emitter, pattern);
        emit_pattern(emitter, pattern, argument);
    }
}

// A capture or a global that the code rebinds becomes an ordinary variable. So does every capture of a `do` block,
// which can then be moved at its last use: `step(x) = do { x with [0] = 1 }` is in place.
static void emit_copies(Emitter *emitter, SourceSpan span) {
    for (Variable *variable = emitter->function->stand_ins; variable; variable = variable->next) {
        bool taken = emitter->function->kind == PROTOTYPE_BLOCK && is_captured(variable);
        if (!variable->copied && !taken)
            continue;
        int copy = emitter_reserve(emitter, 1);
        if (taken)
            emit(emitter, span, OP_TAKE_CAPTURE, copy, variable->index, 0);
        else
            emit_variable(emitter, variable, span, copy);
        variable->place = PLACE_REGISTER;
        variable->index = copy;
    }
}

static bool finish(Emitter *emitter, Prototype prototype) {
    const FunctionScope *function = emitter->function;
    prototype.kind = function->kind;
    prototype.name = copy_name(emitter, function->name);
    prototype.register_count = emitter->register_count;
    if (function->captures)
        prototype.capture_count = (int)function->captures->count;
    emitter->job->arena.failed |= emitter->builder->arena.failed;
    if (emitter->job->arena.failed || !liveness_finish(emitter, &prototype))
        return false;
    emitter->builder->prototypes[function->prototype] = prototype;
    return true;
}

static void compile_function(const Emitter *outer, const AstNode *node) {
    Emitter emitter = {.job = outer->job, .builder = outer->builder, .function = node->function};
    Prototype prototype = {.defined_at = node->function->named_at};
    describe_parameters(&emitter, node, &prototype);
    describe_captures(&emitter, &prototype);
    emit_parameters(&emitter, node);
    emit_copies(&emitter, node->span);
    emit_result(&emitter, node->last, TO_RETURN);
    finish(&emitter, prototype);
}

// Makes the closure of a function that has been compiled.
static void emit_captures(Emitter *emitter, const AstNode *node, int destination) {
    const Captures *captures = node->function->captures;
    int base = emitter->top;
    for (size_t i = 0; i < captures->count; i++)
        emit_variable(emitter, captures->items[i], node->span, emitter_reserve(emitter, 1));
    emit(emitter, node->span, OP_CLOSURE, destination, base, node->function->prototype);
    emitter->top = base;
}

void emit_closure(Emitter *emitter, const AstNode *node, int destination) {
    node->function->prototype = builder_add_prototype(emitter->builder);
    compile_function(emitter, node);
    emit_captures(emitter, node, destination);
}

const AstNode *emit_definitions(Emitter *emitter, const AstNode *first) {
    const Captures *captures = first->last->function->captures;
    const AstNode *last = first;
    for (const AstNode *node = first; node && node->kind == NODE_DEFINE && node->last->function->captures == captures;
         node = node->next) {
        node->last->function->prototype = builder_add_prototype(emitter->builder);
        emit_pattern_variables(emitter, node->first);
        last = node;
    }
    for (const AstNode *node = first; node != last->next; node = node->next)
        compile_function(emitter, node->last);
    int closure = emitter->top;
    int sibling = closure + 1;
    emit_captures(emitter, first->last, closure);
    for (const AstNode *node = first->next; node != last->next; node = node->next) {
        emit(emitter, node->span, OP_SIBLING, sibling, closure, node->last->function->prototype);
        emit_pattern(emitter, node->first, sibling);
    }
    emit_pattern(emitter, first->first, closure);
    return last;
}

static bool is_exported(const Emitter *emitter, const Variable *variable) {
    return !symbol_is_private(variable->name) || emitter->job->options->kind == SOURCE_LIBRARY_MODULE;
}

static void emit_exports(Emitter *emitter, const TopLevel *top) {
    SourceSpan span = {0, 0};
    int count = 0;
    for (const Variable *variable = top->variables; variable; variable = variable->next)
        count += is_exported(emitter, variable);
    Symbol **names = arena_alloc(&emitter->job->arena, (size_t)count, sizeof(Symbol *));
    uint32_t *places = arena_alloc(&emitter->builder->arena, (size_t)count, sizeof *places);
    if (!names || !places)
        return;
    emitter->builder->exports_at = places;
    int record = emitter_reserve(emitter, count);
    int position = count; // The variables are listed from the last, and the record has them from the first.
    for (const Variable *variable = top->variables; variable; variable = variable->next) {
        if (is_exported(emitter, variable)) {
            names[--position] = variable->name;
            places[position] = variable->bound_at->span.offset;
            emit_variable(emitter, variable, span, record + position);
        }
    }
    emitter->builder->exports = emitter_keys(emitter, names, (size_t)count);
    emit(emitter, span, OP_RECORD, record, record, emitter->builder->exports);
    emit(emitter, span, OP_RETURN, record, 0, 0);
}

bool emit_top_level(CompileJob *job, ProgramBuilder *builder, const AstNode *program, TopLevel *top) {
    assert(!job_failed(job));
    top->function.prototype = builder_add_prototype(builder);
    Emitter emitter = {.job = job, .builder = builder, .function = &top->function};
    emit_copies(&emitter, (SourceSpan){0, 0});
    if (top->function.kind == PROTOTYPE_MODULE) {
        emit_statements(&emitter, program, TO_DROP);
        emit_exports(&emitter, top);
    } else {
        emit_statements(&emitter, program, TO_RETURN);
    }
    if (!finish(&emitter, (Prototype){0}))
        return false;
    return !job_failed(job); // Liveness may have found a binding that is never read.
}
