// Gradient scopes, which make ts_apply keep the history of tensors that have values.
#ifndef TENSOR_GRAPH_SCOPE_H
#define TENSOR_GRAPH_SCOPE_H

#include "tensor/graph/node.h"

// While a scope is open, whatever is computed from its roots keeps its history. Scopes nest. A node notes only the
// outermost one that it depends on, since that is the last to close. So the backward pass of a scope, which runs after
// it has closed, is recorded just where an outer scope needs that.
typedef struct GradientScope {
    uint64_t number;
    const struct GradientScope *outer;
} GradientScope;

void ts_scope_open(GradientScope *scope);
void ts_scope_close(const GradientScope *scope);

// NULL if none is open.
const GradientScope *ts_innermost_scope(void);

// The open scope that tracks a tensor, or 0.
uint64_t ts_scope_of(const Tensor *tensor);

// The same value under a fresh identity, tracked by the scope.
Tensor *ts_scope_root(const GradientScope *scope, Tensor *x);

// Likewise, tracked for as long as it lives.
Tensor *ts_render(Tensor *x);
bool ts_is_rendered(const Tensor *tensor);

#endif
