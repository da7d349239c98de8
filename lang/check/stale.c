#include "lang/check/stale.h"

#include <string.h>

// What the function's name may mean at one place. Where paths meet, the last of these wins.
typedef enum { NEVER_REACHED, OTHER_VALUE, FRESH_FUNCTION, STALE_FUNCTION } Meaning;

typedef struct {
    Meaning meaning;
    const AstNode *rebinding; // what made it stale
} PathState;

// The paths that leave a loop's body early.
typedef struct {
    PathState broken, continued;
} LoopExits;

typedef struct {
    const FunctionScope *function;
    LoopExits *loop; // the innermost
    StaleUse found;
} StaleSearch;

static PathState follow(StaleSearch *search, const AstNode *node, PathState state);

static PathState meet(PathState a, PathState b) {
    return b.meaning > a.meaning ? b : a;
}

// The function's name, and not another variable that is called the same inside an inner function.
static bool names_function(const FunctionScope *function, const AstNode *name) {
    if (name->symbol != function->name)
        return false;
    const Variable *variable = name->variable;
    while (variable && variable->function != function->parent)
        variable = variable->outer;
    return variable != NULL;
}

// For an expression in which the paths do not matter: a name, or an inner function, which captures as it is made.
static void look_for_use(StaleSearch *search, const AstNode *node, PathState state) {
    if (state.meaning != STALE_FUNCTION || search->found.use)
        return;
    if (node->kind == NODE_NAME && names_function(search->function, node))
        search->found = (StaleUse){node, state.rebinding};
    FOR_EACH_CHILD (child, node)
        look_for_use(search, child, state);
}

static bool has_captured(const FunctionScope *function, const Variable *variable) {
    for (const Variable *stand_in = function->stand_ins; stand_in; stand_in = stand_in->next)
        if (stand_in->outer == variable && stand_in->read_at)
            return true;
    return false;
}

static PathState follow_pattern(const StaleSearch *search, const AstNode *pattern, PathState state) {
    FOR_EACH_CHILD (part, pattern)
        state = follow_pattern(search, part, state);
    if (pattern->kind != NODE_NAME || state.meaning == NEVER_REACHED)
        return state;
    if (pattern->symbol == search->function->name)
        return (PathState){OTHER_VALUE, NULL};
    if (state.meaning == FRESH_FUNCTION && pattern->rebinds && has_captured(search->function, pattern->variable))
        return (PathState){STALE_FUNCTION, pattern};
    return state;
}

// Adjacent definitions are made together, so each of them stands for all.
static bool makes_function(const FunctionScope *function, const AstNode *value) {
    return value->kind == NODE_FUNCTION && value->function && value->function->captures == function->captures;
}

static PathState follow_binding(StaleSearch *search, const AstNode *statement, PathState state) {
    bool makes = makes_function(search->function, statement->last);
    // In a definition, the function's name means the new one.
    if (!makes || statement->kind != NODE_DEFINE)
        state = follow(search, statement->last, state);
    if (makes && state.meaning != NEVER_REACHED)
        return (PathState){FRESH_FUNCTION, NULL};
    return follow_pattern(search, statement->first, state);
}

static PathState follow_if(StaleSearch *search, const AstNode *node, PathState state) {
    PathState after = {NEVER_REACHED, NULL};
    for (const AstNode *part = node->first; part; part = part->next->next) {
        if (!part->next)
            return meet(after, follow(search, part, state));
        state = follow(search, part, state);
        after = meet(after, follow(search, part->next, state));
    }
    return meet(after, state);
}

// Any operand of `and` or `or` may be the last to be evaluated.
static PathState follow_logical(StaleSearch *search, const AstNode *node, PathState state) {
    PathState after = {NEVER_REACHED, NULL};
    FOR_EACH_CHILD (operand, node) {
        state = follow(search, operand, state);
        after = meet(after, state);
    }
    return after;
}

static bool is_endless(const AstNode *loop) {
    return loop->kind == NODE_WHILE && loop->first->kind == NODE_BOOLEAN && loop->first->integer;
}

// The body is followed again while a round can end in a worse state than any has started in.
static PathState follow_loop(StaleSearch *search, const AstNode *loop, PathState state) {
    if (loop->kind == NODE_FOR)
        state = follow(search, loop->first->next, state);
    LoopExits *outer = search->loop;
    LoopExits exits = {0};
    PathState tested;
    Meaning started;
    do {
        started = state.meaning;
        search->loop = outer;
        tested = state;
        if (loop->kind == NODE_WHILE)
            tested = follow(search, loop->first, state);
        PathState entered = tested;
        if (loop->kind == NODE_FOR)
            entered = follow_pattern(search, loop->first, tested);
        search->loop = &exits;
        PathState ended = follow(search, loop->last, entered);
        state = meet(state, meet(ended, exits.continued));
    } while (state.meaning > started);
    search->loop = outer;
    if (is_endless(loop))
        return exits.broken;
    return meet(tested, exits.broken);
}

// A jump outside a loop is an error, which may not have been reported yet.
static void note_jump(const StaleSearch *search, const AstNode *jump, PathState state) {
    LoopExits *loop = search->loop;
    if (loop && jump->kind == NODE_BREAK)
        loop->broken = meet(loop->broken, state);
    else if (loop)
        loop->continued = meet(loop->continued, state);
}

static bool ends_program(const AstNode *call) {
    const AstNode *callee = call->first;
    if (callee->kind != NODE_NAME || (callee->variable && callee->variable->place != PLACE_LIBRARY))
        return false;
    return strcmp(callee->symbol->text, "error") == 0 || strcmp(callee->symbol->text, "exit") == 0;
}

// Gives the state after a node, from the state before it.
static PathState follow(StaleSearch *search, const AstNode *node, PathState state) {
    const PathState nowhere = {NEVER_REACHED, NULL};
    switch (node->kind) {
    case NODE_NAME:
    case NODE_FUNCTION:
    case NODE_DO: look_for_use(search, node, state); return state;
    case NODE_BIND:
    case NODE_PERFORM:
    case NODE_DEFINE:
    case NODE_IMPORT: return follow_binding(search, node, state);
    case NODE_IF: return follow_if(search, node, state);
    case NODE_AND:
    case NODE_OR: return follow_logical(search, node, state);
    case NODE_FOR:
    case NODE_WHILE: return follow_loop(search, node, state);
    case NODE_BREAK:
    case NODE_CONTINUE: note_jump(search, node, state); return nowhere;
    default: break;
    }
    FOR_EACH_CHILD (child, node)
        state = follow(search, child, state);
    if (node->kind == NODE_RETURN || (node->kind == NODE_CALL && ends_program(node)))
        return nowhere;
    return state;
}

StaleUse stale_find_use(const FunctionScope *function, const AstNode *body) {
    StaleSearch search = {.function = function};
    follow(&search, body, (PathState){OTHER_VALUE, NULL});
    return search.found;
}
