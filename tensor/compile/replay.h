// Applying the operations of a symbolic graph again, with other tensors for its placeholders. Those may themselves be
// tracked or symbolic.
#ifndef TENSOR_COMPILE_REPLAY_H
#define TENSOR_COMPILE_REPLAY_H

#include "tensor/graph/tape.h"
#include "tensor/graph/trace.h"

// A function as a graph. The arrays are borrowed, and an entry that is NULL is skipped.
typedef struct {
    Tensor *const *placeholders, *const *outputs;
    size_t placeholder_count, output_count;
    const Trace *trace; // the one that made the graph, so that its unused calls can fail too; may be NULL
} Graph;

// The simplified tape of a graph. Its outputs are the graph's and then the calls that can fail.
bool ts_graph_tape(const Graph *graph, bool values_only, Tape *tape);

// Each feed has its placeholder's shape and type. Nothing is left in `results` on failure.
bool ts_replay(const Graph *graph, Tensor *const *feeds, Tensor **results);

// Each feed, and so each result, has a first axis of `batch` examples besides.
bool ts_replay_batched(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results);

#endif
