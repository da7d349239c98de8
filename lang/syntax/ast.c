// Builds the syntax tree for the grammar's actions.
#include "lang/syntax/ast.h"

bool ast_too_deep(CompileJob *job, SourceSpan span) {
    if (job_failed(job))
        return false;
    return job_error(job, span, job_format(job, "this is nested more than %d levels deep", AST_MAX_HEIGHT),
                     "give the inner parts names, in statements of their own");
}

AstNode *ast_leaf(CompileJob *job, AstKind kind, SourceSpan span) {
    AstNode *node = JOB_NEW(job, AstNode);
    if (node)
        *node = (AstNode){.kind = kind, .has_block = kind == NODE_BLOCK, .span = span, .extent = span};
    return node;
}

// Widens a node's extent to cover a span.
static void extend(AstNode *node, SourceSpan span) {
    if (node->extent.length == 0) {
        node->extent = span;
        return;
    }
    SourceSpan first = node->extent;
    SourceSpan last = node->extent;
    if (span.offset < first.offset)
        first = span;
    if (span.offset + span.length > last.offset + last.length)
        last = span;
    node->extent = span_join(first, last);
}

// Links a child in after `previous`, or first if that is NULL.
static AstNode *insert(CompileJob *job, AstNode *parent, AstNode *previous, AstNode *child) {
    if (!parent || !child)
        return NULL;
    if (child->height >= AST_MAX_HEIGHT) {
        ast_too_deep(job, child->span);
        return NULL;
    }
    AstNode **link = previous ? &previous->next : &parent->first;
    child->next = *link;
    *link = child;
    if (!child->next)
        parent->last = child;
    parent->count++;
    if (child->height >= parent->height)
        parent->height = child->height + 1;
    // A function's body is not evaluated with the expression that it is in.
    parent->has_block |= child->has_block && child->kind != NODE_FUNCTION && child->kind != NODE_DO;
    if (child->extent.length)
        extend(parent, child->extent);
    return parent;
}

AstNode *ast_add(CompileJob *job, AstNode *parent, AstNode *child) {
    if (!parent)
        return NULL;
    return insert(job, parent, parent->last, child);
}

AstNode *ast_node1(CompileJob *job, AstKind kind, SourceSpan span, AstNode *child) {
    return ast_add(job, ast_leaf(job, kind, span), child);
}

AstNode *ast_node2(CompileJob *job, AstKind kind, SourceSpan span, AstNode *first, AstNode *second) {
    return ast_add(job, ast_node1(job, kind, span, first), second);
}

AstNode *ast_list(CompileJob *job) {
    return ast_leaf(job, NODE_TUPLE, (SourceSpan){0, 0});
}

AstNode *ast_close(AstNode *list, AstKind kind, SourceSpan opening, SourceSpan closing) {
    if (!list)
        return NULL;
    list->kind = kind;
    list->has_block |= kind == NODE_BLOCK;
    list->span = span_join(opening, closing);
    list->extent = list->span;
    return list;
}

// One item in parentheses is that item, but `(...t)` is a tuple and `(k=1)` a list of parameters.
AstNode *ast_group(CompileJob *job, AstNode *item, SourceSpan opening, SourceSpan closing) {
    if (!item || item->kind == NODE_SPREAD || item->kind == NODE_NAMED)
        return ast_node1(job, NODE_TUPLE, span_join(opening, closing), item);
    item->parenthesised = true;
    item->extent = span_join(opening, closing);
    return item;
}

AstNode *ast_keyed(CompileJob *job, AstKind kind, const AstNode *key, AstNode *child) {
    AstNode *node = ast_node1(job, kind, key->span, child);
    if (node)
        node->symbol = key->symbol;
    return node;
}

AstNode *ast_binary(CompileJob *job, AstNode *left, Operator op, SourceSpan span, AstNode *right) {
    AstNode *operation = ast_node1(job, NODE_OPERATION, span, right);
    if (!left || !operation)
        return NULL;
    operation->op = op;
    AstNode *chain = left;
    if (left->kind != NODE_CHAIN || left->parenthesised)
        chain = ast_node1(job, NODE_CHAIN, span, left);
    if (!chain)
        return NULL;
    chain->span = span;
    return ast_add(job, chain, operation);
}

AstNode *ast_logical(CompileJob *job, AstKind kind, AstNode *left, SourceSpan span, AstNode *right) {
    if (left && left->kind == kind && !left->parenthesised)
        return ast_add(job, left, right);
    return ast_node2(job, kind, span, left, right);
}

// Negates a number in place, if that gives another that can be a literal.
static bool negate_literal(AstNode *node) {
    if (node->kind == NODE_FLOAT) {
        node->real = -node->real;
        return true;
    }
    if (node->kind != NODE_INTEGER)
        return false;
    if (node->integer == INT64_MIN) {
        // As 9223372036854775808 it is too large, and fits once it is negative. It cannot be negated again.
        bool was_too_large = node->too_large;
        node->too_large = false;
        return was_too_large;
    }
    if (node->too_large)
        return false;
    node->integer = -node->integer;
    return true;
}

// A negative number is a literal, so that it can be part of a constant tensor.
AstNode *ast_negate(CompileJob *job, SourceSpan span, AstNode *operand) {
    if (!operand || !negate_literal(operand))
        return ast_node1(job, NODE_NEGATE, span, operand);
    operand->parenthesised = false;
    operand->extent = span_join(span, operand->extent);
    operand->span = operand->extent;
    return operand;
}

AstNode *ast_prepend(CompileJob *job, AstNode *first, AstNode *list) {
    AstNode *node = insert(job, list, NULL, first);
    if (node)
        node->span = node->extent;
    return node;
}

// `x |> f` is `f(x)`, `x |> f(a)` is `f(x, a)`, and `x |> f!` is `f(x)!`.
AstNode *ast_pipe(CompileJob *job, AstNode *value, AstNode *stage) {
    if (!value || !stage)
        return NULL;
    if (stage->kind == NODE_RUN && !stage->parenthesised)
        return ast_node1(job, NODE_RUN, stage->span, ast_pipe(job, value, stage->first));
    AstNode *call = stage;
    if (stage->kind != NODE_CALL || stage->parenthesised)
        call = ast_node1(job, NODE_CALL, stage->extent, stage);
    if (!call)
        return NULL;
    call->piped = true;
    return insert(job, call, call->first, value);
}

AstNode *ast_lambda(CompileJob *job, AstNode *parameters, SourceSpan arrow, AstNode *body) {
    if (!parameters || parameters->kind != NODE_TUPLE || parameters->parenthesised)
        return ast_node2(job, NODE_FUNCTION, arrow, parameters, body);
    parameters->kind = NODE_FUNCTION;
    parameters->span = arrow;
    return ast_add(job, parameters, body);
}

AstNode *ast_update(CompileJob *job, AstNode *operand, AstNode *path) {
    AstNode *update = ast_node2(job, NODE_WITH, (SourceSpan){0, 0}, operand, path);
    if (update)
        update->span = update->extent;
    return update;
}

static AstNode *copy_name(CompileJob *job, const AstNode *name) {
    AstNode *copy = ast_leaf(job, NODE_NAME, name->span);
    if (copy)
        copy->symbol = name->symbol;
    return copy;
}

static AstNode *mark_assigning(AstNode *node) {
    if (node)
        node->assigns = true;
    return node;
}

static bool is_part_of_name(const AstNode *node) {
    return ast_is_step(node) && ast_path_root(node)->kind == NODE_NAME;
}

static AstNode *assign_to_part(CompileJob *job, AstNode *path, SourceSpan span, AstNode *new_part) {
    AstNode *root = path;
    while (ast_is_step(root))
        root = root->first;
    AstNode *target = mark_assigning(copy_name(job, root));
    AstNode *update = mark_assigning(ast_update(job, copy_name(job, root), path));
    root->kind = NODE_WHOLE;
    return ast_node2(job, NODE_BIND, span, target, ast_add(job, update, new_part));
}

AstNode *ast_compound_assignment(CompileJob *job, AstNode *left, Operator op, SourceSpan span, AstNode *right) {
    if (!left)
        return NULL;
    if (ast_path_root(left)->kind != NODE_NAME) {
        job_error(job, left->extent,
                  job_format(job, "`%s` takes a name or a part of one, but found `%s`", job_excerpt(job, span),
                             job_excerpt(job, left->extent)),
                  op == OPERATOR_DIVIDE ? "\"not equal\" is written `!=`" : NULL);
        return NULL;
    }
    AstNode *operation = mark_assigning(ast_node1(job, NODE_OPERATION, span, right));
    if (!operation)
        return NULL;
    operation->op = op;
    if (ast_is_step(left))
        return assign_to_part(job, left, span, operation);
    AstNode *target = mark_assigning(copy_name(job, left));
    return ast_node2(job, NODE_BIND, span, target, ast_node2(job, NODE_CHAIN, span, left, operation));
}

// Turns each path in a pattern, such as `(x[i], x[j])`, into an assignment of what it is matched with.
static bool assign_within(CompileJob *job, AstNode *pattern, SourceSpan span) {
    if (is_part_of_name(pattern)) {
        AstNode *path = JOB_NEW(job, AstNode);
        if (!path)
            return false;
        *path = *pattern;
        path->next = NULL;
        AstNode *assignment = assign_to_part(job, path, span, ast_leaf(job, NODE_MATCHED, path->extent));
        if (!assignment)
            return false;
        assignment->next = pattern->next;
        *pattern = *assignment;
    } else if (pattern->kind == NODE_TUPLE || pattern->kind == NODE_RECORD || pattern->kind == NODE_FIELD) {
        FOR_EACH_CHILD (part, pattern) {
            if (!assign_within(job, part, span))
                return false;
            if (part->height >= pattern->height)
                pattern->height = part->height + 1;
        }
    }
    return true;
}

// `f(x) = e` is read as a call until the `=` shows that it is a definition.
AstNode *ast_assignment(CompileJob *job, AstNode *left, SourceSpan span, AstNode *right) {
    if (left && is_part_of_name(left))
        return assign_to_part(job, left, span, right);
    if (left && !assign_within(job, left, span))
        return NULL;
    if (!left || left->kind != NODE_CALL || left->piped || left->parenthesised || left->first->kind != NODE_NAME)
        return ast_node2(job, NODE_BIND, span, left, right);
    AstNode *name = left->first;
    left->kind = NODE_FUNCTION;
    left->first = name->next;
    if (!left->first)
        left->last = NULL;
    left->count--;
    return ast_node2(job, NODE_DEFINE, name->span, name, ast_add(job, left, right));
}
