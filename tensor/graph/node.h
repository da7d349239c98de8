// Nodes: how a tensor was made, or is to be.
//
// A tensor has a node while it is deferred, tracked or symbolic. The node holds each input either by value, which is a
// reference, or by a link, which keeps the input's shape and history but lets its elements go. A deferred or symbolic
// node is `whole`: it holds every value. A tracked one that has been computed holds only those that its rules read.
#ifndef TENSOR_GRAPH_NODE_H
#define TENSOR_GRAPH_NODE_H

#include "tensor/graph/op.h"

typedef struct Node {
    Origin origin;
    Call call;
    uint64_t serial; // greater than those of its inputs
    uint64_t scope;  // the outermost gradient scope that it depends on, or 0
    bool whole;
    bool queued;
    uint8_t passes; // how many fused passes have computed it without storing it
    // Scratch for the walk in progress, which is told by its number from ts_new_walk.
    int32_t index;
    uint64_t walk;
    Tensor *next_queued;
} Node;

static inline Node *ts_node(const Tensor *tensor) {
    return (Node *)tensor->origin;
}

// Gives a new tensor its node. The node is whole if the tensor has no data yet.
bool ts_node_attach(Tensor *tensor, const Call *call, uint64_t scope);

// Lets go of what a deferred tensor no longer needs, now that it has been computed.
void ts_node_settle(Tensor *tensor);

// Whether a node goes on holding the value of input i, or its own, for the sake of its gradient.
bool ts_node_keeps_input(const Node *node, int i);
bool ts_node_keeps_output(const Node *node);

static inline void ts_link(Tensor *tensor) {
    tensor->links++;
}

static inline void ts_unlink(Tensor *tensor) {
    if (--tensor->links == 0 && tensor->refs == 0)
        ts_destroy(tensor);
}

uint64_t ts_new_walk(void);

// A view of a whole tensor, with the strength in its attribute, a bool.
extern const Op ts_op_identity;

// The `view` function of an operation that leaves its first input as it is.
bool ts_view_unchanged(const Call *call, Tensor *out, int64_t *offset);

static inline bool ts_has_gradient(const Op *op) {
    return op->chain || op->reverse || op->reverse_all;
}

static inline bool ts_can_fail(const Op *op) {
    return op->check || op->fallible;
}

static inline bool ts_has_bit(unsigned bits, int i) {
    return i < 32 && bits >> i & 1;
}

// ts_common_type, leaving out the tensors whose bits are set in `skipped`.
bool ts_promote_operands(Tensor *const *tensors, int count, unsigned skipped, ElementType *type);

// Checks and runs a `run` kernel. The inputs have their data, and so has `out` unless the kernel is to get new memory.
bool ts_run_kernel(const Call *call, Tensor *out);

#endif
