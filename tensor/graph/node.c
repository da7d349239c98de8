#include "tensor/graph/node.h"

#include <string.h>

#include "tensor/compile/schedule.h"
#include "tensor/graph/profile.h"

static _Thread_local struct {
    uint64_t serial, walk;
    Tensor *queue; // tensors that nothing holds by value, waiting so that a long chain is freed without recursion
    bool draining;
} graph;

const Call *ts_call(const Tensor *y) {
    static const Call none;
    return y->origin ? &ts_node(y)->call : &none;
}

uint64_t ts_new_walk(void) {
    return ++graph.walk;
}

uint64_t ts_last_serial(void) {
    return graph.serial;
}

// The inputs past the last bit are all kept, or not, as that one is.
bool ts_node_keeps_input(const Node *node, int i) {
    enum { LAST_INPUT_BIT = 29 };
    return node->scope && node->call.op->keeps & KEEP_INPUT(ts_min(i, LAST_INPUT_BIT));
}

bool ts_node_keeps_output(const Node *node) {
    return node->scope && node->call.op->keeps & KEEP_OUTPUT;
}

static void hold_value(Tensor *input) {
    ts_retain(input)->inner_refs++;
}

static void release_value(Tensor *input) {
    assert(input->inner_refs > 0);
    input->inner_refs--;
    ts_release(input);
}

static bool holds_value(const Node *node, int i) {
    return node->whole || ts_node_keeps_input(node, i);
}

static void free_node(Node *node) {
    const Call *call = &node->call;
    for (int i = 0; i < call->count; i++) {
        if (holds_value(node, i))
            release_value(call->in[i]);
        else
            ts_unlink(call->in[i]);
    }
    if (call->op->hold)
        call->op->hold(call->attrs, false);
    ts_free(node);
}

static void keep_only_history(Node *node) {
    if (!node->whole)
        return;
    node->whole = false;
    for (int i = 0; i < node->call.count; i++) {
        if (!ts_node_keeps_input(node, i)) {
            ts_link(node->call.in[i]);
            release_value(node->call.in[i]);
        }
    }
}

void ts_node_settle(Tensor *tensor) {
    Node *node = ts_node(tensor);
    if (node->listed)
        ts_schedule_forget(node);
    if (node->scope) {
        keep_only_history(node);
    } else {
        tensor->origin = NULL;
        free_node(node);
    }
}

static void let_go(Tensor *tensor) {
    assert(tensor->refs == 0);
    Node *node = ts_node(tensor);
    if (node->listed)
        ts_schedule_forget(node);
    if (tensor->links == 0) {
        ts_drop_data(tensor);
        ts_free_header(tensor);
        free_node(node);
    } else if (!tensor->symbolic && !ts_node_keeps_output(node)) {
        ts_drop_data(tensor);
        ts_node_settle(tensor);
    }
}

// Freeing a node releases its inputs, which come back here. They wait in the queue, and the outermost call frees them.
static void released(Tensor *tensor) {
    Node *node = ts_node(tensor);
    if (node->queued)
        return;
    node->queued = true;
    node->next_queued = graph.queue;
    graph.queue = tensor;
    if (graph.draining)
        return;
    graph.draining = true;
    while (graph.queue) {
        tensor = graph.queue;
        graph.queue = ts_node(tensor)->next_queued;
        ts_node(tensor)->queued = false;
        let_go(tensor);
    }
    graph.draining = false;
}

bool ts_node_attach(Tensor *tensor, const Call *call, uint64_t scope) {
    assert(!tensor->origin);
    const Op *op = call->op;
    Node *node = ts_alloc(sizeof *node + (size_t)call->count * sizeof(Tensor *) + op->attrs_size);
    if (!node)
        return false;
    Tensor **in = (Tensor **)(node + 1);
    void *attrs = in + call->count;
    if (op->attrs_size)
        memcpy(attrs, call->attrs, op->attrs_size);
    if (op->hold)
        op->hold(attrs, true);
    *node = (Node){.origin = {released},
                   .call = {op, in, call->count, attrs},
                   .serial = ++graph.serial,
                   .scope = scope,
                   .place = ts_current_place,
                   .whole = !ts_is_computed(ts_stored_result(tensor, 0))};
    for (int i = 0; i < call->count; i++) {
        in[i] = call->in[i];
        if (holds_value(node, i))
            hold_value(in[i]);
        else
            ts_link(in[i]);
    }
    tensor->origin = &node->origin;
    if (ts_is_deferred(tensor))
        ts_schedule_note(tensor);
    return true;
}
