// Choosing how the examples of a batch go through loops and branches.
#ifndef TENSOR_CONTROL_BATCH_WAYS_H
#define TENSOR_CONTROL_BATCH_WAYS_H

#include "tensor/compile/replay.h"

typedef enum {
    TOGETHER,   // through batched bodies, if they all take the same course
    BOTH_SIDES, // each then takes the results of its own side, if the branch is cheap and cannot fail
    APART,      // as the rounds of a loop, if their courses differ or they call the host
} Way;

// For a loop, a branch or a pullback, whose flagged inputs are batched.
bool ts_choose_way(const Call *call, const bool *batched, Way *way);

// Whether they had best run apart through all of a function that has just been traced. `tape` is the graph's.
bool ts_examples_part(const Graph *graph, const Tape *tape, bool *apart);

#endif
