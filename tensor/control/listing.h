// A listing has the nodes behind some tensors, in the order in which they were made. Unlike a tape it stops at a given
// age, and needs no sources, so it serves to cut a graph into pieces.
#ifndef TENSOR_CONTROL_LISTING_H
#define TENSOR_CONTROL_LISTING_H

#include "tensor/compile/replay.h"
#include "tensor/control/scratch.h"

// Its array is a temporary, and the tensors are borrowed.
typedef struct {
    Tensor **nodes;
    size_t count;
    uint64_t start_serial;
} Listing;

// Lists the symbolic nodes that are younger than `start_serial` and lead to an output of the graph or to one of its
// calls that can fail. It also lists their leaves, and the graph's placeholders. Constants are not listed.
bool ts_tmp_listing(Listing *listing, const Graph *graph, uint64_t start_serial);

// Whether a listed tensor comes from outside: it is a placeholder, is older than the listing's start, or has a value.
bool ts_is_leaf(const Listing *listing, const Tensor *tensor);

// OFF_TAPE for a constant.
int32_t ts_position(const Listing *listing, const Tensor *tensor);

// These read and set a tensor's entry in an array with one for each position. A constant has no flag.
bool ts_is_flagged(const Listing *listing, const bool *flags, const Tensor *tensor);
void ts_flag(const Listing *listing, bool *flags, const Tensor *tensor);

// The flags of a node's inputs.
bool *ts_tmp_input_flags(const Listing *listing, const bool *flags, const Tensor *node);

// Whether a gradient can flow through a node that is not a leaf.
bool ts_passes_gradient(const Tensor *node);

// Spread flags to all that depends on a flagged node, or that a flagged one depends on. With TAPE_GRADIENT, they spread
// only along the paths of gradients.
void ts_flag_dependents(const Listing *listing, TapeKind kind, bool *flags);
void ts_flag_dependencies(const Listing *listing, TapeKind kind, bool *flags);

// Flags some tensors, of which any may be NULL, and all that depends on them.
bool *ts_tmp_dependents_of(const Listing *listing, Tensor *const *tensors, size_t count);

// An entry for each position, for a copy of the graph. So far only some leaves have theirs.
Tensor **ts_tmp_values(const Listing *listing, Tensor *const *leaves, Tensor *const *copies, size_t count);

// What stands for a tensor in a copy of the graph: its entry in `values`, or for a constant its bare value.
Tensor *ts_tmp_counterpart(const Listing *listing, Tensor *const *values, Tensor *tensor);
Tensor **ts_tmp_counterparts(const Listing *listing, Tensor *const *values, Tensor *const *tensors, size_t count);

// The counterparts of a node's inputs.
Tensor **ts_tmp_counterpart_inputs(const Listing *listing, Tensor *const *values, const Tensor *node);

// Applies a node again, to the counterparts of its inputs.
Tensor *ts_tmp_copy_of_node(const Listing *listing, Tensor *const *values, const Tensor *node);

// Sets the entries of `values` that are flagged and still NULL to copies of their nodes.
bool ts_copy_nodes(const Listing *listing, const bool *flags, Tensor **values);

#endif
