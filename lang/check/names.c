// Scopes: which variable each name means, what functions capture, and the rules and warnings about rebinding.
//
// A symbol points to its innermost variable, and that to the one it hides. A function never refers to a variable of
// another. It has a stand-in for it, as has every function in between.
#include <assert.h>
#include <string.h>

#include "lang/check/checker.h"
#include "lang/check/stale.h"

// A list of the named functions that captured a variable's present value. Rebinding the variable makes them stale.
typedef struct Capturer {
    FunctionScope *function;
    struct Capturer *next;
} Capturer;

// A use of a library name: its variable, and where it is.
typedef struct LibraryUse {
    Variable variable;
    const AstNode *node;
    FunctionScope *function;
} LibraryUse;

static const char *name_of(Checker *checker, const AstNode *name) {
    return job_excerpt(checker->job, name->span);
}

// Puts a variable at the head of a list, and makes it what the name means.
static Variable *new_variable(Checker *checker, Symbol *name, FunctionScope *function, VariablePlace place,
                              Variable **list) {
    Variable *variable = JOB_NEW(checker->job, Variable);
    if (!variable)
        return NULL;
    *variable = (Variable){
        .name = name, .place = place, .index = -1, .next = *list, .function = function, .hidden = name->variable};
    *list = variable;
    name->variable = variable;
    return variable;
}

static void warn_if_action_unused(Checker *checker, const Variable *variable) {
    if (!variable->unused_action)
        return;
    CompileJob *job = checker->job;
    const char *name = name_of(checker, variable->unused_action);
    const char *where = function_may_run_actions(variable->function) ? "" : ", inside `do { … }`";
    const char *cause = job_format(job, "`%s` is bound to an action that is never used, so it does not run", name);
    const char *hint = job_format(job, "to run it and bind its result, write `%s <- …`%s", name, where);
    checker_warn(checker, (Diagnostic){.span = variable->unused_action->span, .cause = cause, .hint = hint});
}

void names_open_block(Checker *checker, BlockScope *block, const AstNode *node) {
    *block = (BlockScope){.outer = checker->block, .function = checker->function, .node = node};
    checker->block = block;
}

void names_close_block(Checker *checker) {
    for (Variable *variable = checker->block->variables; variable; variable = variable->next) {
        warn_if_action_unused(checker, variable);
        variable->name->variable = variable->hidden;
        if (!variable->is_parameter)
            variable->name->expired = variable->bound_at;
    }
    checker->block = checker->block->outer;
}

FunctionScope *names_new_function(Checker *checker, AstNode *node, Captures *shared) {
    FunctionScope *function = JOB_NEW(checker->job, FunctionScope);
    Captures *captures = shared ? shared : JOB_NEW(checker->job, Captures);
    if (!function || !captures)
        return NULL;
    *function = (FunctionScope){.kind = node->kind == NODE_DO ? PROTOTYPE_BLOCK : PROTOTYPE_FUNCTION,
                                .node = node,
                                .parent = checker->function,
                                .captures = captures};
    node->function = function;
    return function;
}

void names_close_function(Checker *checker) {
    for (Variable *variable = checker->function->stand_ins; variable; variable = variable->next) {
        warn_if_action_unused(checker, variable);
        variable->name->variable = variable->hidden;
    }
    checker->function = checker->function->parent;
}

// A global gets its variable when it is first met.
static bool is_in_scope(Checker *checker, Symbol *name) {
    const CompileOptions *options = checker->job->options;
    if (!name->variable && options->is_global && options->is_global(options->context, name->text, name->length))
        new_variable(checker, name, checker->top, PLACE_GLOBAL, &checker->top->stand_ins);
    return name->variable;
}

// The function's own variable for a name that is in scope.
static Variable *variable_in(Checker *checker, FunctionScope *function, Symbol *name) {
    if (name->variable->function == function)
        return name->variable;
    assert(function->parent); // What is in scope belongs to this function or to one around it.
    Variable *outer = variable_in(checker, function->parent, name);
    if (!outer)
        return NULL;
    Variable *variable = new_variable(checker, name, function, PLACE_CAPTURE, &function->stand_ins);
    if (!variable)
        return NULL;
    variable->outer = outer;
    variable->definition = outer->definition;
    variable->module = outer->module;
    if (outer->definition && outer->definition->captures == function->captures) {
        variable->place = PLACE_SIBLING;
        variable->sibling = outer->definition;
    }
    return variable;
}

// Whether its function may rebind a variable. A `do` block that is a function's whole body treats that function's
// parameters as its own.
static bool is_own(const Variable *variable) {
    if (!variable->outer)
        return true;
    const FunctionScope *function = variable->function;
    if (function->kind != PROTOTYPE_BLOCK || !variable->outer->is_parameter)
        return false;
    return function->parent->node->last == function->node;
}

static void report_outer_update(Checker *checker, const Variable *stand_in) {
    const char *what = stand_in->function->kind == PROTOTYPE_BLOCK ? "`do` block" : "function";
    const char *cause = job_format(
        checker->job, "this %s reads the outer `%s` and also binds it, but it cannot change a name outside it", what,
        name_of(checker, stand_in->bound_at));
    Diagnostic diagnostic = {.span = stand_in->bound_at->span,
                             .cause = cause,
                             .note = "the outer value is read here",
                             .note_span = stand_in->read_at->span,
                             .hint = "carry the state with `scan` or `fold`, or keep it in a `ref` and change it with "
                                     "`modify`; for a local value, choose another name"};
    job_report(checker->job, diagnostic);
}

static void add_capturer(Checker *checker, Variable *variable, FunctionScope *function) {
    Capturer *capturer = JOB_NEW(checker->job, Capturer);
    if (!capturer)
        return;
    *capturer = (Capturer){function, variable->capturers};
    variable->capturers = capturer;
}

// Gives a stand-in its number among the captures. Adjacent definitions that capture one variable share its number.
static void capture(Checker *checker, Variable *stand_in) {
    Variable *outer = stand_in->outer;
    if (stand_in->function->name)
        add_capturer(checker, outer, stand_in->function);
    if (stand_in->place == PLACE_SIBLING)
        return;
    Captures *captures = stand_in->function->captures;
    if (outer->captured_by != captures) {
        if (!arena_grow(&checker->job->arena, &captures->items, &captures->capacity, captures->count,
                        sizeof(Variable *)))
            return;
        outer->captured_by = captures;
        outer->capture_index = (int)captures->count;
        captures->items[captures->count++] = outer;
    }
    stand_in->index = outer->capture_index;
}

// The first read of a stand-in is what captures it, in this function and in each one out to the variable's own.
static void mark_read(Checker *checker, Variable *variable, const AstNode *name) {
    bool is_first = !variable->read_at;
    variable->read_at = name;
    variable->unused_action = NULL;
    if (!variable->outer || !is_first)
        return;
    if (variable->bound_at && !is_own(variable))
        report_outer_update(checker, variable);
    capture(checker, variable);
    mark_read(checker, variable->outer, name);
}

static Diagnostic stale_use(Checker *checker, const AstNode *use, const char *captured) {
    CompileJob *job = checker->job;
    return (Diagnostic){
        .span = use->span,
        .cause = job_format(job, "`%s` still uses the value that `%s` had when it was defined", name_of(checker, use),
                            captured),
        .hint = job_format(job, "a function captures values; pass `%s` as an argument, or define the function again",
                           captured)};
}

// The body of a function that the checker is inside, or the whole source for the top level.
static const AstNode *body_of(const Checker *checker, const FunctionScope *function) {
    if (function->node)
        return function->node->last;
    const BlockScope *block = checker->block;
    while (block->outer)
        block = block->outer;
    return block->node;
}

// Following the paths takes a walk of the whole body, so it waits until the order of the text gives cause.
static void warn_if_stale(Checker *checker, FunctionScope *function) {
    if (function->warned_stale)
        return;
    StaleUse stale = stale_find_use(function, body_of(checker, function->parent));
    if (!stale.use)
        return;
    function->warned_stale = true;
    const char *name = name_of(checker, stale.rebinding);
    Diagnostic diagnostic = stale_use(checker, stale.use, name);
    diagnostic.note = job_format(checker->job, "`%s` is rebound here", name);
    diagnostic.note_span = stale.rebinding->span;
    checker_warn(checker, diagnostic);
}

// The same for the first use of a function from an earlier entry.
static void warn_if_global_is_stale(Checker *checker, const AstNode *use) {
    const CompileOptions *options = checker->job->options;
    const Variable *variable = use->variable;
    while (variable->outer)
        variable = variable->outer;
    if (!options->stale_capture || variable->place != PLACE_GLOBAL || variable->bound_at || variable->read_at)
        return;
    const char *captured = options->stale_capture(options->context, use->symbol->text, use->symbol->length);
    if (captured)
        checker_warn(checker, stale_use(checker, use, captured));
}

// Gives the node a variable for a name of the library, if there is such a name that this source may use.
static bool use_library(Checker *checker, AstNode *node, const char *name, size_t length) {
    const LibraryTable *library = checker->job->options->library;
    if (symbol_is_private(node->symbol) && checker->job->options->kind != SOURCE_LIBRARY_MODULE)
        return false;
    int id = library->find(library->context, name, length);
    if (id < 0)
        return false;
    LibraryUse *use = JOB_NEW(checker->job, LibraryUse);
    if (!use)
        return false;
    use->variable = (Variable){.name = node->symbol, .place = PLACE_LIBRARY, .index = id};
    use->node = node;
    use->function = checker->function;
    if (node->kind == NODE_NAME && checker->function->parent)
        node->symbol->library_use = use;
    node->variable = &use->variable;
    return true;
}

void names_read(Checker *checker, AstNode *name) {
    Symbol *symbol = name->symbol;
    if (!is_in_scope(checker, symbol)) {
        if (!use_library(checker, name, symbol->text, symbol->length))
            unknown_name_report(checker, name);
        return;
    }
    Variable *variable = variable_in(checker, checker->function, symbol);
    if (!variable)
        return;
    name->variable = variable;
    warn_if_global_is_stale(checker, name);
    mark_read(checker, variable, name);
    if (variable->definition) {
        variable->definition->last_use = name;
        if (variable->definition->stale_since)
            warn_if_stale(checker, variable->definition);
    }
}

static bool module_gives(const Program *module, const Symbol *name) {
    const Constant *exports = &module->constants[module->exports];
    for (size_t i = 0; i < exports->keys.count; i++)
        if (strcmp(exports->keys.names[i].bytes, name->text) == 0)
            return true;
    return false;
}

void names_member(Checker *checker, AstNode *member) {
    const AstNode *operand = member->first;
    const LibraryName *space = library_name_of(checker->job, operand);
    if (space && space->kind == LIBRARY_NAMESPACE) {
        const char *name = job_format(checker->job, "%s.%s", space->name, member->symbol->text);
        if (!use_library(checker, member, name, strlen(name)))
            unknown_name_report_in_namespace(checker, member, space->name);
    }
    if (operand->kind != NODE_NAME || !operand->variable)
        return;
    const Program *module = operand->variable->module;
    if (module && !module_gives(module, member->symbol))
        unknown_name_report_in_module(checker, member, module);
}

// The start of the outermost loop of this function that is around the checker and begins after an offset. Whatever
// follows that start may be evaluated again after what is being checked.
static uint32_t repeated_from(const Checker *checker, uint32_t after) {
    uint32_t start = UINT32_MAX;
    for (const BlockScope *block = checker->block; block && block->function == checker->function;
         block = block->outer) {
        if (!block->is_loop || block->node->extent.offset < after)
            continue;
        // A `for` evaluates its sequence once, but a `while` repeats its condition.
        const AstNode *repeated = block->node->kind == NODE_FOR ? block->node->last : block->node;
        start = repeated->extent.offset;
    }
    return start;
}

static void make_capturers_stale(Checker *checker, Variable *variable, const AstNode *name) {
    for (Capturer *capturer = variable->capturers; capturer; capturer = capturer->next) {
        FunctionScope *function = capturer->function;
        function->stale_since = name;
        // A use earlier in the same loop may come after this rebinding in the next round.
        if (function->last_use && function->name != variable->name &&
            function->last_use->span.offset >= repeated_from(checker, function->node->extent.offset))
            warn_if_stale(checker, function);
    }
    // In a loop, a later rebinding may reach the next round where this one does not.
    if (repeated_from(checker, 0) == UINT32_MAX)
        variable->capturers = NULL;
}

static void rebind(Checker *checker, Variable *variable, AstNode *name) {
    if (variable->action_block == checker->block)
        warn_if_action_unused(checker, variable);
    variable->definition = NULL;
    variable->module = NULL;
    variable->unused_action = NULL;
    variable->bound_at = name;
    if (variable->outer)
        mark_read(checker, variable, name);
    variable->copied =
        variable->outer || (variable->place == PLACE_GLOBAL && checker->job->options->kind != SOURCE_ENTRY);
    name->variable = variable;
    name->rebinds = true;
    make_capturers_stale(checker, variable, name);
}

// A function that is defined before this binding has used the library's name, where this one may have been meant.
static void warn_if_defined_too_late(Checker *checker, const AstNode *name) {
    const LibraryUse *use = name->symbol->library_use;
    const BlockScope *block = checker->block;
    if (!use || !block->statement || use->node->span.offset < block->node->extent.offset ||
        use->node->span.offset >= block->statement->extent.offset)
        return;
    const FunctionScope *user = use->function;
    while (user && user->parent != checker->function)
        user = user->parent;
    if (!user || !user->name)
        return;
    const char *text = name_of(checker, name);
    Diagnostic diagnostic = {
        .span = use->node->span,
        .cause = job_format(checker->job, "this is the library's `%s`, not the one that is defined later", text),
        .note = "defined here",
        .note_span = name->span,
        .hint = "move that definition above the function if you meant it, or else give it another name"};
    checker_warn(checker, diagnostic);
}

void names_declare(Checker *checker, AstNode *name) {
    name->variable = new_variable(checker, name->symbol, checker->function, PLACE_REGISTER, &checker->block->variables);
    if (!name->variable)
        return;
    name->variable->bound_at = name;
    name->variable->is_parameter = checker->block->node->kind == NODE_FUNCTION;
    name->variable->is_item = checker->block->node->kind == NODE_FOR;
}

static bool is_top_level(const Checker *checker) {
    return !checker->block->outer;
}

void names_bind(Checker *checker, AstNode *name) {
    Variable *variable = NULL;
    if (is_in_scope(checker, name->symbol))
        variable = variable_in(checker, checker->function, name->symbol);
    if (variable && is_own(variable)) {
        rebind(checker, variable, name);
        return;
    }
    if (variable) {
        variable->bound_at = name;
        name->hides = true;
        if (variable->read_at)
            report_outer_update(checker, variable);
    } else {
        warn_if_defined_too_late(checker, name);
    }
    names_declare(checker, name);
    if (name->variable && checker->job->options->kind == SOURCE_ENTRY && is_top_level(checker))
        name->variable->place = PLACE_GLOBAL;
}

void names_expect_use(Checker *checker, const AstNode *name) {
    Variable *variable = name->variable;
    if (!variable || symbol_is_private(name->symbol))
        return;
    bool outlives_source =
        variable->place == PLACE_GLOBAL || (checker->function->kind == PROTOTYPE_MODULE && is_top_level(checker));
    bool is_read_next_round = variable->read_at && variable->read_at->span.offset >= repeated_from(checker, 0);
    if (outlives_source || is_read_next_round)
        return;
    variable->unused_action = name;
    variable->action_block = checker->block;
}
