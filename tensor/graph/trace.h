// What makes ts_apply record: gradient scopes, which track tensors that have values, and placeholders, which have none.
#ifndef TENSOR_GRAPH_TRACE_H
#define TENSOR_GRAPH_TRACE_H

#include "tensor/graph/node.h"

// While a scope is open, whatever is computed from its roots keeps its history. Scopes nest. A node notes only the
// outermost one that it depends on, since that is the last to close. So the backward pass of a scope, which runs after
// it has closed, is recorded just where an outer scope needs that.
typedef struct Scope {
    uint64_t number;
    const struct Scope *outer;
} Scope;

void ts_scope_open(Scope *scope);
void ts_scope_close(const Scope *scope);

// The open scope that tracks a tensor, or 0.
uint64_t ts_scope_of(const Tensor *tensor);

// The same value under a fresh identity, tracked by the scope.
Tensor *ts_scope_root(const Scope *scope, Tensor *x);

// Likewise, tracked for as long as it lives.
Tensor *ts_render(Tensor *x);
bool ts_is_rendered(const Tensor *tensor);

// Something of the caller's that a placeholder keeps alive. Embed it as the first member of a larger structure.
typedef struct Attachment {
    size_t refs;
    void (*destroy)(struct Attachment *attachment);
} Attachment;

void ts_attachment_hold(Attachment *attachment, bool gained);

typedef struct {
    String *name;           // for messages; may be NULL
    Attachment *attachment; // may be NULL
} PlaceholderInfo;

// A symbolic tensor that depends on nothing. `info` may be NULL.
Tensor *ts_placeholder(ElementType type, const Shape *shape, const PlaceholderInfo *info);

// NULL if the tensor is not a placeholder.
const PlaceholderInfo *ts_placeholder_info(const Tensor *tensor);

// Fails with TS_NO_VALUE, naming a placeholder that the symbolic tensor depends on, unless a trace is open.
bool ts_fail_no_value(Tensor *symbolic);

// A call of a function on placeholders. It collects the symbolic calls that can fail, so that none is lost for being
// unused, and notes whose value was asked for.
typedef struct Trace {
    Tensor **fallible;
    size_t fallible_count, fallible_capacity;
    size_t nodes;
    Tensor *needed;
    struct Trace *outer;
} Trace;

void ts_trace_begin(Trace *trace);
void ts_trace_end(Trace *trace);
void ts_trace_free(Trace *trace);

bool ts_in_trace(void);

// Tells the innermost trace, if there is one, of a symbolic call. Loops are unrolled, so past this many calls tracing
// fails with TS_NO_VALUE, and the function runs plainly in constant memory.
enum { TRACE_MAX_NODES = 200000 };
bool ts_trace_add(Tensor *symbolic);

#endif
