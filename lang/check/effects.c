// The rules on where an action may run, and on values that would be dropped.
#include <string.h>

#include "lang/check/checker.h"

static bool is_library_action(Checker *checker, const AstNode *expression) {
    const LibraryName *callee = library_callee_of(checker->job, expression);
    return callee && callee->effect == EFFECT_ACTION;
}

bool is_known_action(Checker *checker, const AstNode *expression) {
    if (expression->kind == NODE_DO || is_library_action(checker, expression))
        return true;
    // Or it may call a named function whose body is one of those two.
    if (expression->kind != NODE_CALL)
        return false;
    const AstNode *callee = expression->first;
    if (callee->kind != NODE_NAME || !callee->variable || !callee->variable->definition)
        return false;
    const AstNode *body = callee->variable->definition->node->last;
    return body->kind == NODE_DO || is_library_action(checker, body);
}

// How to get an effect context where there is none.
static const char *context_hint(Checker *checker) {
    const FunctionScope *function = checker->function;
    if (function->kind == PROTOTYPE_MODULE)
        return "bind the action with `=`, and let the program that imports the module run it";
    if (!function->name)
        return "make the function give an action, as in `x => do { … }`";
    const char *name = function->name->text;
    return job_format(checker->job,
                      "make it give an action, as in `%.40s(…) = do { … }`, and run that with `%.40s(…)!`", name, name);
}

// `x<-1` is `x <- 1`, since the longest token wins.
static void warn_if_comparison(Checker *checker, const AstNode *statement) {
    CompileJob *job = checker->job;
    const AstNode *value = statement->last;
    if (value->kind != NODE_INTEGER && value->kind != NODE_FLOAT)
        return;
    const char *left = job_excerpt(job, statement->first->extent);
    const char *right = job_excerpt(job, value->extent);
    checker_warn(checker, (Diagnostic){.span = statement->span,
                                       .cause = "`<-` runs an action, and a number is not one",
                                       .hint = job_format(job, "to compare, write `%s < -%s`; to bind, write `%s = %s`",
                                                          left, right, left, right)});
}

void check_may_run(Checker *checker, const AstNode *run) {
    CompileJob *job = checker->job;
    if (run->kind == NODE_PERFORM)
        warn_if_comparison(checker, run);
    if (function_may_run_actions(checker->function))
        return;
    const char *why = checker->function->kind == PROTOTYPE_MODULE ? "a module only binds names" : "a function is pure";
    job_error(job, run->span,
              job_format(job, "`%s` cannot run an action here, because %s", job_excerpt(job, run->span), why),
              context_hint(checker));
}

void check_operand(Checker *checker, const AstNode *operand) {
    CompileJob *job = checker->job;
    if (!is_library_action(checker, operand))
        return;
    const char *where = function_may_run_actions(checker->function) ? "" : ", inside `do { … }`";
    job_error(job, operand->span,
              job_format(job, "`%s` gives an action (a Build), which must be run to get its result",
                         library_callee_of(job, operand)->name),
              job_format(job, "run it with `!`, as in `%s!`, or bind its result with `<-`%s",
                         job_excerpt(job, operand->span), where));
}

static const char *dropped_hint(CompileJob *job, const AstNode *expression) {
    const AstNode *first = expression->first;
    if (expression->kind == NODE_WITH && first->kind == NODE_NAME) {
        const AstNode *path = first->next;
        const AstNode *step = path;
        while (ast_is_step(step->first))
            step = step->first;
        return job_format(job, "`with` gives a new value; to keep it, write `%s%s%s = …`",
                          job_excerpt(job, first->span), step->kind == NODE_MEMBER ? "." : "",
                          job_excerpt(job, path->extent));
    }
    if (expression->kind == NODE_CHAIN && expression->last->op == OPERATOR_EQUAL && first->kind == NODE_NAME)
        return "`==` compares; to bind a name, write `=`";
    if (job->source->text[expression->extent.offset] == '-')
        return "to continue the line above, put the `-` at its end";
    return "bind it to a name, show it with `print`, or drop it on purpose with `_ = …`";
}

// Whether the value can be neither an action nor `none`, whatever the names in it hold.
static bool is_plain_value(const AstNode *expression) {
    switch (expression->kind) {
    case NODE_NONE:
    case NODE_NAME:
    case NODE_RUN:
    case NODE_CALL:
    case NODE_MEMBER:
    case NODE_INDEX:
    case NODE_DO: return false;
    default: return true;
    }
}

void check_dropped(Checker *checker, const AstNode *expression) {
    CompileJob *job = checker->job;
    bool in_module = checker->function->kind == PROTOTYPE_MODULE;
    if (is_plain_value(expression)) {
        job_error(job, expression->extent, "this value is dropped without being used", dropped_hint(job, expression));
    } else if (in_module && is_known_action(checker, expression)) {
        job_error(job, expression->extent, "this action would never run, because a module only binds names",
                  context_hint(checker));
    } else if (!function_may_run_actions(checker->function) && is_library_action(checker, expression)) {
        const char *name = library_callee_of(job, expression)->name;
        bool prints = strcmp(name, "print") == 0 || strcmp(name, "eprint") == 0;
        job_error(job, expression->extent,
                  job_format(job, "`%s` gives an action, which would never run here, because a function is pure", name),
                  job_format(job, "%s%s", context_hint(checker), prints ? "; to look at a value, use `debug(x)`" : ""));
    }
}
