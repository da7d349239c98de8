// Nodes: how a tensor was made, or is to be.
//
// A tensor has a node while it is deferred, tracked or symbolic. The node holds each input either by value, which is an
// inner reference, or by a link (see core/tensor.h). A node whose tensor has yet to be computed is `whole`: it holds
// every value. A tracked one that has been computed holds only those that its rules read.
#ifndef TENSOR_GRAPH_NODE_H
#define TENSOR_GRAPH_NODE_H

#include "tensor/graph/op.h"

typedef struct Node {
    Origin origin;
    Call call;
    uint64_t serial; // greater than those of its inputs
    uint64_t scope;  // the outermost gradient scope that it depends on, or 0
    uint64_t place;  // a ProfilePlace
    bool whole;
    bool queued;
    bool staged, listed, viewed; // for the scheduler, while it is deferred: see compile/schedule.h
    uint8_t passes;              // how many kernels have computed it without storing it
    uint32_t first_formula;      // the formula in which the first of those ran: see ts_formula_number
    // Scratch for the walk in progress, which is told by its number from ts_new_walk.
    int32_t index;
    uint64_t walk;
    Tensor *next_queued;
} Node;

static inline Node *ts_node(const Tensor *tensor) {
    return (Node *)tensor->origin;
}

static inline uint64_t ts_place_of(const Tensor *tensor) {
    return tensor->origin ? ts_node(tensor)->place : 0;
}

// Gives a new tensor its node. The node is whole if the tensor is not computed yet.
bool ts_node_attach(Tensor *tensor, const Call *call, uint64_t scope);

// Lets go of what a deferred tensor no longer needs, now that it has been computed.
void ts_node_settle(Tensor *tensor);

// Whether a node goes on holding the value of input i, or its own, for the sake of its gradient.
bool ts_node_keeps_input(const Node *node, int i);
bool ts_node_keeps_output(const Node *node);

static inline void ts_link(Tensor *tensor) {
    assert(tensor->refs > 0 || tensor->links > 0);
    tensor->links++;
}

static inline void ts_unlink(Tensor *tensor) {
    assert(tensor->links > 0);
    if (--tensor->links == 0 && tensor->refs == 0)
        ts_destroy(tensor);
}

uint64_t ts_new_walk(void);

// The serial number of the newest node.
uint64_t ts_last_serial(void);

// A view of a whole tensor, with the strength in its attribute, a bool.
extern const Op ts_op_identity;

// Takes one result out of a tuple. Its attribute is the index, an int. It is applied only through ts_result.
extern const Op ts_op_result;

// The index of the result that a node takes from its input, or -1 if it is any other node.
static inline int ts_result_index(const Tensor *y) {
    const Call *call = &ts_node(y)->call;
    return call->op == &ts_op_result ? *(const int *)call->attrs : -1;
}

bool ts_has_inexact_part(const Tensor *tuple);

// Whether it is a float or complex tensor, or a tuple with such a part.
static inline bool ts_can_carry_gradient(const Tensor *y) {
    return y->is_tuple ? ts_has_inexact_part(y) : ts_is_inexact(y->dtype);
}

static inline bool ts_has_gradient(const Op *op) {
    return op->chain || op->reverse || op->reverse_all || op == &ts_op_result;
}

static inline bool ts_can_fail(const Op *op) {
    return op->check || op->fallible;
}

static inline bool ts_has_bit(unsigned bits, int i) {
    return i < 32 && bits >> i & 1;
}

// ts_common_type, leaving out the tensors whose bits are set in `skipped`.
bool ts_promote_operands(Tensor *const *tensors, int count, unsigned skipped, ElementType *type);

#endif
