// Streams of random draws.
#ifndef TENSOR_OPS_RANDOM_STREAM_H
#define TENSOR_OPS_RANDOM_STREAM_H

#include <stdbool.h>

#include "tensor/backend/primitives/random.h"
#include "tensor/graph/op.h"

// A program's stream. A zeroed one has rank 0, and is seeded by the system on first use.
typedef struct {
    Random next;
    uint64_t first_sequence;
    bool seeded;
    Tensor *traced; // while code is being traced, a symbolic state that stands for `next`
} RandomStream;

void ts_stream_seed(RandomStream *stream, uint64_t seed);

// Moves the stream, now and after every later seed, to where no other rank's goes.
void ts_stream_set_rank(RandomStream *stream, int rank);

// Where the stream's draws are taken from.
Random *ts_stream_draws(RandomStream *stream);

// The state as a tensor, which is a Random as a strong i64[2].
Tensor *ts_stream_state(RandomStream *stream);

// Makes the stream draw from a symbolic state, which it retains, or with NULL from its own again.
void ts_stream_trace(RandomStream *stream, Tensor *state);

// Applies an operation that takes one draw, on `parameters` unless that is NULL. The draw is put in `*draw`, which is
// among its attributes; or a traced stream makes its state the last input. A call that fails takes no draw.
Tensor *ts_stream_apply(RandomStream *stream, const Op *op, Tensor *parameters, const void *attrs, Random *draw);

// Draws that belong to no stream, and so are the same on every rank.
static inline Random ts_random_seeded(uint64_t seed, uint64_t sequence) {
    return (Random){seed, sequence};
}

// Reserves the next draw.
static inline Random ts_next_draw(Random *random) {
    return (Random){random->key, random->sequence++};
}

#endif
