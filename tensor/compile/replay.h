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

// How a replay applies a node. `on_tape` tells the inputs that have been replaced, and `y` is the node's own tensor.
typedef Tensor *(*ReplayRule)(void *context, const Call *call, const bool *on_tape, const Tensor *y, bool moved);

// Replays a tape from ts_graph_tape, and uses up its counts of uses. It sets the first `count` of its outputs, to NULL
// where one is off the tape, and on failure all to NULL.
bool ts_replay_tape(Tape *tape, Tensor *const *feeds, ReplayRule rule, void *context, Tensor **results, size_t count);

// The steps of ts_replay_tape, for a caller that has work to do between the nodes.
typedef struct {
    Tape *tape;
    ReplayRule rule;
    void *context;
    // For each position on the tape, from when it is made until its last use. The rule of the last user may take it.
    Tensor **values;
} Replay;

static inline bool ts_replay_applies(const Tape *tape, size_t position) {
    return tape->entries[position].needed && !tape->entries[position].is_source;
}

bool ts_replay_begin(Replay *replay, Tape *tape, Tensor *const *feeds, ReplayRule rule, void *context);
bool ts_replay_node(const Replay *replay, size_t position);
void ts_replay_end(Replay *replay, Tensor **results, size_t count);

#endif
