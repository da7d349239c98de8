// Batching: replaying the graph for one example with each operation's batch rule.
#ifndef TENSOR_TRANSFORMS_BATCH_H
#define TENSOR_TRANSFORMS_BATCH_H

#include "tensor/compile/replay.h"

// Each feed, and so each result, has a first axis of `batch` examples besides its placeholder's. Nothing is left in
// `results` on failure.
bool ts_replay_batched(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results);

#endif
