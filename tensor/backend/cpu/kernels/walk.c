// The loop under gathers and scatters. It finds the offsets of a block of runs, and then moves them.
#include "tensor/backend/cpu/kernels/walk.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    RUNS_PER_BLOCK = 256,
    CACHE_LINE = 64,
    // The processor's own prefetcher takes over within a long run, but cannot guess where the next one starts.
    PREFETCH_RUNS = 4,
    PREFETCH_BYTES = 512,
    SHORT_RUN = 8,
    SHORT_FILL = 64,
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

// Offsets and steps are in elements.
typedef struct {
    char *to;
    const char *from;
    const int64_t *to_offsets, *from_offsets;
    int64_t count, length, to_step, from_step;
} RunList;

// Whether, for every operand, a step along `outer` goes on from where all the steps along `inner` end.
static bool continues(const WalkAxis *outer, const WalkAxis *inner, int operands) {
    for (int k = 0; k < operands; k++)
        if (outer->stride[k] != inner->stride[k] * inner->length)
            return false;
    return true;
}

// An axis of length 1 is left out, and one that continues the last is merged into it.
void ts_walk_push_axis(IndexWalk *walk) {
    const WalkAxis *axis = &walk->axis[walk->rank];
    assert(walk->rank < TS_MAX_RANK && axis->length > 0);
    if (axis->length == 1)
        return;
    int operands = WALK_FIRST_KEY + walk->key_count;
    if (walk->rank == 0 || !continues(axis - 1, axis, operands)) {
        walk->rank++;
        return;
    }
    WalkAxis *previous = &walk->axis[walk->rank - 1];
    previous->length *= axis->length;
    for (int k = 0; k < operands; k++)
        previous->stride[k] = axis->stride[k];
}

// No key may change within a run. It must also move through the whole, which bounds its length.
static bool can_be_run(const IndexWalk *walk, const WalkAxis *axis) {
    for (int k = 0; k < walk->key_count; k++)
        if (axis->stride[WALK_FIRST_KEY + k] != 0)
            return false;
    return axis->stride[WALK_WHOLE] != 0;
}

void ts_walk_finish(IndexWalk *walk) {
    walk->run_length = 1;
    walk->whole_step = 1;
    walk->part_step = 1;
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

ALWAYS_INLINE void copy_elements(RunList runs, int64_t bytes) {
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

ALWAYS_INLINE void copy_short(RunList runs, int bytes) {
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

ALWAYS_INLINE void add_elements(RunList runs, DType dtype, int64_t bytes) {
    for (int64_t i = 0; i < runs.count; i++) {
        char *to = runs.to + runs.to_offsets[i] * bytes;
        const char *from = runs.from + runs.from_offsets[i] * bytes;
        add_element(dtype, to, from);
        for (int64_t j = 1; j < runs.length; j++)
            add_element(dtype, to + j * runs.to_step * bytes, from + j * runs.from_step * bytes);
    }
}

static void add_short(RunList runs, DType dtype) {
    switch (dtype) {
    case TS_F32: add_elements(runs, TS_F32, sizeof(float)); break;
    case TS_F64: add_elements(runs, TS_F64, sizeof(double)); break;
    case TS_I64: add_elements(runs, TS_I64, sizeof(int64_t)); break;
    default: add_elements(runs, dtype, ts_dtype_size(dtype)); break;
    }
}

static void move_contiguous(const IndexWalk *walk, RunList runs, const int64_t *whole_offsets) {
    int64_t bytes = ts_dtype_size(walk->dtype);
    int64_t run_bytes = runs.length * bytes;
    Loop add = NULL;
    if (walk->mode == WALK_ADD)
        add = add_loop(walk->dtype);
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

// Each run repeats one element. What has been written so far is doubled until it is full.
static void fill_runs(RunList runs, int64_t bytes) {
    int64_t run_bytes = runs.length * bytes;
    for (int64_t i = 0; i < runs.count; i++) {
        char *to = runs.to + runs.to_offsets[i] * bytes;
        memcpy(to, runs.from + runs.from_offsets[i] * bytes, (size_t)bytes);
        for (int64_t filled = bytes; filled < run_bytes; filled *= 2)
            memcpy(to + filled, to, (size_t)ts_min(filled, run_bytes - filled));
    }
}

static void move_block(void *context, const int64_t *whole, const int64_t *part, int64_t count) {
    const IndexWalk *walk = context;
    int64_t length = walk->run_length;
    RunList runs;
    if (walk->mode == WALK_READ)
        runs = (RunList){walk->part, walk->whole, part, whole, count, length, walk->part_step, walk->whole_step};
    else
        runs = (RunList){walk->whole, walk->part, whole, part, count, length, walk->whole_step, walk->part_step};
    bool has_loop = walk->mode != WALK_ADD || add_loop(walk->dtype);
    if (has_loop && length >= SHORT_RUN && runs.to_step == 1 && runs.from_step == 1)
        move_contiguous(walk, runs, whole);
    else if (walk->mode == WALK_ADD)
        add_short(runs, walk->dtype);
    else if (length >= SHORT_FILL && runs.to_step == 1 && runs.from_step == 0)
        fill_runs(runs, ts_dtype_size(walk->dtype));
    else
        copy_short(runs, ts_dtype_size(walk->dtype));
}

// The offsets of `count` runs that follow each other on the last axis, given where each operand stands at the first.
static void find_offsets(const IndexWalk *walk, const int64_t *offsets, int64_t count, int64_t *restrict whole,
                         int64_t *restrict part) {
    const int64_t *stride = walk->axis[walk->rank - 1].stride;
    for (int64_t i = 0; i < count; i++) {
        whole[i] = offsets[WALK_WHOLE] + i * stride[WALK_WHOLE];
        part[i] = offsets[WALK_PART] + i * stride[WALK_PART];
    }
    for (int k = 0; k < walk->key_count; k++) {
        WalkKey key = walk->key[k];
        int64_t first = offsets[WALK_FIRST_KEY + k];
        int64_t step = stride[WALK_FIRST_KEY + k];
        for (int64_t i = 0; i < count; i++)
            whole[i] += ts_key_offset(key, key.dtype, first + i * step);
    }
}

// Moves along one axis. `place` is the index on each axis, and `offsets` where that is in each operand.
static void advance(const IndexWalk *walk, int axis, int64_t distance, int64_t *place, int64_t *offsets) {
    place[axis] += distance;
    for (int k = 0; k < WALK_FIRST_KEY + walk->key_count; k++)
        offsets[k] += distance * walk->axis[axis].stride[k];
}

ALWAYS_INLINE void visit_blocks(const IndexWalk *walk, int64_t first, int64_t end, BlockVisitor *visit, void *context) {
    assert(first >= 0 && end <= walk->runs);
    int64_t place[TS_MAX_RANK] = {0};
    int64_t offsets[WALK_OPERANDS] = {[WALK_WHOLE] = walk->start};
    int64_t whole[RUNS_PER_BLOCK], part[RUNS_PER_BLOCK];
    int64_t filled = 0;
    int last = walk->rank - 1;
    int64_t rest = first;
    for (int i = last; rest > 0; i--) {
        advance(walk, i, rest % walk->axis[i].length, place, offsets);
        rest /= walk->axis[i].length;
    }
    while (first < end) {
        int64_t count = ts_min(ts_min(end - first, RUNS_PER_BLOCK - filled), walk->axis[last].length - place[last]);
        assert(count > 0);
        find_offsets(walk, offsets, count, whole + filled, part + filled);
        filled += count;
        first += count;
        if (filled == RUNS_PER_BLOCK || first == end) {
            visit(context, whole, part, filled);
            filled = 0;
        }
        advance(walk, last, count, place, offsets);
        for (int i = last; i > 0 && place[i] == walk->axis[i].length; i--) {
            advance(walk, i, -place[i], place, offsets);
            advance(walk, i - 1, 1, place, offsets);
        }
    }
}

ALWAYS_INLINE void read_by_key(const IndexWalk *walk, int64_t first, int64_t end, DType key_dtype, int64_t bytes) {
    WalkKey key = walk->key[0];
    const char *whole = walk->whole + walk->start * bytes;
    char *part = walk->part;
    assert(walk->axis[0].stride[WALK_PART] == 1);
    int64_t i = first;
    for (; i + LOOKUP_GROUP <= end; i += LOOKUP_GROUP) {
        ts_fetch_group(key.positions, i, key_dtype == TS_I32 ? 4 : 8);
        ts_fetch_group(part, i, bytes);
#pragma GCC unroll 16
        for (int64_t k = 0; k < LOOKUP_GROUP; k++)
            memcpy(part + (i + k) * bytes, whole + ts_key_offset(key, key_dtype, i + k) * bytes, (size_t)bytes);
    }
    for (; i < end; i++)
        memcpy(part + i * bytes, whole + ts_key_offset(key, key_dtype, i) * bytes, (size_t)bytes);
}

ALWAYS_INLINE void look_up(const IndexWalk *walk, int64_t first, int64_t end, int64_t bytes) {
    if (walk->key[0].dtype == TS_I32)
        read_by_key(walk, first, end, TS_I32, bytes);
    else
        read_by_key(walk, first, end, TS_I64, bytes);
}

void ts_walk(const IndexWalk *walk, int64_t first, int64_t end) {
    bool looks_up = walk->mode == WALK_READ && ts_walk_is_lookup(walk);
    if (looks_up && ts_dtype_size(walk->dtype) == 4)
        look_up(walk, first, end, 4);
    else if (looks_up && ts_dtype_size(walk->dtype) == 8)
        look_up(walk, first, end, 8);
    else
        visit_blocks(walk, first, end, move_block, (void *)walk);
}

void ts_walk_offsets(const IndexWalk *walk, int64_t first, int64_t end, BlockVisitor *visit, void *context) {
    visit_blocks(walk, first, end, visit, context);
}

void ts_walk_element(WalkMode mode, DType dtype, char *whole, char *part) {
    if (mode == WALK_ADD) {
        add_element(dtype, whole, part);
        return;
    }
    const int64_t start = 0;
    RunList run = {whole, part, &start, &start, .count = 1, .length = 1, .to_step = 1, .from_step = 1};
    if (mode == WALK_READ) {
        run.to = part;
        run.from = whole;
    }
    copy_short(run, ts_dtype_size(dtype));
}
