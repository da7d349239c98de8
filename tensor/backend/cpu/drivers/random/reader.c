#include "tensor/backend/cpu/drivers/random/reader.h"

#include <math.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"

// The part is the top of the block number.
enum { PART_SHIFT = 32, PART_ELEMENTS = 8192 };

void ts_reader_open(RandomReader *reader, Random draw, int64_t part) {
    reader->next = (Philox){draw.key, draw.sequence, (uint64_t)part << PART_SHIFT};
    reader->used = 0;
    reader->filled = 0;
}

// They lie in the upper half of the part's blocks, which its reader never reaches.
void ts_reader_open_spare(RandomReader *spare, const RandomReader *reader) {
    spare->next = reader->next;
    spare->next.block |= (uint64_t)1 << (PART_SHIFT - 1);
    spare->used = 0;
    spare->filled = 0;
}

void ts_reader_words(RandomReader *reader, uint32_t *out, int64_t count) {
    int64_t blocks = ts_pieces(count, PHILOX_BLOCK_WORDS);
    ts_kernels->random->philox(out, &reader->next, blocks);
    reader->next.block += (uint64_t)blocks;
}

// The first refill is a single block, which is all that a draw of one number needs.
void ts_reader_refill(RandomReader *reader) {
    assert(reader->used == reader->filled);
    if (reader->filled == 0)
        reader->filled = PHILOX_BLOCK_WORDS;
    else
        reader->filled = READER_WORDS;
    reader->used = 0;
    ts_reader_words(reader, reader->words, reader->filled);
}

// Lemire's method: the high half of a product is the answer, and the low half shows the rare cases to reject.
uint64_t ts_reader_below(RandomReader *reader, uint64_t limit) {
    for (;;) {
        __uint128_t product = (__uint128_t)ts_reader_bits(reader) * limit;
        if ((uint64_t)product >= limit || (uint64_t)product >= -limit % limit)
            return (uint64_t)(product >> 64);
    }
}

// Leva's ratio of uniforms, whose two quadratic bounds nearly always decide without a logarithm.
double ts_reader_normal(RandomReader *reader) {
    for (;;) {
        double u = ts_reader_unit(reader);
        double v = 1.7156 * (ts_reader_unit(reader) - 0.5);
        double x = u - 0.449871;
        double y = fabs(v) + 0.386595;
        double q = x * x + y * (0.196 * y - 0.25472 * x);
        if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * log(u)))
            return v / u;
    }
}

typedef struct {
    Random draw;
    int64_t count;
    Sampler sampler;
    const void *context;
} SamplingJob;

static void sample_part(void *context, int64_t part, int worker) {
    (void)worker;
    const SamplingJob *job = context;
    RandomReader reader;
    ts_reader_open(&reader, job->draw, part);
    job->sampler(job->context, &reader, part * PART_ELEMENTS, ts_min(job->count, (part + 1) * PART_ELEMENTS));
}

bool ts_sample_parts(Random draw, int64_t count, Sampler sampler, const void *context) {
    SamplingJob job = {draw, count, sampler, context};
    return ts_parallel(ts_pieces(count, PART_ELEMENTS), sample_part, &job);
}
