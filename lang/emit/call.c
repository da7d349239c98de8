// Code for calls, and for running actions.
#include <assert.h>

#include "lang/emit/emitter.h"

static const AstNode *first_of_kind(const AstNode *argument, AstKind kind) {
    while (argument && argument->kind != kind)
        argument = argument->next;
    return argument;
}

// The library function, if the call's arguments can be put in the order of its parameters here and now.
static const LibraryName *direct_callee(Emitter *emitter, const AstNode *call) {
    const LibraryName *function = library_callee_of(emitter->job, call);
    if (!function || first_of_kind(call->first->next, NODE_SPREAD))
        return NULL;
    return function;
}

static void push_absent(Emitter *emitter, SourceSpan span, int end) {
    while (emitter->top < end)
        emit(emitter, span, OP_LOAD_ABSENT, emitter_reserve(emitter, 1), 0, 0);
}

// The arguments are evaluated in the order in which they are written, each into its parameter's register.
static int emit_library_call(Emitter *emitter, const AstNode *call, const LibraryName *function, VmOpcode opcode) {
    const Signature *signature = &function->signature;
    const AstNode *argument = call->first->next;
    const AstNode *named = first_of_kind(argument, NODE_NAMED);
    int base = emitter->top;
    for (; argument != named && emitter->top - base < signature->positional; argument = argument->next)
        emit_push(emitter, argument);
    assert(emitter->top - base >= signature->required);
    assert(argument == named || signature->has_rest);
    if (signature->has_rest) {
        push_absent(emitter, call->span, base + signature->positional);
        emit_tuple(emitter, call->span, argument, named);
    }
    for (; named; named = named->next) {
        assert(named->kind == NODE_NAMED);
        int parameter = signature_find(signature, named->first->symbol->text);
        assert(parameter >= signature->required);
        int place = base + parameter;
        push_absent(emitter, call->span, place);
        if (place == emitter->top)
            emit_push(emitter, named->last);
        else
            emit_into(emitter, named->last, place);
    }
    emit(emitter, call->span, opcode, base, emitter->top - base, call->first->variable->index);
    return emitter_keep(emitter, base);
}

// A call with named or spread arguments passes a tuple of the positional ones, and a record of the named ones or none.
static int emit_spread_call(Emitter *emitter, const AstNode *call, const AstNode *arguments, bool is_tail) {
    const AstNode *named = first_of_kind(arguments, NODE_NAMED);
    int base = emit_push(emitter, call->first);
    emit_tuple(emitter, call->span, arguments, named);
    if (named)
        emit_record(emitter, call->span, named);
    else
        emit(emitter, call->span, OP_LOAD_NONE, emitter_reserve(emitter, 1), 0, 0);
    emit(emitter, call->span, is_tail ? OP_TAIL_CALL_SPREAD : OP_CALL_SPREAD, base, 2, 0);
    return emitter_keep(emitter, base);
}

// `arguments` are the call's own, or a copy of them in which the first has been evaluated.
static int emit_dynamic_call(Emitter *emitter, const AstNode *call, const AstNode *arguments, bool is_tail) {
    if (first_of_kind(arguments, NODE_NAMED) || first_of_kind(arguments, NODE_SPREAD))
        return emit_spread_call(emitter, call, arguments, is_tail);
    // A sibling shares the running closure, so it is not loaded; its register is only for the result.
    const AstNode *callee = call->first;
    bool is_sibling = callee->kind == NODE_NAME && callee->variable->place == PLACE_SIBLING;
    int base = is_sibling ? emitter_reserve(emitter, 1) : emit_push(emitter, callee);
    for (const AstNode *argument = arguments; argument; argument = argument->next)
        emit_push(emitter, argument);
    int count = emitter->top - base - 1;
    if (is_sibling)
        emit(emitter, call->span, is_tail ? OP_TAIL_CALL_SIBLING : OP_CALL_SIBLING, base, count,
             callee->variable->sibling->prototype);
    else
        emit(emitter, call->span, is_tail ? OP_TAIL_CALL : OP_CALL, base, count, 0);
    return emitter_keep(emitter, base);
}

int emit_call(Emitter *emitter, const AstNode *call, bool is_tail) {
    assert(call->kind == NODE_CALL);
    const LibraryName *function = direct_callee(emitter, call);
    if (function)
        return emit_library_call(emitter, call, function, OP_CALL_LIBRARY);
    const AstNode *first = call->first->next;
    if (!call->piped || (call->first->kind == NODE_NAME && !first->has_block))
        return emit_dynamic_call(emitter, call, first, is_tail);
    // In `x |> f`, x is evaluated before f. It waits in a register, and the call reads that as if it were a variable.
    Variable piped = {.place = PLACE_REGISTER, .index = emit_push(emitter, first)};
    AstNode argument = {.kind = NODE_NAME, .span = first->span, .next = first->next, .variable = &piped};
    int result = emit_dynamic_call(emitter, call, &argument, is_tail);
    if (is_tail)
        return result;
    emit_move(emitter, call->span, piped.index, result);
    return emitter_keep(emitter, piped.index);
}

int emit_run(Emitter *emitter, const AstNode *action, VmOpcode opcode, SourceSpan span) {
    assert(function_may_run_actions(emitter->function));
    const LibraryName *function = direct_callee(emitter, action);
    if (function && function->effect == EFFECT_ACTION)
        return emit_library_call(emitter, action, function, OP_RUN_LIBRARY);
    int result = emit_push(emitter, action);
    emit(emitter, span, opcode, result, 0, 0);
    return result;
}
