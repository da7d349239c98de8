// Streams of random draws.
#ifndef TENSOR_OPS_RANDOM_STREAM_H
#define TENSOR_OPS_RANDOM_STREAM_H

#include <stdbool.h>

#include "tensor/backend/primitives/random.h"

// A program's stream. A zeroed one has rank 0, and is seeded by the system on first use.
typedef struct {
    Random next;
    uint64_t first_sequence;
    bool seeded;
} RandomStream;

void ts_stream_seed(RandomStream *stream, uint64_t seed);

// Moves the stream, now and after every later seed, to where no other rank's goes.
void ts_stream_set_rank(RandomStream *stream, int rank);

// Where the stream's draws are taken from.
Random *ts_stream_draws(RandomStream *stream);

// Draws that belong to no stream, and so are the same on every rank.
static inline Random ts_random_seeded(uint64_t seed, uint64_t sequence) {
    return (Random){seed, sequence};
}

// Reserves the next draw.
static inline Random ts_next_draw(Random *random) {
    return (Random){random->key, random->sequence++};
}

#endif
