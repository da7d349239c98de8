// Choosing how the examples of a batch go through loops and branches.
#ifndef TENSOR_CONTROL_BATCH_WAYS_H
#define TENSOR_CONTROL_BATCH_WAYS_H

#include "tensor/control/listing.h"

typedef enum {
    TOGETHER,   // through batched bodies, if they all take the same course
    BOTH_SIDES, // each then takes the results of its own side, if the branch is cheap and can be masked
    APART,      // as the rounds of a loop, if their courses differ or they call the host
} Way;

// For a loop, a branch or a pullback, whose flagged inputs are batched.
bool ts_choose_way(const Call *call, const bool *batched, Way *way);

// How many examples had best run together through a function, as one round of a loop: one, a tile, or 0 for all of them
// and no such loop. The flagged nodes of its listing depend on the example.
bool ts_choose_tile(const Listing *listing, const bool *batched, int64_t batch, int64_t *tile);

#endif
