// Walks the syntax tree in the order of evaluation. It resolves names, and checks the forms that the grammar reads more
// freely than the language allows: patterns, parameters and named arguments.
#include <assert.h>

#include "lang/check/checker.h"

static void check_expression(Checker *checker, AstNode *node, ResultUse use);
static void check_block(Checker *checker, AstNode *node, ResultUse use);
static void check_binding(Checker *checker, AstNode *statement);

// Notes that a list has the symbol, and gives whether it is new there. A symbol remembers only one list, so each must
// be finished before the next is begun.
static bool is_first_in(const AstNode *list, Symbol *symbol) {
    bool first = symbol->last_list != list;
    symbol->last_list = list;
    return first;
}

static void report_repeat(Checker *checker, const char *what, SourceSpan span) {
    job_error(checker->job, span,
              job_format(checker->job, "the %s `%s` appears twice", what, job_excerpt(checker->job, span)), NULL);
}

static void report_not_a_pattern(Checker *checker, const AstNode *node) {
    CompileJob *job = checker->job;
    const char *hint = "a pattern is a name, `_`, `(p, q)` or `{a, b: p}`";
    if (ast_is_step(node) && ast_path_root(node)->kind == NODE_NAME)
        hint = "a part is assigned only with `=`: `x[i] = v`, or `x[i] = action!`";
    else if (ast_is_step(node))
        hint = "only a part of a name can be assigned to; `with` gives a changed copy of any value";
    else if (node->kind == NODE_TENSOR)
        hint = "`(a, b)` takes apart a tensor as well as a tuple";
    else if (node->kind == NODE_SPREAD)
        hint = "only a function's last parameter can take the rest, as in `f(a, ...rest)`";
    else if (node->kind <= NODE_STRING && checker->block->node->kind == NODE_FUNCTION)
        hint = "a function has one definition; tell its cases apart with `if`";
    else if (node->kind <= NODE_STRING && checker->block->statement && checker->block->statement->kind == NODE_BIND)
        hint = "compare with `==`; a record is written `{\"key\": value}`";
    job_error(job, node->extent,
              job_format(job, "expected a name or a pattern, but found `%s`", job_excerpt(job, node->extent)), hint);
}

// The grammar reads `{a}` as a block. As a pattern it is a record with that one key.
static void reread_as_record(Checker *checker, AstNode *pattern) {
    if (pattern->kind != NODE_BLOCK || pattern->count != 1 || pattern->first->kind != NODE_NAME)
        return;
    AstNode *field = ast_keyed(checker->job, NODE_FIELD, pattern->first, pattern->first);
    if (!field)
        return;
    pattern->kind = NODE_RECORD;
    pattern->first = field;
    pattern->last = field;
}

typedef void Binder(Checker *checker, AstNode *name);

// `list` is what the pattern's names must be distinct in.
static void check_pattern(Checker *checker, AstNode *pattern, const AstNode *list, Binder *bind) {
    reread_as_record(checker, pattern);
    if (pattern->kind == NODE_TUPLE || pattern->kind == NODE_RECORD) {
        FOR_EACH_CHILD (part, pattern)
            check_pattern(checker, part->kind == NODE_FIELD ? part->first : part, list, bind);
    } else if (pattern->kind == NODE_BIND) {
        check_binding(checker, pattern);
    } else if (pattern->kind != NODE_NAME) {
        report_not_a_pattern(checker, pattern);
    } else if (!pattern_is_wildcard(pattern)) {
        if (is_first_in(list, pattern->symbol))
            bind(checker, pattern);
        else
            report_repeat(checker, "name", pattern->span);
    }
}

// A parameter is a pattern, a pattern with a default, or `...name` in the last place.
static void check_parameter(Checker *checker, AstNode *parameter, const AstNode *function) {
    AstNode *pattern = parameter;
    if (parameter->kind == NODE_NAMED) {
        check_expression(checker, parameter->last, RESULT_USED);
        pattern = parameter->first;
        // A default that is more than a leaf may have had lists of its own, which made is_first_in forget this one.
        if (parameter->last->first)
            for (Variable *earlier = checker->block->variables; earlier; earlier = earlier->next)
                earlier->name->last_list = function;
    } else if (parameter->kind == NODE_SPREAD && parameter->next == function->last) {
        pattern = parameter->first;
    }
    check_pattern(checker, pattern, function, names_declare);
}

static void check_function(Checker *checker, AstNode *node) {
    if (!node->function && !names_new_function(checker, node, NULL))
        return;
    BlockScope parameters;
    checker->function = node->function;
    names_open_block(checker, &parameters, node);
    for (AstNode *parameter = node->first; parameter != node->last; parameter = parameter->next)
        check_parameter(checker, parameter, node);
    check_expression(checker, node->last, RESULT_USED);
    names_close_block(checker);
    names_close_function(checker);
}

static void check_arguments(Checker *checker, AstNode *call) {
    bool after_named = false;
    for (AstNode *argument = call->first->next; argument; argument = argument->next) {
        if (argument->kind != NODE_NAMED) {
            if (after_named)
                job_error(checker->job, argument->extent, "a positional argument cannot follow a named one",
                          "move it before the named arguments, or name it too");
        } else if (argument->first->kind != NODE_NAME) {
            job_error(checker->job, argument->first->extent, "expected the name of a parameter before `=`",
                      "compare with `==`");
        } else if (!is_first_in(call, argument->first->symbol)) {
            report_repeat(checker, "argument", argument->first->span);
        }
        after_named = argument->kind == NODE_NAMED;
    }
}

static void check_call(Checker *checker, AstNode *call) {
    unsigned errors = checker->job->errors;
    check_arguments(checker, call);
    bool well_formed = checker->job->errors == errors;
    FOR_EACH_CHILD (child, call)
        check_expression(checker, child->kind == NODE_NAMED ? child->last : child, RESULT_USED);
    if (well_formed)
        check_library_call(checker, call);
}

static void check_if(Checker *checker, AstNode *node, ResultUse use) {
    for (AstNode *part = node->first; part; part = part->next) {
        if (part->next) {
            check_expression(checker, part, RESULT_USED);
            check_operand(checker, part);
            part = part->next;
        }
        check_block(checker, part, use);
    }
}

static void check_keys(Checker *checker, const AstNode *record) {
    FOR_EACH_CHILD (field, record)
        if (field->kind == NODE_FIELD && !is_first_in(record, field->symbol))
            report_repeat(checker, "key", field->span);
}

static bool takes_as_operand(const AstNode *node, const AstNode *child) {
    switch (node->kind) {
    case NODE_CHAIN:
    case NODE_OPERATION:
    case NODE_AND:
    case NODE_OR:
    case NODE_NOT:
    case NODE_NEGATE:
    case NODE_INVERT:
    case NODE_MEMBER:
    case NODE_INDEX: return true;
    case NODE_WITH: return child == node->first;
    default: return false;
    }
}

static void check_children(Checker *checker, AstNode *node) {
    FOR_EACH_CHILD (child, node) {
        check_expression(checker, child, RESULT_USED);
        if (takes_as_operand(node, child))
            check_operand(checker, child);
    }
}

static void check_expression(Checker *checker, AstNode *node, ResultUse use) {
    CompileJob *job = checker->job;
    unsigned errors = job->errors;
    switch (node->kind) {
    case NODE_IF: check_if(checker, node, use); return;
    case NODE_BLOCK: check_block(checker, node, use); return;
    case NODE_NAME: names_read(checker, node); break;
    case NODE_CALL: check_call(checker, node); break;
    case NODE_FUNCTION:
    case NODE_DO: check_function(checker, node); break;
    case NODE_INTEGER:
        if (node->too_large)
            job_error(job, node->span, "this integer does not fit in i64",
                      "write it as a float, with a `.` or an exponent");
        break;
    case NODE_NAMED:
        job_error(job, node->span, "`=` can only be here in a call or among parameters",
                  "compare with `==`; a record is written `{key: value}`");
        break;
    case NODE_RECORD:
        check_keys(checker, node);
        check_children(checker, node);
        break;
    case NODE_MEMBER:
        check_children(checker, node);
        names_member(checker, node);
        break;
    case NODE_RUN:
        check_children(checker, node);
        check_may_run(checker, node);
        break;
    default: check_children(checker, node); break;
    }
    if (use == RESULT_DROPPED && job->errors == errors)
        check_dropped(checker, node);
}

static void name_function(FunctionScope *function, const AstNode *name) {
    function->name = name->symbol;
    function->named_at = name->span.offset;
}

static void check_binding(Checker *checker, AstNode *statement) {
    AstNode *pattern = statement->first;
    AstNode *value = statement->last;
    bool is_plain = statement->kind == NODE_BIND && pattern->kind == NODE_NAME;
    bool names_function = is_plain && value->kind == NODE_FUNCTION;
    if (statement->kind == NODE_PERFORM)
        check_may_run(checker, statement);
    if (names_function && names_new_function(checker, value, NULL))
        name_function(value->function, pattern);
    check_expression(checker, value, RESULT_USED);
    bool binds_action = is_plain && is_known_action(checker, value);
    check_pattern(checker, pattern, statement, names_bind);
    if (binds_action)
        names_expect_use(checker, pattern);
    if (names_function && pattern->variable && value->function) {
        pattern->variable->definition = value->function;
        value->function->stale_since = NULL; // It may have captured the old value of its own name.
    }
}

// Checks a run of adjacent definitions, and gives its last. A name that is defined again starts another run.
static AstNode *check_definitions(Checker *checker, AstNode *first) {
    AstNode *last = first;
    Captures *captures = NULL;
    // All the names are bound before any body is checked, so that the functions can call each other.
    for (AstNode *node = first; node && node->kind == NODE_DEFINE; node = node->next) {
        if (!is_first_in(first, node->first->symbol))
            break;
        FunctionScope *function = names_new_function(checker, node->last, captures);
        names_bind(checker, node->first);
        if (!function || !node->first->variable)
            return node;
        name_function(function, node->first);
        node->first->variable->definition = function;
        captures = function->captures;
        last = node;
    }
    for (AstNode *node = first; node != last->next; node = node->next) {
        checker->block->statement = node;
        check_function(checker, node->last);
    }
    return last;
}

static void check_loop(Checker *checker, AstNode *loop) {
    AstNode *subject = loop->kind == NODE_FOR ? loop->first->next : loop->first; // the sequence or the condition
    check_expression(checker, subject, RESULT_USED);
    check_operand(checker, subject);
    BlockScope head;
    names_open_block(checker, &head, loop);
    head.is_loop = true;
    if (loop->kind == NODE_FOR)
        check_pattern(checker, loop->first, loop, names_declare);
    check_block(checker, loop->last, RESULT_DROPPED);
    names_close_block(checker);
}

static void check_jump(Checker *checker, const AstNode *jump) {
    const BlockScope *block = checker->block;
    while (block && !block->is_loop)
        block = block->outer;
    if (block && block->function == checker->function)
        return;
    job_error(checker->job, jump->span,
              job_format(checker->job, "`%s` is not inside a loop", job_excerpt(checker->job, jump->span)),
              block ? "it cannot leave a function or a `do` block for the loop around that" : NULL);
}

static void check_return(Checker *checker, AstNode *statement) {
    if (checker->function == checker->top)
        job_error(checker->job, statement->span, "`return` is not inside a function or a `do` block",
                  checker->top->kind == PROTOTYPE_PROGRAM ? "end the program early with `exit()`" : NULL);
    check_expression(checker, statement->first, RESULT_USED);
}

static void warn_if_unreachable(Checker *checker, const AstNode *statement) {
    const AstNode *next = statement->next;
    bool jumps = statement->kind == NODE_RETURN || statement->kind == NODE_BREAK || statement->kind == NODE_CONTINUE;
    if (!jumps || !next)
        return;
    CompileJob *job = checker->job;
    const char *keyword = job_excerpt(job, statement->span);
    const char *hint = job_format(job, "remove it, or put the `%s` inside an `if`", keyword);
    if (statement->kind == NODE_RETURN && statement->first->span.offset == statement->span.offset &&
        ast_is_expression(next))
        hint = "to return this value, start it on the line of the `return`";
    checker_warn(checker, (Diagnostic){.span = next->extent,
                                       .cause = job_format(job, "this never runs, because it follows `%s`", keyword),
                                       .hint = hint});
}

static void check_statements(Checker *checker, AstNode *block, ResultUse use) {
    FOR_EACH_CHILD (statement, block) {
        if (!job_wants_errors(checker->job))
            return;
        checker->block->statement = statement;
        switch (statement->kind) {
        case NODE_BIND:
        case NODE_PERFORM: check_binding(checker, statement); break;
        case NODE_DEFINE: statement = check_definitions(checker, statement); break;
        case NODE_FOR:
        case NODE_WHILE: check_loop(checker, statement); break;
        case NODE_BREAK:
        case NODE_CONTINUE: check_jump(checker, statement); break;
        case NODE_RETURN: check_return(checker, statement); break;
        case NODE_IMPORT:
            check_pattern(checker, statement->first, statement, names_bind);
            if (statement->first->variable)
                statement->first->variable->module = statement->import->program;
            break;
        default: check_expression(checker, statement, statement->next ? RESULT_DROPPED : use); break;
        }
        warn_if_unreachable(checker, statement);
    }
}

static void check_block(Checker *checker, AstNode *node, ResultUse use) {
    BlockScope block;
    names_open_block(checker, &block, node);
    check_statements(checker, node, use);
    names_close_block(checker);
}

bool check(CompileJob *job, AstNode *program, TopLevel *top) {
    bool is_module = job->options->kind == SOURCE_MODULE || job->options->kind == SOURCE_LIBRARY_MODULE;
    *top = (TopLevel){.function.kind = is_module ? PROTOTYPE_MODULE : PROTOTYPE_PROGRAM};
    Checker checker = {.job = job, .top = &top->function, .function = &top->function};
    BlockScope block;
    names_open_block(&checker, &block, program);
    check_statements(&checker, program, is_module ? RESULT_DROPPED : RESULT_USED);
    assert(checker.block == &block && checker.function == checker.top);
    top->variables = block.variables;
    if (!job_failed(job))
        names_close_block(&checker);
    return !job_failed(job);
}
