// Batching: replaying the graph for one example with each operation's batch rule.
#ifndef TENSOR_TRANSFORMS_BATCH_H
#define TENSOR_TRANSFORMS_BATCH_H

#include "tensor/compile/replay.h"

// Each feed, and so each result, has a first axis of `batch` examples besides its placeholder's. Nothing is left in
// `results` on failure.
bool ts_replay_batched(const Graph *graph, Tensor *const *feeds, int64_t batch, Tensor **results);

// One step of that. The call's inputs have the first axis where batched[i], and `y` is its result for one example.
Tensor *ts_apply_batched(const Call *call, const bool *batched, const Tensor *y, int64_t batch);

#endif
