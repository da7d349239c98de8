#include "tensor/ops/random/stream.h"

#include "tensor/ops/elementwise/elementwise.h"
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

enum { STATE_LENGTH = sizeof(Random) / sizeof(int64_t) };

static Tensor *state_tensor(Random random) {
    return ts_from_data(ts_strong(TS_I64), TS_SHAPE(STATE_LENGTH), &random);
}

Tensor *ts_stream_state(RandomStream *stream) {
    return state_tensor(*ts_stream_draws(stream));
}

void ts_stream_trace(RandomStream *stream, Tensor *state) {
    Tensor *old = stream->traced;
    stream->traced = state ? ts_retain(state) : NULL;
    ts_release(old);
}

static bool advance_traced(RandomStream *stream) {
    Tensor *step = state_tensor((Random){.sequence = 1});
    Tensor *next = ts_add(stream->traced, step);
    if (next)
        ts_stream_trace(stream, next);
    ts_release(step);
    ts_release(next);
    return next != NULL;
}

Tensor *ts_stream_apply(RandomStream *stream, const Op *op, Tensor *parameters, const void *attrs, Random *draw) {
    Tensor *in[2];
    int count = 0;
    if (parameters)
        in[count++] = parameters;
    if (stream->traced)
        in[count++] = stream->traced;
    *draw = stream->traced ? (Random){0} : *ts_stream_draws(stream);
    Tensor *out = ts_apply(op, in, count, attrs);
    if (out && !stream->traced)
        ts_next_draw(&stream->next);
    if (!out || !stream->traced || advance_traced(stream))
        return out;
    ts_release(out);
    return NULL;
}
