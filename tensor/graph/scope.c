#include "tensor/graph/scope.h"

#include <assert.h>

// The scope of rendered tensors lies outside all others, and never closes.
enum { RENDERED = 1 };

static _Thread_local struct {
    const GradientScope *scope;
    uint64_t scopes_opened;
} innermost;

void ts_scope_open(GradientScope *scope) {
    *scope = (GradientScope){RENDERED + ++innermost.scopes_opened, innermost.scope};
    innermost.scope = scope;
}

void ts_scope_close(const GradientScope *scope) {
    assert(innermost.scope == scope);
    innermost.scope = scope->outer;
}

uint64_t ts_scope_of(const Tensor *tensor) {
    uint64_t number = tensor->origin ? ts_node(tensor)->scope : 0;
    if (number <= RENDERED)
        return number;
    const GradientScope *scope = innermost.scope;
    while (scope && scope->number > number)
        scope = scope->outer;
    return scope && scope->number == number ? number : 0;
}

bool ts_is_traced(const Tensor *tensor) {
    return tensor->symbolic || ts_scope_of(tensor);
}

TS_OP(render_op) = {.name = "render",
                    .identity = true,
                    .reverse = ts_rule_unchanged,
                    .forward = ts_rule_unchanged,
                    .batch = ts_batch_unchanged};

static Tensor *root(const Op *op, Tensor *x, uint64_t scope) {
    Tensor *y = x ? TS_APPLY(op, &x->weak, x) : NULL;
    if (y && !y->origin && !ts_node_attach(y, &(Call){op, &x, 1, &x->weak}, scope)) {
        ts_release(y);
        return NULL;
    }
    if (y && scope == RENDERED)
        ts_node(y)->scope = RENDERED;
    return y;
}

Tensor *ts_scope_root(const GradientScope *scope, Tensor *x) {
    return root(&ts_op_identity, x, scope->number);
}

Tensor *ts_render(Tensor *x) {
    return root(&render_op, x, RENDERED);
}

bool ts_is_rendered(const Tensor *tensor) {
    return ts_call(tensor)->op == &render_op;
}
