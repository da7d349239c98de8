// Reading the random bits of a draw on the host.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_RANDOM_READER_H
#define TENSOR_BACKEND_CPU_DRIVERS_RANDOM_READER_H

#include <stdbool.h>

#include "tensor/backend/cpu/kernels/random.h"
#include "tensor/backend/primitives/random.h"

// Reads one part of a draw, for samplers that take numbers one by one or cannot know how many they need.
enum { READER_WORDS = 128 };
typedef struct {
    Philox next;
    int used, filled;
    uint32_t words[READER_WORDS];
} RandomReader;

void ts_reader_open(RandomReader *reader, Random draw, int64_t part);
void ts_reader_refill(RandomReader *reader);

// Opens spare bits for the run of words that `reader` is about to give. Using them moves none of its numbers.
void ts_reader_open_spare(RandomReader *spare, const RandomReader *reader);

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
