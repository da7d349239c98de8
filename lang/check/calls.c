// Checks a direct call of a library function against its signature.
#include <string.h>

#include "lang/check/checker.h"
#include "lang/hints/suggest.h"

const LibraryName *library_name_of(CompileJob *job, const AstNode *node) {
    if ((node->kind != NODE_NAME && node->kind != NODE_MEMBER) || !node->variable ||
        node->variable->place != PLACE_LIBRARY)
        return NULL;
    const LibraryTable *library = job->options->library;
    const LibraryName *name = library->describe(library->context, node->variable->index);
    job->arena.failed |= !name;
    return name;
}

const LibraryName *library_callee_of(CompileJob *job, const AstNode *node) {
    const LibraryName *name = node->kind == NODE_CALL ? library_name_of(job, node->first) : NULL;
    return name && name->kind == LIBRARY_FUNCTION ? name : NULL;
}

int library_parameter(const LibraryName *function, const char *name) {
    for (int i = 0; i < function->signature.count; i++)
        if (strcmp(function->signature.names[i], name) == 0)
            return i;
    return -1;
}

static bool can_be_named(const Signature *signature, int parameter) {
    return parameter >= signature->required && !(signature->has_rest && parameter == signature->positional);
}

// What other libraries call a parameter, where that is too unlike tsl's name to be found by spelling.
static const char *const synonyms[][2] = {
    {"dim", "axis"},
    {"dims", "axis"},
    {"axes", "axis"},
    {"axis", "axes"},
    {"in_axes", "axes"},
    {"argnums", "wrt"},
    {"has_aux", "aux"},
    {"learning_rate", "lr"},
    {"min", "low"},
    {"max", "high"},
    {"reverse", "descending"},
    {"is_causal", "causal"},
    {"attn_mask", "mask"},
    {"step", "delta"},
    {"sep", "delimiter"},
    {"size", "shape"},
    {"drop_remainder", "drop_last"},
    {"correction", "ddof"},
    {"type", "dtype"},
};

static const char *nearest_parameter(const LibraryName *function, const Symbol *wrong) {
    const Signature *signature = &function->signature;
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (strcmp(synonyms[i][0], wrong->text) == 0 &&
            can_be_named(signature, library_parameter(function, synonyms[i][1])))
            return synonyms[i][1];
    Suggestion suggestion = suggest_begin(wrong->text, wrong->length);
    for (int i = 0; i < signature->count; i++)
        if (can_be_named(signature, i))
            suggest_offer(&suggestion, signature->names[i], strlen(signature->names[i]));
    return suggestion.best;
}

static bool reject(CompileJob *job, const LibraryName *function, SourceSpan span, const char *cause,
                   const char *advice) {
    return job_error(job, span, cause,
                     job_format(job, "%s%sit is called as `%s`", advice, *advice ? " " : "", function->text));
}

static const char round_advice[] = "to show two decimals write `f\"{x:.2f}\"`, and to keep two `round(x * 100) / 100`;";

static bool check_named(CompileJob *job, const LibraryName *function, const AstNode *name, int positional) {
    const Signature *signature = &function->signature;
    int parameter = library_parameter(function, name->symbol->text);
    if (can_be_named(signature, parameter) && (parameter >= positional || parameter >= signature->positional))
        return true;
    const char *text = job_excerpt(job, name->span);
    if (parameter < 0) {
        const char *nearest = nearest_parameter(function, name->symbol);
        return reject(job, function, name->span, job_format(job, "`%s` has no parameter `%s`", function->name, text),
                      nearest                                ? job_format(job, "did you mean `%s`?", nearest)
                      : strcmp(function->name, "round") == 0 ? round_advice
                                                             : "");
    }
    if (can_be_named(signature, parameter))
        return reject(job, function, name->span,
                      job_format(job, "`%s` is given `%s` both by position and by name", function->name, text), "");
    return reject(job, function, name->span,
                  job_format(job, "`%s` takes `%s` by position, not by name", function->name, text),
                  job_format(job, "leave out `%s=`;", text));
}

static const char *count_of_arguments(CompileJob *job, const char *bound, int count) {
    return job_format(job, "%s%d positional argument%s", bound, count, count == 1 ? "" : "s");
}

static const char *advice_on_extra(CompileJob *job, const LibraryName *function, const AstNode *extra) {
    const Signature *signature = &function->signature;
    if (signature->required && strcmp(signature->names[signature->required - 1], "shape") == 0 &&
        extra->kind == NODE_INTEGER)
        return "write a shape as one vector, as in `[2, 3]`;";
    if (strcmp(function->name, "max") == 0 || strcmp(function->name, "min") == 0)
        return job_format(job, "for two values use `%simum(a, b)`, and pass an axis by name;", function->name);
    if (strcmp(function->name, "round") == 0)
        return round_advice;
    if (signature->count > signature->positional)
        return job_format(job, "pass `%s` by name;", signature->names[signature->positional]);
    return "";
}

void check_library_call(Checker *checker, const AstNode *call) {
    CompileJob *job = checker->job;
    const LibraryName *function = library_callee_of(job, call);
    if (!function)
        return;
    const Signature *signature = &function->signature;
    const AstNode *extra = NULL;
    int positional = 0;
    bool has_spread = false;
    for (const AstNode *argument = call->first->next; argument; argument = argument->next) {
        if (argument->kind == NODE_SPREAD)
            has_spread = true;
        else if (argument->kind == NODE_NAMED && !check_named(job, function, argument->first, positional))
            return;
        else if (argument->kind != NODE_NAMED && positional++ == signature->positional && !signature->has_rest)
            extra = argument;
    }
    bool is_exact = signature->required == signature->positional && !signature->has_rest;
    const char *given = call->piped ? ", counting the one from `|>`" : "";
    if (extra)
        reject(job, function, call->span,
               job_format(job, "`%s` takes %s, but is given %d%s", function->name,
                          count_of_arguments(job, is_exact ? "" : "at most ", signature->positional), positional,
                          given),
               advice_on_extra(job, function, extra));
    else if (positional < signature->required && !has_spread)
        reject(job, function, call->span,
               job_format(job, "`%s` takes %s, but is given %d%s; `%s` is missing", function->name,
                          count_of_arguments(job, is_exact ? "" : "at least ", signature->required), positional, given,
                          signature->names[positional]),
               "");
}
