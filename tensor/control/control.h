// Loops, branches and calls of the host as nodes of a graph. They have reverse, forward and batch rules.
#ifndef TENSOR_CONTROL_CONTROL_H
#define TENSOR_CONTROL_CONTROL_H

#include "tensor/compile/control.h"

// These two take graphs that have just been traced, each under a Trace of its own that has ended. Such a graph may use
// any tensor from before its trace began, symbolic or tracked, and those become inputs of the node. Its calls that can
// fail stay inside the node, and in their order. A node whose inputs are all known is run at once.
//
// On failure nothing is left in `results`. They decline a graph that computes strings.

// `round` has a placeholder, an output, an initial value and a result for each carried value, of one type and shape.
// The first is a boolean of rank 0, which says whether to make a round. Work that does not depend on them, and cannot
// fail, may be done once before the loop. `rounds` is the most that there can be, or UNKNOWN_ROUNDS.
bool ts_loop(const Graph *round, Tensor *const *initial, int64_t rounds, Tensor **results);

// The sides have no placeholders, and outputs of the same types and shapes, of which there may be none. The condition
// is a boolean of rank 0. Nothing that a side computes is done outside it.
bool ts_branch(Tensor *condition, const Graph *if_true, const Graph *if_false, Tensor **results);

// Zeros, for an output or an initial value that will not be read.
Tensor *ts_unset(ElementType type, const Shape *shape);

// Adds a call of the host to the innermost trace. At least one input must be symbolic. A derivative that repeats the
// work of a graph leaves these calls out.
bool ts_call_host(HostCall *host, Tensor *const *inputs, int count);

// A symbolic string that only the host can make, from these inputs, of which one at least is symbolic. No graph can
// compute it, so it serves only as an argument of a later call, where the host takes it apart again.
Tensor *ts_host_text(HostCall *host, Tensor *const *inputs, int count);
HostCall *ts_host_text_of(const Tensor *x); // NULL for any other tensor

// As ts_replay_batched, for a graph that has just been traced and may have these nodes.
bool ts_map_graph(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results);

// As ts_plan_new, for a graph that may have these nodes.
Plan *ts_plan_lowered(const Graph *graph);

#endif
