#include "lang/hints/unread.h"

bool unread_is_mistake(const FunctionScope *function, const AstNode *name) {
    if (function->parent)
        return name->rebinds || name->hides;
    return name->assigns && name->variable->is_item;
}

// The function that a variable is a parameter of, or NULL. A `do` block may have its function's parameters as its own.
static const FunctionScope *parameter_owner(const FunctionScope *function, const Variable *variable) {
    if (variable->outer && variable->outer->is_parameter)
        return function->parent;
    return variable->is_parameter ? function : NULL;
}

static const char *unread_hint(CompileJob *job, const FunctionScope *function, const AstNode *name) {
    const char *text = job_excerpt(job, name->span);
    if (name->variable->is_item)
        return job_format(job,
                          "changing `%s` leaves the sequence as it was; go over its positions, as in "
                          "`for i in range(len(xs)) { xs[i] = … }`",
                          text);
    const FunctionScope *owner = parameter_owner(function, name->variable);
    if (!owner || !owner->name)
        return "give it back in the result and carry it with `scan` or `fold`, or keep it in a `ref` and change it "
               "with `modify`";
    // Only a function of several parameters can be a step of `scan` or `fold`.
    bool has_one_parameter = owner->node->first->next == owner->node->last;
    return job_format(job, "a call leaves its arguments as they were; end with `%s`, and write `a %s %.40s%s", text,
                      owner == function ? "=" : "<-", owner->name->text,
                      has_one_parameter ? "(a)`" : "(…)`, or carry it with `scan` or `fold`");
}

void unread_report(CompileJob *job, const FunctionScope *function, const AstNode *name) {
    bool is_top_level = !function->parent;
    if (job->options->kind == SOURCE_LIBRARY_MODULE && (is_top_level || !name->rebinds))
        return;
    // In the REPL, a local name may meet an outer one only because of what was entered long ago.
    bool is_error = !is_top_level && (name->rebinds || job->options->kind != SOURCE_ENTRY);
    const char *what = function->kind == PROTOTYPE_BLOCK ? "`do` block" : "function";
    const char *cause = job_format(job, "this new value of `%s` is never read, and nothing outside the %s can see it",
                                   job_excerpt(job, name->span), name->variable->is_item ? "loop" : what);
    job_report(job, (Diagnostic){.severity = is_error ? SEVERITY_ERROR : SEVERITY_WARNING,
                                 .span = name->span,
                                 .cause = cause,
                                 .hint = unread_hint(job, function, name)});
}
