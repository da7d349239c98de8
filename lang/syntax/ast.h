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
} NodeKind;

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

typedef struct Node {
    NodeKind kind : 8;
    unsigned height : 12;
    bool parenthesised : 1;
    bool piped : 1;     // a CALL whose first argument was written before its callee
    bool has_block : 1; // evaluating it may rebind a name
    bool too_large : 1; // an INTEGER beyond i64; it is INT64_MIN if a minus sign would make it that
    bool rebinds : 1;   // a NAME that binds a variable which already has a value
    bool hides : 1;     // a NAME that binds a new variable, where the name meant one outside the function
    uint32_t count;     // of its children
    Span span;          // what a message marks: the operator, the name, the keyword
    Span extent;        // all of its text
    struct Node *first, *last, *next;
    union {
        int64_t integer;
        double real;
        Symbol *symbol;
        Operator op;
    };
    // What the checker found out.
    union {
        struct Variable *variable; // of a NAME, and of a MEMBER of a library namespace
        struct Function *function; // of a FUNCTION or DO
        Import *import;            // of an IMPORT
    };
} Node;

#define FOR_EACH_CHILD(child, node) for (Node *child = (node)->first; child; child = child->next)

static inline bool ast_is_expression(const Node *node) {
    return node->kind < NODE_BIND;
}

// The builders take NULL for a node that could not be made, and then give NULL. The job says why.
Node *ast_leaf(Job *job, NodeKind kind, Span span);
Node *ast_add(Job *job, Node *parent, Node *child);
Node *ast_node1(Job *job, NodeKind kind, Span span, Node *child);
Node *ast_node2(Job *job, NodeKind kind, Span span, Node *first, Node *second);

// A list is a node that has no kind or place until it is closed.
Node *ast_list(Job *job);
Node *ast_close(Node *list, NodeKind kind, Span opening, Span closing);

Node *ast_group(Job *job, Node *item, Span opening, Span closing);
Node *ast_keyed(Job *job, NodeKind kind, const Node *key, Node *child);
Node *ast_binary(Job *job, Node *left, Operator op, Span span, Node *right);
Node *ast_logical(Job *job, NodeKind kind, Node *left, Span span, Node *right);
Node *ast_negate(Job *job, Span span, Node *operand);
Node *ast_prepend(Job *job, Node *first, Node *list);
Node *ast_pipe(Job *job, Node *value, Node *stage);
Node *ast_lambda(Job *job, Node *parameters, Span arrow, Node *body);
Node *ast_assignment(Job *job, Node *left, Span span, Node *right);

// Reports that the source is nested more deeply than AST_MAX_HEIGHT allows.
bool ast_too_deep(Job *job, Span span);

void ast_dump(const Job *job, const Node *node, FILE *stream);

#endif
