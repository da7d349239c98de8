// The checker's state, shared by its parts: check.c walks the tree, names.c keeps the scopes, effects.c and calls.c
// apply the rules on actions and on library calls, and hints/unknown_names.c looks for what was meant.
#ifndef LANG_CHECK_CHECKER_H
#define LANG_CHECK_CHECKER_H

#include "lang/check/scope.h"

// Braces, or the parameters of a function, or the pattern of a `for`.
typedef struct BlockScope {
    struct BlockScope *outer; // also across functions
    FunctionScope *function;
    const AstNode *node;
    const AstNode *statement; // the one being checked
    Variable *variables;      // those first bound here, the last first
    bool is_loop;
} BlockScope;

typedef struct {
    CompileJob *job;
    FunctionScope *top, *function;
    BlockScope *block;
} Checker;

// What becomes of an expression's value.
typedef enum { RESULT_USED, RESULT_DROPPED } ResultUse;

static inline void checker_warn(Checker *checker, Diagnostic diagnostic) {
    diagnostic.severity = SEVERITY_WARNING;
    if (checker->job->options->kind != SOURCE_LIBRARY_MODULE)
        job_report(checker->job, diagnostic);
}

void names_open_block(Checker *checker, BlockScope *block, const AstNode *node);
void names_close_block(Checker *checker);
// Makes a function, and the list of its captures unless it shares one.
FunctionScope *names_new_function(Checker *checker, AstNode *node, Captures *shared);
void names_close_function(Checker *checker);

// Each of these sets the NAME's variable, unless it reports an error.
void names_read(Checker *checker, AstNode *name);
// Binds a name again, or for the first time.
void names_bind(Checker *checker, AstNode *name);
// Binds a name that is new whatever is in scope: a parameter, or one in the pattern of a `for`.
void names_declare(Checker *checker, AstNode *name);

// Notes that the name has just been bound to an action, which should then be used.
void names_expect_use(Checker *checker, const AstNode *name);

// Resolves a MEMBER of a library namespace, and checks one of a module.
void names_member(Checker *checker, AstNode *member);

void unknown_name_report(Checker *checker, const AstNode *name);
void unknown_name_report_in_namespace(Checker *checker, const AstNode *member, const char *space);
void unknown_name_report_in_module(Checker *checker, const AstNode *member, const Program *module);

// These are applied to nodes whose names have been resolved.
void check_library_call(Checker *checker, const AstNode *call);
void check_may_run(Checker *checker, const AstNode *run);
void check_operand(Checker *checker, const AstNode *operand);
void check_dropped(Checker *checker, const AstNode *expression);
// Whether an expression gives an action, as far as can be told before it runs.
bool is_known_action(Checker *checker, const AstNode *expression);

#endif
