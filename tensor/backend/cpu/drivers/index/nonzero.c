// Counting the true elements of a mask, listing their places, and picking the elements that are there.
//
// The mask is cut into chunks. Counting each one first tells every chunk where its share of the result starts.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"

enum { GROUP = 64, MIN_CHUNK = 1 << 15, MAX_CHUNKS = 1024 };

typedef struct {
    const Tensor *mask, *x;
    char *out;
    int64_t chunk_length;
    int64_t before[MAX_CHUNKS + 1]; // the true elements in earlier chunks
} MaskJob;

// Eight flags, the first in the low byte.
static inline uint64_t load_flags(const char *flags) {
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return word;
}

// ---- Counting

static void count_chunk(void *context, int64_t first, int64_t end) {
    MaskJob *job = context;
    const char *flags = job->mask->data;
    int64_t count = 0;
    int64_t i = first;
    for (; i + GROUP <= end; i += GROUP) {
        uint64_t sums = 0;
#pragma GCC unroll 8
        for (int k = 0; k < GROUP; k += 8)
            sums += load_flags(flags + i + k);
        count += (int64_t)(sums * 0x0101010101010101 >> 56); // The top byte of the product is the sum of all bytes.
    }
    for (; i < end; i++)
        count += flags[i];
    job->before[first / job->chunk_length + 1] = count;
}

static bool count_chunks(MaskJob *job, const Tensor *mask, int64_t *total) {
    assert(ts_is_array_of(mask, TS_BOOL));
    job->mask = mask;
    job->chunk_length = ts_max(MIN_CHUNK, ts_pieces(mask->size, MAX_CHUNKS * GROUP) * GROUP);
    if (!ts_each_chunk(mask->size, job->chunk_length, count_chunk, job))
        return false;
    int64_t chunks = ts_pieces(mask->size, job->chunk_length);
    job->before[0] = 0;
    for (int64_t i = 0; i < chunks; i++)
        job->before[i + 1] += job->before[i];
    *total = job->before[chunks];
    return true;
}

bool ts_cpu_count_true(const Call *call, Tensor *out) {
    MaskJob job;
    return count_chunks(&job, call->in[0], ts_i64_elements(out));
}

// ---- Visiting the true elements

// A bit for each flag of the group that starts at `first`. Visiting the bits that are set takes one branch that cannot
// be predicted, where testing each flag takes many.
static inline uint64_t group_bits(const char *flags, int64_t first, int64_t end) {
    uint64_t bits = 0;
    if (end - first < GROUP) {
        for (int k = 0; k < end - first; k++)
            bits |= (uint64_t)flags[first + k] << k;
        return bits;
    }
#pragma GCC unroll 8
    for (int k = 0; k < GROUP; k += 8) {
        uint64_t gathered = load_flags(flags + first + k) * 0x0102040810204080; // Byte i goes to bit 56 + i.
        bits |= gathered >> 56 << k;
    }
    return bits;
}

static bool visit_chunks(MaskJob *job, const Tensor *mask, Tensor *out, ChunkVisitor visit) {
    int64_t total;
    if (!count_chunks(job, mask, &total))
        return false;
    assert(total == ts_dim(out, 0));
    job->out = out->data;
    return ts_each_chunk(mask->size, job->chunk_length, visit, job);
}

static void list_vector_chunk(void *context, int64_t first, int64_t end) {
    const MaskJob *job = context;
    int64_t *places = (int64_t *)(void *)job->out + job->before[first / job->chunk_length];
    for (; first < end; first += GROUP)
        for (uint64_t bits = group_bits(job->mask->data, first, end); bits; bits &= bits - 1)
            *places++ = first + __builtin_ctzll(bits);
}

// Moves a place on by so many elements, as an odometer does.
static inline void advance(int64_t *place, const Shape *shape, int64_t distance) {
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        place[axis] += distance;
        if (place[axis] < shape->dim[axis])
            return;
        distance = place[axis] / shape->dim[axis];
        place[axis] %= shape->dim[axis];
    }
}

static void list_chunk(void *context, int64_t first, int64_t end) {
    const MaskJob *job = context;
    const Shape shape = job->mask->shape;
    int64_t *places = (int64_t *)(void *)job->out + job->before[first / job->chunk_length] * shape.rank;
    int64_t place[TS_MAX_RANK] = {0};
    int64_t reached = 0;
    for (; first < end; first += GROUP) {
        for (uint64_t bits = group_bits(job->mask->data, first, end); bits; bits &= bits - 1) {
            int64_t next = first + __builtin_ctzll(bits);
            advance(place, &shape, next - reached);
            reached = next;
            for (int axis = 0; axis < shape.rank; axis++)
                *places++ = place[axis];
        }
    }
}

bool ts_cpu_list_true(const Call *call, Tensor *out) {
    const Tensor *mask = call->in[0];
    assert(ts_is_array_of(out, TS_I64) && ts_dim(out, 1) == ts_rank(mask));
    MaskJob job;
    return visit_chunks(&job, mask, out, ts_rank(mask) == 1 ? list_vector_chunk : list_chunk);
}

static inline __attribute__((always_inline)) void compress(size_t bytes, const MaskJob *job, int64_t first,
                                                           int64_t end) {
    char *out = job->out + (size_t)job->before[first / job->chunk_length] * bytes;
    for (; first < end; first += GROUP) {
        const char *group = job->x->data + (size_t)first * bytes;
        uint64_t bits = group_bits(job->mask->data, first, end);
        if (bits == UINT64_MAX) {
            memcpy(out, group, GROUP * bytes);
            out += GROUP * bytes;
            continue;
        }
        for (; bits; bits &= bits - 1, out += bytes)
            memcpy(out, group + (unsigned)__builtin_ctzll(bits) * bytes, bytes);
    }
}

static void compress_chunk(void *context, int64_t first, int64_t end) {
    const MaskJob *job = context;
    switch (ts_dtype_size(job->x->dtype)) {
    case 1: compress(1, job, first, end); break;
    case 2: compress(2, job, first, end); break;
    case 4: compress(4, job, first, end); break;
    case 8: compress(8, job, first, end); break;
    default: compress(16, job, first, end); break;
    }
}

bool ts_cpu_compress(const Call *call, Tensor *out) {
    MaskJob job;
    job.x = call->in[0];
    assert(ts_is_array_of(job.x, out->dtype) && out->dtype != TS_STR && job.x->size == call->in[1]->size);
    return visit_chunks(&job, call->in[1], out, compress_chunk);
}
