#include "tensor/ops/random/stream.h"

#include <sys/random.h>
#include <time.h>
#include <unistd.h>

// The rank is the top of the sequence number.
enum { RANK_SHIFT = 48 };

static uint64_t system_seed(void) {
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) == 0)
        return seed;
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec ^ (uint64_t)getpid() << 40;
}

void ts_stream_seed(RandomStream *stream, uint64_t seed) {
    stream->next = ts_random_seeded(seed, stream->first_sequence);
    stream->seeded = true;
}

void ts_stream_set_rank(RandomStream *stream, int rank) {
    uint64_t draws = stream->next.sequence - stream->first_sequence;
    stream->first_sequence = (uint64_t)rank << RANK_SHIFT;
    stream->next.sequence = stream->first_sequence + draws;
}

Random *ts_stream_draws(RandomStream *stream) {
    if (!stream->seeded)
        ts_stream_seed(stream, system_seed());
    return &stream->next;
}
