// Passes over a long array, a chunk at a time and on all threads.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_CHUNKS_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_CHUNKS_H

#include "tensor/core/error.h"
#include "tensor/core/shape.h"

enum { TS_CHUNK = 1 << 14 };

// Works on the elements from `first` up to but not including `end`.
typedef void (*ChunkVisitor)(void *context, int64_t first, int64_t end);

// Visits `count` elements in chunks of that length. It fails only on an interrupt.
bool ts_each_chunk(int64_t count, int64_t length, ChunkVisitor visit, void *context);

// A loop on one thread that stops early on an interrupt. What it has written is then of no use.
#define FOR_EACH_POLLED(i, count)                                                         \
    for (int64_t from = 0; from < (count) && !ts_interrupt_requested(); from += TS_CHUNK) \
        for (int64_t i = from, to = ts_min(from + TS_CHUNK, count); i < to; i++)

#endif
