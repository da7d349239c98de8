#include "tensor/graph/trace.h"

// The scope of rendered tensors lies outside all others, and never closes.
enum { RENDERED = 1 };

static _Thread_local struct {
    const Scope *scope;
    uint64_t scopes_opened;
    Trace *trace;
} innermost;

void ts_scope_open(Scope *scope) {
    *scope = (Scope){RENDERED + ++innermost.scopes_opened, innermost.scope};
    innermost.scope = scope;
}

void ts_scope_close(const Scope *scope) {
    innermost.scope = scope->outer;
}

uint64_t ts_scope_of(const Tensor *tensor) {
    uint64_t number = tensor->origin ? ts_node(tensor)->scope : 0;
    if (number <= RENDERED)
        return number;
    const Scope *scope = innermost.scope;
    while (scope && scope->number > number)
        scope = scope->outer;
    return scope && scope->number == number ? number : 0;
}

bool ts_is_traced(const Tensor *tensor) {
    return tensor->symbolic || ts_scope_of(tensor);
}

bool ts_run_unchanged(const Call *call, Tensor *out) {
    ts_copy_out(out->data, call->in[0]);
    return true;
}

bool ts_view_unchanged(const Call *call, Tensor *out, int64_t *offset) {
    for (int i = 0; i < ts_rank(out); i++)
        out->strides[i] = call->in[0]->strides[i];
    *offset = 0;
    return true;
}

static bool identity_infer(const Call *call, TensorType *out) {
    out->type.weak = *(const bool *)call->attrs;
    return true;
}

Tensor *ts_rule_unchanged(Tensor *y, Tensor *d, int i) {
    (void)y, (void)i;
    return ts_retain(d);
}

static Tensor *identity_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return ts_apply(call->op, call->in, 1, call->attrs);
}

const Op ts_op_identity = {.name = "identity",
                           .attrs_size = sizeof(bool),
                           .infer = identity_infer,
                           .view = ts_view_unchanged,
                           .reverse = ts_rule_unchanged,
                           .forward = ts_rule_unchanged,
                           .batch = identity_batch};

static const Op render_op = {.name = "render",
                             .view = ts_view_unchanged,
                             .reverse = ts_rule_unchanged,
                             .forward = ts_rule_unchanged,
                             .batch = identity_batch};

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

Tensor *ts_scope_root(const Scope *scope, Tensor *x) {
    return root(&ts_op_identity, x, scope->number);
}

Tensor *ts_render(Tensor *x) {
    return root(&render_op, x, RENDERED);
}

bool ts_is_rendered(const Tensor *tensor) {
    return ts_call(tensor)->op == &render_op;
}

void ts_attachment_hold(Attachment *attachment, bool gained) {
    if (gained)
        attachment->refs++;
    else if (--attachment->refs == 0)
        attachment->destroy(attachment);
}

static void placeholder_hold(const void *attrs, bool gained) {
    const PlaceholderInfo *info = attrs;
    if (gained)
        ts_string_retain(info->name);
    else
        ts_string_release(info->name);
    if (info->attachment)
        ts_attachment_hold(info->attachment, gained);
}

static const Op placeholder_op = {
    .name = "placeholder", .attrs_size = sizeof(PlaceholderInfo), .hold = placeholder_hold};

Tensor *ts_placeholder(ElementType type, const Shape *shape, const PlaceholderInfo *info) {
    static const PlaceholderInfo anonymous;
    Tensor *tensor = ts_header(type, shape);
    if (!tensor || !ts_node_attach(tensor, &(Call){&placeholder_op, NULL, 0, info ? info : &anonymous}, 0)) {
        ts_release(tensor);
        return NULL;
    }
    tensor->symbolic = true;
    return tensor;
}

const PlaceholderInfo *ts_placeholder_info(const Tensor *tensor) {
    return ts_call(tensor)->op == &placeholder_op ? ts_attrs(tensor) : NULL;
}

static const Tensor *some_placeholder(const Tensor *symbolic) {
    while (!ts_placeholder_info(symbolic)) {
        int i = 0;
        while (!ts_input(symbolic, i)->symbolic)
            i++;
        symbolic = ts_input(symbolic, i);
    }
    return symbolic;
}

bool ts_fail_no_value(Tensor *symbolic) {
    if (innermost.trace && !innermost.trace->needed)
        innermost.trace->needed = ts_retain(symbolic);
    // The placeholders of a trace are not the user's, and its failure is only ever the reason for running plainly.
    if (innermost.trace)
        return ts_fail_as(TS_NO_VALUE, "this needs the value of a traced %s%s", ts_dtype_name(symbolic->dtype),
                          TS_SHOW(&symbolic->shape));
    const Tensor *placeholder = some_placeholder(symbolic);
    const String *name = ts_placeholder_info(placeholder)->name;
    return ts_fail_as(TS_NO_VALUE, "this needs the value of the placeholder %s%s%s%s, which has not been fed",
                      ts_string_bytes(name), name ? ": " : "", ts_dtype_name(placeholder->dtype),
                      TS_SHOW(&placeholder->shape));
}

void ts_trace_begin(Trace *trace) {
    *trace = (Trace){.outer = innermost.trace};
    innermost.trace = trace;
}

void ts_trace_end(Trace *trace) {
    innermost.trace = trace->outer;
}

void ts_trace_free(Trace *trace) {
    ts_release_all(trace->fallible, trace->fallible_count);
    ts_free(trace->fallible);
    ts_release(trace->needed);
}

bool ts_in_trace(void) {
    return innermost.trace;
}

bool ts_trace_add(Tensor *symbolic) {
    Trace *trace = innermost.trace;
    if (trace && ++trace->nodes > TRACE_MAX_NODES)
        return ts_fail_as(TS_NO_VALUE, "the function takes more than %d operations", TRACE_MAX_NODES);
    if (!trace || !ts_can_fail(ts_call(symbolic)->op))
        return true;
    if (!ts_reserve(&trace->fallible, &trace->fallible_capacity, trace->fallible_count + 1, sizeof(Tensor *)))
        return false;
    trace->fallible[trace->fallible_count++] = ts_retain(symbolic);
    return true;
}
