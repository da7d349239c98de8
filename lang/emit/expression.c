// Code for expressions and conditions.
#include <assert.h>

#include "lang/emit/emitter.h"

// For each operator: its instruction, and its special forms, of which 0 means that there is none.
static const struct {
    VmOpcode plain, with_integer, branch, branch_with_integer;
} forms[] = {
    [OPERATOR_ADD] = {.plain = OP_ADD, .with_integer = OP_ADD_INT},
    [OPERATOR_SUBTRACT] = {.plain = OP_SUB, .with_integer = OP_SUB_INT},
    [OPERATOR_MULTIPLY] = {.plain = OP_MUL, .with_integer = OP_MUL_INT},
    [OPERATOR_DIVIDE] = {.plain = OP_DIV, .with_integer = OP_DIV_INT},
    [OPERATOR_FLOOR_DIVIDE] = {.plain = OP_FLOOR_DIV, .with_integer = OP_FLOOR_DIV_INT},
    [OPERATOR_MODULO] = {.plain = OP_MOD, .with_integer = OP_MOD_INT},
    [OPERATOR_POWER] = {.plain = OP_POW},
    [OPERATOR_MATMUL] = {.plain = OP_MATMUL},
    [OPERATOR_BOTH] = {.plain = OP_AND},
    [OPERATOR_EITHER] = {.plain = OP_OR},
    [OPERATOR_EQUAL] = {.plain = OP_EQ, .branch = OP_BRANCH_EQ, .branch_with_integer = OP_BRANCH_EQ_INT},
    [OPERATOR_NOT_EQUAL] = {.plain = OP_NE, .branch = OP_BRANCH_NE, .branch_with_integer = OP_BRANCH_NE_INT},
    [OPERATOR_LESS] = {.plain = OP_LT, .branch = OP_BRANCH_LT, .branch_with_integer = OP_BRANCH_LT_INT},
    [OPERATOR_LESS_EQUAL] = {.plain = OP_LE, .branch = OP_BRANCH_LE, .branch_with_integer = OP_BRANCH_LE_INT},
    [OPERATOR_GREATER] = {.plain = OP_GT, .branch = OP_BRANCH_GT, .branch_with_integer = OP_BRANCH_GT_INT},
    [OPERATOR_GREATER_EQUAL] = {.plain = OP_GE, .branch = OP_BRANCH_GE, .branch_with_integer = OP_BRANCH_GE_INT},
};

static bool is_small_integer(const AstNode *node) {
    return node->kind == NODE_INTEGER && node->integer >= INT32_MIN && node->integer <= INT32_MAX;
}

int emit_push(Emitter *emitter, const AstNode *node) {
    emit_into(emitter, node, emitter->top);
    return emitter_reserve(emitter, 1);
}

int emit_operand(Emitter *emitter, const AstNode *node) {
    if (node->kind == NODE_NAME && node->variable->place == PLACE_REGISTER) {
        assert(node->variable->index >= 0);
        return node->variable->index;
    }
    return emit_push(emitter, node);
}

// As emit_operand, for one that waits while `later` is evaluated, and so must be copied if that might rebind it.
static int emit_operand_before(Emitter *emitter, const AstNode *node, const AstNode *later) {
    if (later->has_block)
        return emit_push(emitter, node);
    return emit_operand(emitter, node);
}

void emit_variable(Emitter *emitter, const Variable *variable, SourceSpan span, int destination) {
    assert(variable);
    switch (variable->place) {
    case PLACE_REGISTER: emit_move(emitter, span, destination, variable->index); break;
    case PLACE_CAPTURE: emit(emitter, span, OP_LOAD_CAPTURE, destination, variable->index, 0); break;
    case PLACE_SIBLING: emit(emitter, span, OP_LOAD_SIBLING, destination, variable->sibling->prototype, 0); break;
    case PLACE_GLOBAL:
        emit(emitter, span, OP_LOAD_GLOBAL, destination, emitter_string(emitter, variable->name), 0);
        break;
    case PLACE_LIBRARY: emit(emitter, span, OP_LOAD_LIBRARY, destination, variable->index, 0); break;
    }
}

static void emit_number(Emitter *emitter, const AstNode *node, int destination) {
    assert(!node->too_large);
    if (is_small_integer(node)) {
        emit(emitter, node->span, OP_LOAD_INT, destination, (int)node->integer, 0);
        return;
    }
    Constant constant;
    if (node->kind == NODE_INTEGER)
        constant = (Constant){CONSTANT_INT, .integer = node->integer};
    else if (node->kind == NODE_FLOAT)
        constant = (Constant){CONSTANT_FLOAT, .number = node->real};
    else
        constant = (Constant){CONSTANT_IMAGINARY, .number = node->real};
    emit(emitter, node->span, OP_LOAD_CONSTANT, destination, emitter_constant(emitter, constant), 0);
}

void emit_operation(Emitter *emitter, const AstNode *operation, int left, int destination) {
    const AstNode *right = operation->first;
    VmOpcode with_integer = forms[operation->op].with_integer;
    if (with_integer && is_small_integer(right))
        emit(emitter, operation->span, with_integer, destination, left, (int)right->integer);
    else
        emit(emitter, operation->span, forms[operation->op].plain, destination, left, emit_operand(emitter, right));
    if (operation->assigns)
        emitter_flag(emitter, ASSIGNS);
}

// Evaluates the left operand of a chain's last operation.
static int emit_chain_start(Emitter *emitter, const AstNode *chain) {
    int base = emitter->top;
    int left = emit_operand_before(emitter, chain->first, chain->first->next);
    for (const AstNode *operation = chain->first->next; operation->next; operation = operation->next) {
        emit_operation(emitter, operation, left, base);
        emitter->top = base;
        left = emitter_reserve(emitter, 1);
    }
    return left;
}

// Emits a branch with no target yet. A comparison and its branch are one instruction.
static void emit_test(Emitter *emitter, const AstNode *condition) {
    if (condition->kind != NODE_CHAIN || !forms[condition->last->op].branch) {
        emit(emitter, condition->extent, OP_BRANCH, emit_operand(emitter, condition), 0, 0);
        return;
    }
    const AstNode *comparison = condition->last;
    const AstNode *right = comparison->first;
    int left = emit_chain_start(emitter, condition);
    if (is_small_integer(right))
        emit(emitter, comparison->span, forms[comparison->op].branch_with_integer, left, (int)right->integer, 0);
    else
        emit(emitter, comparison->span, forms[comparison->op].branch, left, emit_operand(emitter, right), 0);
}

void emit_branch(Emitter *emitter, const AstNode *condition, bool value, JumpList *jumps) {
    int base = emitter->top;
    if (condition->kind == NODE_NOT) {
        emit_branch(emitter, condition->first, !value, jumps);
    } else if (condition->kind == NODE_AND || condition->kind == NODE_OR) {
        bool decisive = condition->kind == NODE_OR; // the value of an operand that settles the whole
        JumpList skips = NO_JUMPS;
        for (const AstNode *operand = condition->first; operand->next; operand = operand->next)
            emit_branch(emitter, operand, decisive, decisive == value ? jumps : &skips);
        emit_branch(emitter, condition->last, value, jumps);
        emitter_land(emitter, skips);
    } else {
        emit_test(emitter, condition);
        emitter_defer_jump(emitter, jumps);
        if (value)
            emitter_flag(emitter, BRANCH_IF_TRUE);
    }
    emitter->top = base;
}

static void emit_logical(Emitter *emitter, const AstNode *node, int destination) {
    JumpList if_false = NO_JUMPS;
    JumpList done = NO_JUMPS;
    emit_branch(emitter, node, false, &if_false);
    emit(emitter, node->span, OP_LOAD_BOOL, destination, true, 0);
    emit_jump(emitter, node->span, &done);
    emitter_land(emitter, if_false);
    emit(emitter, node->span, OP_LOAD_BOOL, destination, false, 0);
    emitter_land(emitter, done);
}

static void emit_unary(Emitter *emitter, const AstNode *node, VmOpcode opcode, int destination) {
    int operand = emit_operand(emitter, node->first);
    emit(emitter, node->span, opcode, destination, operand, 0);
}

// For what can only be built at the top of the registers.
static int emit_pushed(Emitter *emitter, const AstNode *node) {
    switch (node->kind) {
    case NODE_FORMAT: return emit_format(emitter, node);
    case NODE_TENSOR: return emit_tensor(emitter, node);
    case NODE_TUPLE:
    case NODE_RECORD: return emit_container(emitter, node);
    case NODE_RUN: return emit_run(emitter, node->first, OP_RUN, node->span);
    default: return emit_call(emitter, node, false);
    }
}

void emit_into(Emitter *emitter, const AstNode *node, int destination) {
    int base = emitter->top;
    SourceSpan span = node->span;
    switch (node->kind) {
    case NODE_MATCHED: emit_move(emitter, node->span, destination, (int)node->integer); break;
    case NODE_NONE: emit(emitter, span, OP_LOAD_NONE, destination, 0, 0); break;
    case NODE_BOOLEAN: emit(emitter, span, OP_LOAD_BOOL, destination, (int)node->integer, 0); break;
    case NODE_INTEGER:
    case NODE_FLOAT:
    case NODE_IMAGINARY: emit_number(emitter, node, destination); break;
    case NODE_STRING:
        emit(emitter, span, OP_LOAD_CONSTANT, destination, emitter_string(emitter, node->symbol), 0);
        break;
    case NODE_NAME: emit_variable(emitter, node->variable, span, destination); break;
    case NODE_CHAIN: emit_operation(emitter, node->last, emit_chain_start(emitter, node), destination); break;
    case NODE_AND:
    case NODE_OR: emit_logical(emitter, node, destination); break;
    case NODE_NOT: emit_unary(emitter, node, OP_NOT, destination); break;
    case NODE_NEGATE: emit_unary(emitter, node, OP_NEGATE, destination); break;
    case NODE_INVERT: emit_unary(emitter, node, OP_INVERT, destination); break;
    case NODE_MEMBER:
    case NODE_INDEX: emit_part(emitter, node, destination); break;
    case NODE_WITH: emit_with(emitter, node, destination); break;
    case NODE_FUNCTION:
    case NODE_DO: emit_closure(emitter, node, destination); break;
    case NODE_IF: emit_if(emitter, node, destination); break;
    case NODE_BLOCK: emit_block(emitter, node, destination); break;
    default: emit_move(emitter, span, destination, emit_pushed(emitter, node)); break;
    }
    emitter->top = base;
}
