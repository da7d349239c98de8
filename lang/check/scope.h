// What the checker finds out about names, for the code generator.
//
// The generator reports no errors of form, and relies on these for a tree that has passed:
//   - Every NAME that is read has a variable, which belongs to the function that the NAME is in, or to the library. So
//     has every NAME that is bound, but for `_`.
//   - A variable is bound before it is read, on every path. One that is rebound lives in a register, is `copied` to
//     one, or is a global of a REPL entry.
//   - A pattern is made of NAMEs, TUPLEs, RECORDs and the BINDs of paths. A rest parameter comes last. The keys of a
//     record, the names of a pattern and the named arguments of a call are distinct.
//   - Named arguments follow the positional ones. A direct call of a library function, with no spread, fits its
//     signature.
//   - `!` and `<-` are only where function_may_run_actions, and `break` and `continue` only in a loop of their
//     own function. `return` is not at the top level.
//   - Every INTEGER fits in i64.
#ifndef LANG_CHECK_SCOPE_H
#define LANG_CHECK_SCOPE_H

#include "lang/syntax/ast.h"

typedef struct Variable Variable;
typedef struct FunctionScope FunctionScope;

typedef enum {
    PLACE_REGISTER,
    PLACE_CAPTURE, // stands for a variable of the enclosing function
    PLACE_SIBLING, // likewise, for a definition adjacent to the function, or the function itself
    PLACE_GLOBAL,
    PLACE_LIBRARY,
} VariablePlace;

// A name in one function. Rebinding a name does not make a new variable.
struct Variable {
    Symbol *name;
    VariablePlace place;
    int index;   // its register (-1 until it has one), its number among the captures, or its library id
    bool copied; // a capture or a global that is rebound, and so is copied to a register when its function starts
    bool is_parameter;
    bool is_item;    // bound by the pattern of a `for`
    Variable *outer; // what a capture or a sibling stands for
    FunctionScope *sibling;
    Variable *next;        // in its block, or among its function's stand-ins
    struct Holder *holder; // for a variable that the code generator made up: see emit/holder.h

    // The rest is the checker's own.
    FunctionScope *function;
    Variable *hidden;                  // what the name meant before
    const AstNode *read_at, *bound_at; // the latest of each
    const AstNode *unused_action;      // its binding to an action, until it is read
    const struct BlockScope *action_block;
    FunctionScope *definition;  // the named function that it is bound to now
    const Program *module;      // the module that it is bound to now
    struct Capturer *capturers; // the named functions that have captured its present value
    struct Captures *captured_by;
    int capture_index;
};

// The variables of the enclosing function that a function captures. Adjacent definitions share one list.
typedef struct Captures {
    Variable **items;
    size_t count, capacity;
} Captures;

// A function, a `do` block or the top level of a source.
struct FunctionScope {
    PrototypeKind kind;
    const AstNode *node; // NULL for the top level
    Symbol *name;        // what it is defined as or bound to, or NULL
    uint32_t named_at;   // where that name is in the source
    FunctionScope *parent;
    Captures *captures;
    Variable *stand_ins; // its captures, siblings and globals
    int prototype;       // the code generator's

    // The rest is the checker's own.
    const AstNode *last_use;
    const AstNode *stale_since; // the rebinding of a name that it captured
    bool warned_stale;
};

// A source that has been checked.
typedef struct {
    FunctionScope function;
    Variable *variables; // the last first
} TopLevel;

static inline bool function_may_run_actions(const FunctionScope *function) {
    return function->kind == PROTOTYPE_PROGRAM || function->kind == PROTOTYPE_BLOCK;
}

static inline bool symbol_is_private(const Symbol *symbol) {
    return symbol->text[0] == '_';
}

static inline bool pattern_is_wildcard(const AstNode *pattern) {
    return pattern->kind == NODE_NAME && pattern->symbol->length == 1 && symbol_is_private(pattern->symbol);
}

// The library name that an expression is, such as `sum` or `optim.step`, or NULL.
const LibraryName *library_name_of(CompileJob *job, const AstNode *node);

// The library function that an expression calls directly, or NULL.
const LibraryName *library_callee_of(CompileJob *job, const AstNode *node);

// Resolves every name in the program, and reports what the rules on names and effects forbid.
bool check(CompileJob *job, AstNode *program, TopLevel *top);

#endif
