// Streams of random numbers, on Philox4x32-10.
//
// The seed is Philox's key. Each draw from a stream has a sequence of its own, the high half of the counter, and each
// part of a draw has its own range of blocks within that. So parts can be made in any order and on any thread, and can
// use as many bits as they need without moving one another.
#ifndef TENSOR_OPS_RANDOM_STREAM_H
#define TENSOR_OPS_RANDOM_STREAM_H

#include <stdbool.h>

#include "tensor/backend/cpu/kernels/random.h"

typedef struct {
    uint64_t key, sequence;
} Random;

// The program's stream. Until ts_seed is called, it is seeded by the system on first use.
Random *ts_random(void);
void ts_seed(uint64_t seed);

// Moves the program's stream, now and after every later ts_seed, to where no other rank's goes. The default rank is 0.
void ts_set_random_rank(int rank);

// A stream of its own, which is the same on every rank.
static inline Random ts_random_seeded(uint64_t seed, uint64_t sequence) {
    return (Random){seed, sequence};
}

// Reserves the next draw.
static inline Random ts_next_draw(Random *random) {
    return (Random){random->key, random->sequence++};
}

// Reads one part of a draw, for samplers that take numbers one by one or cannot know how many they need.
enum { READER_WORDS = 128 };
typedef struct {
    Philox next;
    int used, filled;
    uint32_t words[READER_WORDS];
} RandomReader;

void ts_reader_open(RandomReader *reader, Random draw, int64_t part);
void ts_reader_refill(RandomReader *reader);

static inline uint32_t ts_reader_word(RandomReader *reader) {
    if (reader->used == reader->filled)
        ts_reader_refill(reader);
    return reader->words[reader->used++];
}

static inline uint64_t ts_reader_bits(RandomReader *reader) {
    uint64_t low = ts_reader_word(reader);
    return low | (uint64_t)ts_reader_word(reader) << 32;
}

// Uniform between 0 and 1, and neither of them.
static inline double ts_reader_unit(RandomReader *reader) {
    return ((double)(int64_t)(ts_reader_bits(reader) >> 12) + 0.5) * 0x1p-52;
}

// Uniform below a positive limit, without bias.
uint64_t ts_reader_below(RandomReader *reader, uint64_t limit);

// A standard normal number.
double ts_reader_normal(RandomReader *reader);

// The next `count` words in bulk. `out` needs room for whole blocks.
void ts_reader_words(RandomReader *reader, uint32_t *out, int64_t count);

// Makes the elements from `first` up to but not including `end`.
typedef void (*Sampler)(const void *context, RandomReader *reader, int64_t first, int64_t end);

// Makes `count` elements on all threads, in parts of a fixed size. Fails only if it is interrupted.
bool ts_sample_parts(Random draw, int64_t count, Sampler sampler, const void *context);

#endif
