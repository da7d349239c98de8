// The program's random stream, and reading the parts of a draw.
#include "tensor/ops/random/stream.h"

#include <math.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"
#include "tensor/core/shape.h"

// The rank is the top of the sequence number, and the part the top of the block number.
enum { RANK_SHIFT = 48, PART_SHIFT = 32, PART_ELEMENTS = 8192 };

static Random stream;
static bool seeded;
static uint64_t first_sequence;

static uint64_t system_seed(void) {
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) == 0)
        return seed;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec ^ (uint64_t)getpid() << 40;
}

Random *ts_random(void) {
    if (!seeded)
        ts_seed(system_seed());
    return &stream;
}

void ts_seed(uint64_t seed) {
    stream = ts_random_seeded(seed, first_sequence);
    seeded = true;
}

void ts_set_random_rank(int rank) {
    uint64_t draws = stream.sequence - first_sequence;
    first_sequence = (uint64_t)rank << RANK_SHIFT;
    stream.sequence = first_sequence + draws;
}

void ts_reader_open(RandomReader *reader, Random draw, int64_t part) {
    reader->next = (Philox){draw.key, draw.sequence, (uint64_t)part << PART_SHIFT};
    reader->used = reader->filled = 0;
}

void ts_reader_words(RandomReader *reader, uint32_t *out, int64_t count) {
    int64_t blocks = ts_pieces(count, PHILOX_BLOCK_WORDS);
    ts_kernels->random->philox(out, &reader->next, blocks);
    reader->next.block += (uint64_t)blocks;
}

// The first refill is a single block, which is all that a draw of one number needs.
void ts_reader_refill(RandomReader *reader) {
    reader->filled = reader->filled ? READER_WORDS : PHILOX_BLOCK_WORDS;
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
        double u = ts_reader_unit(reader), v = 1.7156 * (ts_reader_unit(reader) - 0.5);
        double x = u - 0.449871, y = fabs(v) + 0.386595, q = x * x + y * (0.196 * y - 0.25472 * x);
        if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * log(u)))
            return v / u;
    }
}

typedef struct {
    Random draw;
    int64_t count;
    Sampler sampler;
    const void *context;
} Parts;

static void sample_part(void *context, int64_t part, int worker) {
    (void)worker;
    const Parts *parts = context;
    RandomReader reader;
    ts_reader_open(&reader, parts->draw, part);
    parts->sampler(parts->context, &reader, part * PART_ELEMENTS, ts_min(parts->count, (part + 1) * PART_ELEMENTS));
}

bool ts_sample_parts(Random draw, int64_t count, Sampler sampler, const void *context) {
    Parts parts = {draw, count, sampler, context};
    return ts_parallel(ts_pieces(count, PART_ELEMENTS), sample_part, &parts);
}
