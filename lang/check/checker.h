// The checker's state, shared by its parts: check.c walks the tree, names.c keeps the scopes, check_effects.c and
// check_calls.c apply the rules on actions and on library calls, and unknown_names.c looks for what was meant.
#ifndef LANG_CHECK_CHECKER_H
#define LANG_CHECK_CHECKER_H

#include "lang/check/scope.h"

// Braces, or the parameters of a function, or the pattern of a `for`.
typedef struct Block {
    struct Block *outer; // also across functions
    Function *function;
    const Node *node;
    const Node *statement; // the one being checked
    Variable *variables;   // those first bound here, the last first
    bool is_loop;
} Block;

typedef struct {
    Job *job;
    Function *top, *function;
    Block *block;
} Checker;

// What becomes of an expression's value.
typedef enum { VALUE_USED, VALUE_DROPPED } Fate;

static inline void checker_warn(Checker *checker, Diagnostic diagnostic) {
    diagnostic.severity = SEVERITY_WARNING;
    if (checker->job->options->kind != SOURCE_LIBRARY_MODULE)
        job_report(checker->job, diagnostic);
}

void names_open_block(Checker *checker, Block *block, const Node *node);
void names_close_block(Checker *checker);
// Makes a function, and the list of its captures unless it shares one.
Function *names_new_function(Checker *checker, Node *node, Captures *shared);
void names_close_function(Checker *checker);

// Each of these sets the NAME's variable, unless it reports an error.
void names_read(Checker *checker, Node *name);
// Binds a name again, or for the first time.
void names_bind(Checker *checker, Node *name);
// Binds a name that is new whatever is in scope: a parameter, or one in the pattern of a `for`.
void names_declare(Checker *checker, Node *name);

// Notes that the name has just been bound to an action, which should then be used.
void names_expect_use(Checker *checker, const Node *name);

// Resolves a MEMBER of a library namespace, and checks one of a module.
void names_member(Checker *checker, Node *member);

void unknown_name_report(Checker *checker, const Node *name);
void unknown_name_report_in_namespace(Checker *checker, const Node *member, const char *space);
void unknown_name_report_in_module(Checker *checker, const Node *member, const Program *module);

// These are applied to nodes whose names have been resolved.
void check_library_call(Checker *checker, const Node *call);
void check_may_run(Checker *checker, const Node *run);
void check_operand(Checker *checker, const Node *operand);
void check_dropped(Checker *checker, const Node *expression);
bool is_known_action(Checker *checker, const Node *expression);

#endif
