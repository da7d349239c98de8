// The syntax tree. Every node has the same form, so one loop visits the children of any.
#ifndef LANG_SYNTAX_AST_H
#define LANG_SYNTAX_AST_H

#include "lang/job.h"

// The tallest tree that is accepted. It bounds the recursion of every later stage.
enum { AST_MAX_HEIGHT = 1000 };

typedef enum {
#define NODE(name, text) NODE_##name,
#include "lang/syntax/nodes.inc"
#undef NODE
} AstKind;

typedef enum {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_FLOOR_DIVIDE,
    OPERATOR_MODULO,
    OPERATOR_POWER,
    OPERATOR_MATMUL,
    OPERATOR_BOTH,
    OPERATOR_EITHER,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_LESS,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER,
    OPERATOR_GREATER_EQUAL,
} Operator;

typedef struct AstNode {
    AstKind kind : 8;
    unsigned height : 12;
    bool parenthesised : 1;
    bool piped : 1;     // a CALL whose first argument was written before its callee
    bool has_block : 1; // evaluating it may rebind a name
    bool too_large : 1; // an INTEGER beyond i64; it is INT64_MIN if a minus sign would make it that
    bool rebinds : 1;   // a NAME that binds a variable which already has a value
    bool hides : 1;     // a NAME that binds a new variable, where the name meant one outside the function
    bool assigns : 1;   // the bound NAME, the WITH or the OPERATION that stands for `x[i] = v`, `x += v` or the like
    uint32_t count;     // of its children
    SourceSpan span;    // what a message marks: the operator, the name, the keyword
    SourceSpan extent;  // all of its text
    struct AstNode *first, *last, *next;
    union {
        int64_t integer;
        double real;
        Symbol *symbol;
        Operator op;
    };
    // What the checker found out.
    union {
        struct Variable *variable;      // of a NAME, and of a MEMBER of a library namespace
        struct FunctionScope *function; // of a FUNCTION or DO
        Import *import;                 // of an IMPORT
    };
} AstNode;

#define FOR_EACH_CHILD(child, node) for (AstNode *child = (node)->first; child; child = child->next)

static inline bool ast_is_expression(const AstNode *node) {
    return node->kind < NODE_BIND;
}

// Whether it is a step of a path, such as `s.cache[i]`.
static inline bool ast_is_step(const AstNode *node) {
    return node->kind == NODE_MEMBER || node->kind == NODE_INDEX;
}

// What a path starts from. Any other expression is a path of no steps.
static inline const AstNode *ast_path_root(const AstNode *path) {
    while (ast_is_step(path))
        path = path->first;
    return path;
}

static inline int ast_path_length(const AstNode *path) {
    int length = 0;
    for (; ast_is_step(path); path = path->first)
        length++;
    return length;
}

// The builders take NULL for a node that could not be made, and then give NULL. The job says why.
AstNode *ast_leaf(CompileJob *job, AstKind kind, SourceSpan span);
AstNode *ast_add(CompileJob *job, AstNode *parent, AstNode *child);
AstNode *ast_node1(CompileJob *job, AstKind kind, SourceSpan span, AstNode *child);
AstNode *ast_node2(CompileJob *job, AstKind kind, SourceSpan span, AstNode *first, AstNode *second);

// A list is a node that has no kind or place until it is closed.
AstNode *ast_list(CompileJob *job);
AstNode *ast_close(AstNode *list, AstKind kind, SourceSpan opening, SourceSpan closing);

AstNode *ast_group(CompileJob *job, AstNode *item, SourceSpan opening, SourceSpan closing);
AstNode *ast_keyed(CompileJob *job, AstKind kind, const AstNode *key, AstNode *child);
AstNode *ast_binary(CompileJob *job, AstNode *left, Operator op, SourceSpan span, AstNode *right);
AstNode *ast_logical(CompileJob *job, AstKind kind, AstNode *left, SourceSpan span, AstNode *right);
AstNode *ast_negate(CompileJob *job, SourceSpan span, AstNode *operand);
AstNode *ast_prepend(CompileJob *job, AstNode *first, AstNode *list);
AstNode *ast_pipe(CompileJob *job, AstNode *value, AstNode *stage);
AstNode *ast_lambda(CompileJob *job, AstNode *parameters, SourceSpan arrow, AstNode *body);
AstNode *ast_assignment(CompileJob *job, AstNode *left, SourceSpan span, AstNode *right);
AstNode *ast_compound_assignment(CompileJob *job, AstNode *left, Operator op, SourceSpan span, AstNode *right);
// A WITH that still lacks its new part.
AstNode *ast_update(CompileJob *job, AstNode *operand, AstNode *path);

// Reports that the source is nested more deeply than AST_MAX_HEIGHT allows.
bool ast_too_deep(CompileJob *job, SourceSpan span);

void ast_dump(const CompileJob *job, const AstNode *node, FILE *stream);

#endif
