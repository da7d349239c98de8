#include "tensor/graph/scope.h"

#include <assert.h>

// The scope of rendered tensors lies outside all others, and never closes.
enum { RENDERED = 1 };

static _Thread_local struct {
    const GradientScope *scope;
    uint64_t scopes_opened;
} innermost;

void ts_scope_open(GradientScope *scope) {
    innermost.scopes_opened++;
    *scope = (GradientScope){RENDERED + innermost.scopes_opened, innermost.scope};
    innermost.scope = scope;
}

void ts_scope_close(const GradientScope *scope) {
    assert(innermost.scope == scope);
    innermost.scope = scope->outer;
}

const GradientScope *ts_innermost_scope(void) {
    return innermost.scope;
}

// Scopes are numbered in the order in which they open, so the open ones have falling numbers from the innermost out.
uint64_t ts_scope_of(const Tensor *tensor) {
    uint64_t number = tensor->origin ? ts_node(tensor)->scope : 0;
    if (number <= RENDERED)
        return number;
    for (const GradientScope *scope = innermost.scope; scope && scope->number >= number; scope = scope->outer)
        if (scope->number == number)
            return number;
    return 0;
}

bool ts_is_traced(const Tensor *tensor) {
    return tensor->symbolic || ts_scope_of(tensor);
}

TS_OP(render_op) = {.name = "render",
                    .identity = true,
                    .reverse = ts_rule_unchanged,
                    .forward = ts_rule_unchanged,
                    .batch = ts_batch_unchanged};

// If x is tracked or symbolic already, the result gets its node from ts_apply. An outer scope that tracks it stays the
// one that it notes, unless it is being rendered, which is outside them all.
static Tensor *make_root(const Op *op, Tensor *x, uint64_t scope) {
    if (!x)
        return NULL;
    Call call = {op, &x, 1, &x->weak};
    Tensor *y = ts_apply(op, call.in, call.count, call.attrs);
    if (!y)
        return NULL;
    if (!y->origin && !ts_node_attach(y, &call, scope)) {
        ts_release(y);
        return NULL;
    }
    if (scope == RENDERED)
        ts_node(y)->scope = RENDERED;
    return y;
}

Tensor *ts_scope_root(const GradientScope *scope, Tensor *x) {
    return make_root(&ts_op_identity, x, scope->number);
}

Tensor *ts_render(Tensor *x) {
    return make_root(&render_op, x, RENDERED);
}

bool ts_is_rendered(const Tensor *tensor) {
    return ts_call(tensor)->op == &render_op;
}
