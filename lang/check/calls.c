// Checks a direct call of a library function against its signature.
#include <string.h>

#include "lang/check/checker.h"
#include "lang/hints/suggest.h"

const LibraryName *library_name_of(CompileJob *job, const AstNode *node) {
    if (node->kind != NODE_NAME && node->kind != NODE_MEMBER)
        return NULL;
    if (!node->variable || node->variable->place != PLACE_LIBRARY)
        return NULL;
    const LibraryTable *library = job->options->library;
    const LibraryName *name = library->describe(library->context, node->variable->index);
    if (!name)
        job->arena.failed = true;
    return name;
}

const LibraryName *library_callee_of(CompileJob *job, const AstNode *node) {
    if (node->kind != NODE_CALL)
        return NULL;
    const LibraryName *name = library_name_of(job, node->first);
    if (!name || name->kind != LIBRARY_FUNCTION)
        return NULL;
    return name;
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
            can_be_named(signature, signature_find(signature, synonyms[i][1])))
            return synonyms[i][1];
    Suggestion suggestion = suggest_begin(wrong->text, wrong->length);
    for (int i = 0; i < signature->count; i++)
        if (can_be_named(signature, i))
            suggest_offer(&suggestion, signature->names[i], strlen(signature->names[i]));
    return suggestion.best;
}

// The hint is the advice, which may be empty, and then the signature.
static bool reject(CompileJob *job, const LibraryName *function, SourceSpan span, const char *cause,
                   const char *advice) {
    return job_error(job, span, cause,
                     job_format(job, "%s%sit is called as `%s`", advice, *advice ? " " : "", function->text));
}

static const char *advice_on_unknown(CompileJob *job, const LibraryName *function, const Symbol *name) {
    const char *nearest = nearest_parameter(function, name);
    if (nearest)
        return job_format(job, "did you mean `%s`?", nearest);
    return "";
}

// `positional` is how many positional arguments the call has.
static bool check_named(CompileJob *job, const LibraryName *function, const AstNode *name, int positional) {
    const Signature *signature = &function->signature;
    int parameter = signature_find(signature, name->symbol->text);
    bool is_given_by_position = parameter < positional && parameter < signature->positional;
    if (can_be_named(signature, parameter) && !is_given_by_position)
        return true;
    const char *text = job_excerpt(job, name->span);
    if (parameter < 0)
        return reject(job, function, name->span, job_format(job, "`%s` has no parameter `%s`", function->name, text),
                      advice_on_unknown(job, function, name->symbol));
    if (can_be_named(signature, parameter))
        return reject(job, function, name->span,
                      job_format(job, "`%s` is given `%s` both by position and by name", function->name, text), "");
    return reject(job, function, name->span,
                  job_format(job, "`%s` takes `%s` by position, not by name", function->name, text),
                  job_format(job, "leave out `%s=`;", text));
}

// As "`f` takes at most 2 positional arguments, but is given 3". The bound is left out if only one count is right.
static const char *count_mismatch(CompileJob *job, const LibraryName *function, const AstNode *call, const char *bound,
                                  int wanted, int given) {
    const Signature *signature = &function->signature;
    if (signature->required == signature->positional && !signature->has_rest)
        bound = "";
    return job_format(job, "`%s` takes %s%d positional argument%s, but is given %d%s", function->name, bound, wanted,
                      wanted == 1 ? "" : "s", given, call->piped ? ", counting the one from `|>`" : "");
}

static const char *advice_on_extra(CompileJob *job, const LibraryName *function, const AstNode *extra) {
    const Signature *signature = &function->signature;
    if (signature->required && strcmp(signature->names[signature->required - 1], "shape") == 0 &&
        extra->kind == NODE_INTEGER)
        return "write a shape as one vector, as in `[2, 3]`;";
    if (strcmp(function->name, "max") == 0 || strcmp(function->name, "min") == 0)
        return job_format(job, "for two values use `%simum(a, b)`, and pass an axis by name;", function->name);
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
    const AstNode *extra = NULL; // the first positional argument that has no parameter
    int positional = 0;
    bool has_spread = false;
    for (const AstNode *argument = call->first->next; argument; argument = argument->next) {
        if (argument->kind == NODE_SPREAD) {
            has_spread = true;
        } else if (argument->kind == NODE_NAMED) {
            if (!check_named(job, function, argument->first, positional))
                return;
        } else {
            if (positional == signature->positional && !signature->has_rest)
                extra = argument;
            positional++;
        }
    }
    if (extra) {
        const char *cause = count_mismatch(job, function, call, "at most ", signature->positional, positional);
        reject(job, function, call->span, cause, advice_on_extra(job, function, extra));
    } else if (positional < signature->required && !has_spread) {
        const char *cause = count_mismatch(job, function, call, "at least ", signature->required, positional);
        reject(job, function, call->span, job_format(job, "%s; `%s` is missing", cause, signature->names[positional]),
               "");
    }
}
