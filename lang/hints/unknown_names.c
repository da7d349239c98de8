// Reports a name that is not bound, with the likeliest reason.
#include <string.h>
#include <strings.h>

#include "lang/check/checker.h"
#include "lang/hints/habits.h"
#include "lang/hints/suggest.h"

// Offers the library's public names that start with a prefix, without it.
static void offer_library(CompileJob *job, Suggestion *suggestion, const char *prefix) {
    const LibraryTable *library = job->options->library;
    size_t skipped = strlen(prefix);
    for (int id = 0; id < library->count; id++) {
        const char *name = library->name(library->context, id);
        if (strncmp(name, prefix, skipped) == 0 && name[skipped] != '_' && !strchr(name + skipped, '.'))
            suggest_offer_if_slip(suggestion, name + skipped, strlen(name + skipped));
    }
}

static void offer_globals(const CompileOptions *options, Suggestion *suggestion) {
    if (!options->global_name)
        return;
    for (size_t i = 0;; i++) {
        const char *name = options->global_name(options->context, i);
        if (!name)
            return;
        suggest_offer(suggestion, name, strlen(name));
    }
}

// The full name of the first library function that is called this in some namespace, or NULL.
static const char *find_in_namespaces(CompileJob *job, const char *wanted) {
    const LibraryTable *library = job->options->library;
    for (int id = 0; id < library->count; id++) {
        const char *name = library->name(library->context, id);
        const char *dot = strchr(name, '.');
        if (dot && dot[1] != '_' && strcasecmp(dot + 1, wanted) == 0)
            return name;
    }
    return NULL;
}

static const char *did_you_mean(CompileJob *job, const char *name) {
    if (!name)
        return NULL;
    return job_format(job, "did you mean `%s`?", name);
}

// What the library has for a name that is written without a namespace, or NULL. Near misses go into the suggestion.
static const char *library_equivalent(CompileJob *job, const Symbol *name, Suggestion *suggestion) {
    const LibraryTable *library = job->options->library;
    if (!symbol_is_private(name) && library->find(library->context, name->text, name->length) >= 0)
        return name->text;
    offer_library(job, suggestion, "");
    const char *known = habit_of_name(name->text);
    if (known)
        return known;
    return find_in_namespaces(job, name->text);
}

// The end of the chain of MEMBERs that starts at a name, as `solve` in `np.linalg.solve`.
static const AstNode *last_member(const AstNode *tree, const AstNode *name) {
    const AstNode *operand = tree;
    while (operand->kind == NODE_MEMBER)
        operand = operand->first;
    if (operand == name)
        return tree;
    FOR_EACH_CHILD (child, tree) {
        SourceSpan extent = child->extent;
        if (name->span.offset >= extent.offset && name->span.offset < extent.offset + extent.length)
            return last_member(child, name);
    }
    return name;
}

static const char *package_hint(Checker *checker, const AstNode *name) {
    CompileJob *job = checker->job;
    const BlockScope *block = checker->block;
    while (!block->statement)
        block = block->outer;
    const AstNode *member = last_member(block->statement, name);
    if (member == name)
        return NULL;
    Suggestion suggestion = suggest_begin(member->symbol->text, member->symbol->length);
    const char *equivalent = habit_of_full_name(job_format(job, "%s.%s", name->symbol->text, member->symbol->text));
    const char *meanings = habit_of_ambiguous_name(member->symbol->text);
    if (!equivalent && meanings)
        return job_format(job, "the library's names need no prefix and no import; %s", meanings);
    if (!equivalent)
        equivalent = habit_of_member(member->symbol->text);
    if (!equivalent)
        equivalent = library_equivalent(job, member->symbol, &suggestion);
    if (!equivalent && suggestion.best && suggest_is_same_word(&suggestion))
        equivalent = suggestion.best;
    if (equivalent)
        return job_format(job, "the library's names need no prefix and no import: write `%s`", equivalent);
    const char *advice = did_you_mean(job, suggestion.best);
    if (!advice)
        advice = "`tsl --help library` lists them";
    return job_format(job, "the library's names need no prefix and no import, but it has no `%s`; %s",
                      job_excerpt(job, member->span), advice);
}

static const AstNode *find_in_pattern(const AstNode *pattern, const Symbol *symbol) {
    if (pattern->kind == NODE_NAME)
        return pattern->symbol == symbol ? pattern : NULL;
    if (pattern->kind == NODE_BIND)
        return find_in_pattern(pattern->first, symbol);
    FOR_EACH_CHILD (part, pattern) {
        const AstNode *found = find_in_pattern(part, symbol);
        if (found)
            return found;
    }
    return NULL;
}

// Explains a name that one of the enclosing blocks binds further on.
static bool explain_later_binding(Checker *checker, const AstNode *name, Diagnostic *diagnostic) {
    for (const BlockScope *block = checker->block; block; block = block->outer) {
        for (const AstNode *statement = block->statement; statement; statement = statement->next) {
            bool binds = statement->kind >= NODE_BIND && statement->kind <= NODE_IMPORT;
            if (!binds)
                continue;
            const AstNode *binding = find_in_pattern(statement->first, name->symbol);
            if (!binding)
                continue;
            // In `x += 1` and `x[i] = v`, the one name is both read and bound.
            if (binding->span.offset == name->span.offset) {
                diagnostic->hint = job_format(checker->job, "give it a first value before this, with `%s = …`",
                                              job_excerpt(checker->job, name->span));
                return true;
            }
            diagnostic->note = "it is not bound until here";
            diagnostic->note_span = binding->span;
            if (statement == block->statement && statement->last->kind == NODE_FUNCTION)
                diagnostic->hint =
                    job_format(checker->job, "a function can call itself if it is defined as `%s(…) = …`",
                               job_excerpt(checker->job, name->span));
            else if (statement->kind == NODE_DEFINE && checker->function != block->function)
                diagnostic->hint = "move that definition up; only adjacent definitions can call each other";
            else
                diagnostic->hint = "bind a name before the statement that uses it";
            return true;
        }
    }
    return false;
}

static const char *spelling_hint(Checker *checker, const AstNode *name) {
    CompileJob *job = checker->job;
    Suggestion suggestion = suggest_begin(name->symbol->text, name->symbol->length);
    for (const BlockScope *block = checker->block; block; block = block->outer)
        for (const Variable *variable = block->variables; variable; variable = variable->next)
            suggest_offer(&suggestion, variable->name->text, variable->name->length);
    offer_globals(job->options, &suggestion);
    const char *equivalent = library_equivalent(job, name->symbol, &suggestion);
    if (equivalent)
        return job_format(job, "in tsl, write `%s`", equivalent);
    return did_you_mean(job, suggestion.best);
}

static const char *habit_hint(Checker *checker, const AstNode *name) {
    const char *text = name->symbol->text;
    if (pattern_is_wildcard(name))
        return "`_` drops a value; to use the value, give it a name";
    if (strstr(text, "×") || strstr(text, "÷"))
        return "`×` and `÷` count as letters; the operators are `*` and `/`";
    const char *hint = habit_is_package(text) ? package_hint(checker, name) : habit_of_keyword(text);
    if (!hint)
        hint = habit_of_ambiguous_name(text);
    if (hint)
        return hint;
    return spelling_hint(checker, name);
}

// The binding that the name had in a block that has ended, in this function or one around it.
static const AstNode *expired_binding(const Checker *checker, const Symbol *name) {
    for (const FunctionScope *function = checker->function; function && name->expired; function = function->parent)
        if (name->expired->variable->function == function)
            return name->expired;
    return NULL;
}

void unknown_name_report(Checker *checker, const AstNode *name) {
    CompileJob *job = checker->job;
    // One message is enough for a name.
    if (!job_wants_errors(job) || name->symbol->reported)
        return;
    name->symbol->reported = true;
    const AstNode *expired = expired_binding(checker, name->symbol);
    Diagnostic diagnostic = {.span = name->span,
                             .cause = job_format(job, "unknown name `%s`", job_excerpt(job, name->span))};
    if (expired) {
        diagnostic.note = "this binding ended with its block";
        diagnostic.note_span = expired->span;
        diagnostic.hint = "bind the name before the block, or use the block's value, as in `y = if c { 1 } else { 2 }`";
    } else if (!explain_later_binding(checker, name, &diagnostic)) {
        diagnostic.hint = habit_hint(checker, name);
    }
    job_report(job, diagnostic);
}

static void report_member(CompileJob *job, const AstNode *member, const char *hint) {
    job_error(job, member->span,
              job_format(job, "`%s` has no name `%s`", job_excerpt(job, member->first->extent),
                         job_excerpt(job, member->span)),
              hint);
}

void unknown_name_report_in_namespace(Checker *checker, const AstNode *member, const char *space) {
    CompileJob *job = checker->job;
    if (!job_wants_errors(job))
        return;
    Suggestion inside = suggest_begin(member->symbol->text, member->symbol->length);
    Suggestion outside = inside;
    offer_library(job, &inside, job_format(job, "%s.", space));
    const char *meant = library_equivalent(job, member->symbol, &outside);
    const char *habit = habit_of_full_name(job_format(job, "%s.%s", space, member->symbol->text));
    // A name of this namespace is the better guess, unless the library has this very name outside it.
    if (habit)
        meant = habit;
    else if (strcmp(member->symbol->text, space) == 0)
        meant = NULL;
    else if (inside.best && meant != member->symbol->text)
        meant = job_format(job, "%s.%s", space, inside.best);
    if (!meant) {
        report_member(job, member, job_format(job, "`tsl --help %s` lists its names", space));
        return;
    }
    report_member(job, member, did_you_mean(job, meant));
}

void unknown_name_report_in_module(Checker *checker, const AstNode *member, const Program *module) {
    CompileJob *job = checker->job;
    if (!job_wants_errors(job))
        return;
    Suggestion suggestion = suggest_begin(member->symbol->text, member->symbol->length);
    const Constant *exports = &module->constants[module->exports];
    for (size_t i = 0; i < exports->keys.count; i++)
        suggest_offer(&suggestion, exports->keys.names[i].bytes, exports->keys.names[i].length);
    if (symbol_is_private(member->symbol))
        report_member(job, member, "a name that starts with `_` is private to its module");
    else
        report_member(job, member, did_you_mean(job, suggestion.best));
}
