// The loop under gathers and scatters. It finds the offsets of a block of runs, and then moves them.
#include "tensor/backend/cpu/kernels/walk.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    BLOCK = 256,
    CACHE_LINE = 64,
    // The processor's own prefetcher takes over within a long run, but cannot guess where the next one starts.
    PREFETCH_RUNS = 4,
    PREFETCH_BYTES = 512,
    SHORT_RUN = 8,
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Offsets and steps are in elements.
typedef struct {
    char *to;
    const char *from;
    const int64_t *to_offsets, *from_offsets;
    int64_t count, length, to_step, from_step;
} Runs;

void ts_walk_push_axis(Walk *walk) {
    const WalkAxis *axis = &walk->axis[walk->rank];
    if (axis->length == 1)
        return;
    int operands = WALK_FIRST_KEY + walk->key_count;
    bool merges = walk->rank > 0;
    for (int k = 0; merges && k < operands; k++)
        merges = axis[-1].stride[k] == axis->stride[k] * axis->length;
    if (!merges) {
        walk->rank++;
        return;
    }
    WalkAxis *previous = &walk->axis[walk->rank - 1];
    previous->length *= axis->length;
    for (int k = 0; k < operands; k++)
        previous->stride[k] = axis->stride[k];
}

// A run must also move through the whole, which bounds its length.
static bool can_be_run(const Walk *walk, const WalkAxis *axis) {
    for (int k = 0; k < walk->key_count; k++)
        if (axis->stride[WALK_FIRST_KEY + k] != 0)
            return false;
    return axis->stride[WALK_WHOLE] != 0;
}

void ts_walk_finish(Walk *walk) {
    walk->run_length = walk->whole_step = walk->part_step = 1;
    if (walk->rank > 0 && can_be_run(walk, &walk->axis[walk->rank - 1])) {
        const WalkAxis *last = &walk->axis[--walk->rank];
        walk->run_length = last->length;
        walk->whole_step = last->stride[WALK_WHOLE];
        walk->part_step = last->stride[WALK_PART];
    }
    if (walk->rank == 0)
        walk->axis[walk->rank++] = (WalkAxis){.length = 1};
    walk->runs = 1;
    for (int i = 0; i < walk->rank; i++)
        walk->runs *= walk->axis[i].length;
}

ALWAYS_INLINE void copy_elements(Runs runs, int64_t bytes) {
    if (runs.length == 1) {
        for (int64_t i = 0; i < runs.count; i++)
            memcpy(runs.to + runs.to_offsets[i] * bytes, runs.from + runs.from_offsets[i] * bytes, (size_t)bytes);
        return;
    }
    for (int64_t i = 0; i < runs.count; i++) {
        char *to = runs.to + runs.to_offsets[i] * bytes;
        const char *from = runs.from + runs.from_offsets[i] * bytes;
        for (int64_t j = 0; j < runs.length; j++)
            memcpy(to + j * runs.to_step * bytes, from + j * runs.from_step * bytes, (size_t)bytes);
    }
}

ALWAYS_INLINE void copy_short(Runs runs, int bytes) {
    switch (bytes) {
    case 1: copy_elements(runs, 1); break;
    case 2: copy_elements(runs, 2); break;
    case 4: copy_elements(runs, 4); break;
    case 8: copy_elements(runs, 8); break;
    default: copy_elements(runs, 16); break;
    }
}

static Loop add_loop(DType dtype) {
    return ts_kernels->elementwise->loop[dtype][IR_ADD];
}

ALWAYS_INLINE void add_element(DType dtype, void *to, const void *from) {
    switch (dtype) {
    case TS_F32: *(float *)to += *(const float *)from; break;
    case TS_F64: *(double *)to += *(const double *)from; break;
    case TS_I64: *(uint64_t *)to += *(const uint64_t *)from; break;
    case TS_F16:
    case TS_BF16: ts_store_f64(dtype, to, ts_load_f64(dtype, to) + ts_load_f64(dtype, from)); break;
    default: add_loop(dtype)(to, to, from, NULL, 1); break;
    }
}

ALWAYS_INLINE void add_elements(Runs runs, DType dtype, int64_t bytes) {
    for (int64_t i = 0; i < runs.count; i++) {
        char *to = runs.to + runs.to_offsets[i] * bytes;
        const char *from = runs.from + runs.from_offsets[i] * bytes;
        add_element(dtype, to, from);
        for (int64_t j = 1; j < runs.length; j++)
            add_element(dtype, to + j * runs.to_step * bytes, from + j * runs.from_step * bytes);
    }
}

static void add_short(Runs runs, DType dtype) {
    switch (dtype) {
    case TS_F32: add_elements(runs, TS_F32, sizeof(float)); break;
    case TS_F64: add_elements(runs, TS_F64, sizeof(double)); break;
    case TS_I64: add_elements(runs, TS_I64, sizeof(int64_t)); break;
    default: add_elements(runs, dtype, ts_dtype_size(dtype)); break;
    }
}

static void move_contiguous(const Walk *walk, Runs runs, const int64_t *whole_offsets) {
    int64_t bytes = ts_dtype_size(walk->dtype), run_bytes = runs.length * bytes;
    Loop add = walk->mode == WALK_ADD ? add_loop(walk->dtype) : NULL;
    for (int64_t i = 0; i < runs.count; i++) {
        if (i + PREFETCH_RUNS < runs.count) {
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): each run has its offset.
            const char *ahead = walk->whole + whole_offsets[i + PREFETCH_RUNS] * bytes;
            for (int64_t at = 0; at < ts_min(run_bytes, PREFETCH_BYTES); at += CACHE_LINE)
                __builtin_prefetch(ahead + at);
        }
        char *to = runs.to + runs.to_offsets[i] * bytes;
        const char *from = runs.from + runs.from_offsets[i] * bytes;
        if (add)
            add(to, to, from, NULL, runs.length);
        else
            memcpy(to, from, (size_t)run_bytes);
    }
}

static void move_block(const Walk *walk, const int64_t *whole, const int64_t *part, int64_t count) {
    int64_t length = walk->run_length;
    Runs runs = walk->mode == WALK_READ
                    ? (Runs){walk->part, walk->whole, part, whole, count, length, walk->part_step, walk->whole_step}
                    : (Runs){walk->whole, walk->part, whole, part, count, length, walk->whole_step, walk->part_step};
    bool has_loop = walk->mode != WALK_ADD || add_loop(walk->dtype);
    if (has_loop && length >= SHORT_RUN && runs.to_step == 1 && runs.from_step == 1)
        move_contiguous(walk, runs, whole);
    else if (walk->mode == WALK_ADD)
        add_short(runs, walk->dtype);
    else
        copy_short(runs, ts_dtype_size(walk->dtype));
}

// The offsets of `count` runs that follow each other on the last axis, given where each operand stands at the first.
static void find_offsets(const Walk *walk, const int64_t *at, int64_t count, int64_t *restrict whole,
                         int64_t *restrict part) {
    const int64_t *stride = walk->axis[walk->rank - 1].stride;
    for (int64_t i = 0; i < count; i++) {
        whole[i] = at[WALK_WHOLE] + i * stride[WALK_WHOLE];
        part[i] = at[WALK_PART] + i * stride[WALK_PART];
    }
    for (int k = 0; k < walk->key_count; k++) {
        WalkKey key = walk->key[k];
        const int64_t *positions = key.positions + at[WALK_FIRST_KEY + k];
        int64_t step = stride[WALK_FIRST_KEY + k];
        for (int64_t i = 0; i < count; i++) {
            int64_t position = positions[i * step];
            whole[i] += (position < 0 ? position + key.length : position) * key.stride;
        }
    }
}

static void shift(const Walk *walk, int axis, int64_t distance, int64_t *place, int64_t *at) {
    place[axis] += distance;
    for (int k = 0; k < WALK_FIRST_KEY + walk->key_count; k++)
        at[k] += distance * walk->axis[axis].stride[k];
}

void ts_walk(const Walk *walk, int64_t first, int64_t end) {
    int64_t place[TS_MAX_RANK] = {0}, at[WALK_OPERANDS] = {0}, whole[BLOCK], part[BLOCK], filled = 0;
    int last = walk->rank - 1;
    int64_t rest = first;
    for (int i = last; rest > 0; i--) {
        shift(walk, i, rest % walk->axis[i].length, place, at);
        rest /= walk->axis[i].length;
    }
    while (first < end) {
        int64_t count = ts_min(ts_min(end - first, BLOCK - filled), walk->axis[last].length - place[last]);
        find_offsets(walk, at, count, whole + filled, part + filled);
        filled += count;
        first += count;
        if (filled == BLOCK || first == end) {
            move_block(walk, whole, part, filled);
            filled = 0;
        }
        shift(walk, last, count, place, at);
        for (int i = last; i > 0 && place[i] == walk->axis[i].length; i--) {
            shift(walk, i, -place[i], place, at);
            shift(walk, i - 1, 1, place, at);
        }
    }
}

void ts_walk_element(WalkMode mode, DType dtype, char *whole, char *part) {
    if (mode == WALK_ADD) {
        add_element(dtype, whole, part);
        return;
    }
    const int64_t start = 0;
    bool reads = mode == WALK_READ;
    copy_short((Runs){reads ? part : whole, reads ? whole : part, &start, &start, 1, 1, 1, 1}, ts_dtype_size(dtype));
}
