// Parquet's two ways to pack integers into bits. What is read must lie in a PageBuffer, for the padding after it.
#ifndef TENSOR_FORMATS_PARQUET_PACKING_H
#define TENSOR_FORMATS_PARQUET_PACKING_H

#include "tensor/formats/parquet/bytes.h"

enum { MAX_PACKED_WIDTH = 64, MAX_HYBRID_WIDTH = 32, HYBRID_GROUP = 8, HYBRID_BATCH = 1024 };

// The bits that a number needs.
static inline int ts_bit_width(uint32_t most) {
    return most == 0 ? 0 : MAX_HYBRID_WIDTH - __builtin_clz(most);
}

// Packed numbers lie side by side, from the lowest bit of each byte up. One load has at least 57 bits.
static inline uint64_t ts_load_bits(const uint8_t *bytes, uint64_t first_bit) {
    uint64_t word;
    memcpy(&word, bytes + first_bit / 8, sizeof word);
    return word >> first_bit % 8;
}

static inline uint64_t ts_unpack_one(const uint8_t *bytes, uint64_t width, size_t position) {
    enum { HALF = MAX_PACKED_WIDTH / 2 };
    uint64_t bits = ts_load_bits(bytes, position * width);
    if (width > HALF)
        bits |= ts_load_bits(bytes, position * width + HALF) << HALF;
    return width == MAX_PACKED_WIDTH ? bits : bits & (((uint64_t)1 << width) - 1);
}

// The *hybrid* encoding has runs of one number, and runs of groups of 8 numbers that are packed side by side. Start it
// with only `bytes` and `width` set.
typedef struct {
    ByteCursor bytes;
    int width;
    uint64_t left; // in the current run
    bool is_packed;
    uint32_t repeated;
} HybridReader;

// Room for a batch, and for the rest of a group that it ends in.
typedef uint32_t HybridBatch[HYBRID_BATCH + HYBRID_GROUP];

// Reads some of the `wanted` numbers that are still to come, and says how many. It gives 0 if the data ends too soon,
// and records no error.
size_t ts_hybrid_read(HybridReader *reader, size_t wanted, HybridBatch numbers);

// Whether the data starts with a run of so many times `number`. The reader stays where it is.
bool ts_hybrid_starts_with(HybridReader reader, uint32_t number, size_t count);

void ts_hybrid_write(Sink *sink, int width, const uint32_t *numbers, size_t count);

// Reads `count` integers of 4 or 8 bytes in DELTA_BINARY_PACKED, and moves the cursor past them.
bool ts_read_deltas(ByteCursor *bytes, size_t count, size_t item_bytes, void *integers);

#endif
