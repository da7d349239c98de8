// Builds the syntax tree for the grammar's actions.
#include "lang/syntax/ast.h"

bool ast_too_deep(Job *job, Span span) {
    if (job_failed(job))
        return false;
    return job_error(job, span, job_format(job, "this is nested more than %d levels deep", AST_MAX_HEIGHT),
                     "give the inner parts names, in statements of their own");
}

Node *ast_leaf(Job *job, NodeKind kind, Span span) {
    Node *node = JOB_NEW(job, Node);
    if (node)
        *node = (Node){.kind = kind, .has_block = kind == NODE_BLOCK, .span = span, .extent = span};
    return node;
}

static void extend(Node *node, Span span) {
    Span extent = node->extent.length ? node->extent : span;
    node->extent = span_join(span.offset < extent.offset ? span : extent,
                             span.offset + span.length > extent.offset + extent.length ? span : extent);
}

// Links a child in after `previous`, or first if that is NULL.
static Node *insert(Job *job, Node *parent, Node *previous, Node *child) {
    if (!parent || !child)
        return NULL;
    if (child->height >= AST_MAX_HEIGHT) {
        ast_too_deep(job, child->span);
        return NULL;
    }
    Node **link = previous ? &previous->next : &parent->first;
    child->next = *link;
    *link = child;
    if (!child->next)
        parent->last = child;
    parent->count++;
    if (child->height >= parent->height)
        parent->height = child->height + 1;
    parent->has_block |= child->has_block && child->kind != NODE_FUNCTION && child->kind != NODE_DO;
    if (child->extent.length)
        extend(parent, child->extent);
    return parent;
}

Node *ast_add(Job *job, Node *parent, Node *child) {
    return insert(job, parent, parent ? parent->last : NULL, child);
}

Node *ast_node1(Job *job, NodeKind kind, Span span, Node *child) {
    return ast_add(job, ast_leaf(job, kind, span), child);
}

Node *ast_node2(Job *job, NodeKind kind, Span span, Node *first, Node *second) {
    return ast_add(job, ast_node1(job, kind, span, first), second);
}

Node *ast_list(Job *job) {
    return ast_leaf(job, NODE_TUPLE, (Span){0, 0});
}

Node *ast_close(Node *list, NodeKind kind, Span opening, Span closing) {
    if (!list)
        return NULL;
    list->kind = kind;
    list->has_block |= kind == NODE_BLOCK;
    list->span = list->extent = span_join(opening, closing);
    return list;
}

// One item in parentheses is that item, but `(...t)` is a tuple and `(k=1)` a list of parameters.
Node *ast_group(Job *job, Node *item, Span opening, Span closing) {
    if (!item || item->kind == NODE_SPREAD || item->kind == NODE_NAMED)
        return ast_node1(job, NODE_TUPLE, span_join(opening, closing), item);
    item->parenthesised = true;
    item->extent = span_join(opening, closing);
    return item;
}

Node *ast_keyed(Job *job, NodeKind kind, const Node *key, Node *child) {
    Node *node = ast_node1(job, kind, key->span, child);
    if (node)
        node->symbol = key->symbol;
    return node;
}

Node *ast_binary(Job *job, Node *left, Operator op, Span span, Node *right) {
    Node *operation = ast_node1(job, NODE_OPERATION, span, right);
    if (!left || !operation)
        return NULL;
    operation->op = op;
    Node *chain = left->kind == NODE_CHAIN && !left->parenthesised ? left : ast_node1(job, NODE_CHAIN, span, left);
    if (chain)
        chain->span = span;
    return ast_add(job, chain, operation);
}

Node *ast_logical(Job *job, NodeKind kind, Node *left, Span span, Node *right) {
    bool continues = left && left->kind == kind && !left->parenthesised;
    return ast_add(job, continues ? left : ast_node1(job, kind, span, left), right);
}

// A negative number is a literal, so that it can be part of a constant tensor.
Node *ast_negate(Job *job, Span span, Node *operand) {
    if (operand && operand->kind == NODE_FLOAT) {
        operand->real = -operand->real;
    } else if (operand && operand->kind == NODE_INTEGER && (operand->integer == INT64_MIN) == operand->too_large) {
        operand->integer = operand->too_large ? INT64_MIN : -operand->integer;
        operand->too_large = false;
    } else {
        return ast_node1(job, NODE_NEGATE, span, operand);
    }
    operand->parenthesised = false;
    operand->span = operand->extent = span_join(span, operand->extent);
    return operand;
}

Node *ast_prepend(Job *job, Node *first, Node *list) {
    Node *node = insert(job, list, NULL, first);
    if (node)
        node->span = node->extent;
    return node;
}

Node *ast_pipe(Job *job, Node *value, Node *stage) {
    if (!value || !stage)
        return NULL;
    if (stage->kind == NODE_RUN && !stage->parenthesised)
        return ast_node1(job, NODE_RUN, stage->span, ast_pipe(job, value, stage->first));
    bool is_call = stage->kind == NODE_CALL && !stage->parenthesised;
    Node *call = is_call ? stage : ast_node1(job, NODE_CALL, stage->extent, stage);
    if (!call)
        return NULL;
    call->piped = true;
    return insert(job, call, call->first, value);
}

Node *ast_lambda(Job *job, Node *parameters, Span arrow, Node *body) {
    if (!parameters || parameters->kind != NODE_TUPLE || parameters->parenthesised)
        return ast_node2(job, NODE_FUNCTION, arrow, parameters, body);
    parameters->kind = NODE_FUNCTION;
    parameters->span = arrow;
    return ast_add(job, parameters, body);
}

// `f(x) = e` is read as a call until the `=` shows that it is a definition.
Node *ast_assignment(Job *job, Node *left, Span span, Node *right) {
    if (!left || left->kind != NODE_CALL || left->piped || left->parenthesised || left->first->kind != NODE_NAME)
        return ast_node2(job, NODE_BIND, span, left, right);
    Node *name = left->first;
    left->kind = NODE_FUNCTION;
    left->first = name->next;
    left->last = left->first ? left->last : NULL;
    left->count--;
    return ast_node2(job, NODE_DEFINE, name->span, name, ast_add(job, left, right));
}
