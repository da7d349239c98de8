// The loop under gathers and scatters. It finds the offsets of a block of runs, and then moves them.
#include "tensor/backend/cpu/kernels/walk.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    CACHE_LINE = 64,
    // The processor's own prefetcher takes over within a long run, but cannot guess where the next one starts.
    PREFETCH_BYTES = 512,
    BYTES_IN_FLIGHT = 4096,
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

// No key may change within a run. One that is written must also move through the whole, which bounds its length.
static bool can_be_run(const IndexWalk *walk, const WalkAxis *axis) {
    for (int k = 0; k < walk->key_count; k++)
        if (axis->stride[WALK_FIRST_KEY + k] != 0)
            return false;
    return walk->mode == WALK_READ || axis->stride[WALK_WHOLE] != 0;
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

ALWAYS_INLINE void copy_ends(char *to, const char *from, int64_t bytes, int64_t piece) {
    memcpy(to, from, (size_t)piece);
    memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
}

// A short run is two pieces of a constant size, which may overlap.
ALWAYS_INLINE void copy_run(char *to, const char *from, int64_t bytes) {
    assert(bytes >= 2);
    if (bytes > 64)
        memcpy(to, from, (size_t)bytes);
    else if (bytes > 32)
        copy_ends(to, from, bytes, 32);
    else if (bytes > 16)
        copy_ends(to, from, bytes, 16);
    else if (bytes >= 8)
        copy_ends(to, from, bytes, 8);
    else if (bytes >= 4)
        copy_ends(to, from, bytes, 4);
    else
        copy_ends(to, from, bytes, 2);
}

// The last byte is asked for too, since a run seldom starts where a cache line does.
ALWAYS_INLINE void fetch_run(const char *run, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(run + at);
    __builtin_prefetch(run + bytes - 1);
}

static void move_contiguous(const IndexWalk *walk, RunList runs, const int64_t *whole_offsets) {
    const char *whole = walk->whole;
    int64_t bytes = ts_dtype_size(walk->dtype);
    int64_t run_bytes = runs.length * bytes;
    int64_t fetched_bytes = ts_min(run_bytes, PREFETCH_BYTES);
    int64_t ahead = BYTES_IN_FLIGHT / (fetched_bytes + CACHE_LINE);
    Loop add = NULL;
    if (walk->mode == WALK_ADD)
        add = add_loop(walk->dtype);
    for (int64_t i = 1; i < ts_min(ahead, runs.count); i++)
        fetch_run(whole + whole_offsets[i] * bytes, fetched_bytes);
    for (int64_t i = 0; i < runs.count; i++) {
        if (i + ahead < runs.count)
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): each run has its offset.
            fetch_run(whole + whole_offsets[i + ahead] * bytes, fetched_bytes);
        char *to = runs.to + runs.to_offsets[i] * bytes;
        const char *from = runs.from + runs.from_offsets[i] * bytes;
        if (add)
            add(to, to, from, NULL, runs.length);
        else
            copy_run(to, from, run_bytes);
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
    bool has_loop = length > 1;
    if (walk->mode == WALK_ADD)
        has_loop = length >= SHORT_RUN && add_loop(walk->dtype);
    if (has_loop && runs.to_step == 1 && runs.from_step == 1)
        move_contiguous(walk, runs, whole);
    else if (walk->mode == WALK_ADD)
        add_short(runs, walk->dtype);
    else if (length >= SHORT_FILL && runs.to_step == 1 && runs.from_step == 0)
        fill_runs(runs, ts_dtype_size(walk->dtype));
    else
        copy_short(runs, ts_dtype_size(walk->dtype));
}

// ---- Finding the runs

// Where a walk stands: the index on each axis, and the offset of that in each operand.
typedef struct {
    int64_t place[TS_MAX_RANK];
    int64_t offsets[WALK_OPERANDS];
} WalkCursor;

// The next runs from a cursor: `count` along the last axis, in each of `lines` along the axis before it. Taking several
// lines at once keeps a short last axis cheap.
typedef struct {
    int64_t lines, count;
    const int64_t *line_stride, *stride; // by operand
} WalkPanel;

static void advance(const IndexWalk *walk, WalkCursor *cursor, int axis, int64_t distance) {
    cursor->place[axis] += distance;
    for (int k = 0; k < WALK_FIRST_KEY + walk->key_count; k++)
        cursor->offsets[k] += distance * walk->axis[axis].stride[k];
}

static void start_at(const IndexWalk *walk, WalkCursor *cursor, int64_t run) {
    assert(run >= 0 && run <= walk->runs);
    *cursor = (WalkCursor){.offsets = {[WALK_WHOLE] = walk->start}};
    for (int i = walk->rank - 1; i >= 0 && run > 0; i--) {
        advance(walk, cursor, i, run % walk->axis[i].length);
        run /= walk->axis[i].length;
    }
}

static WalkPanel next_panel(const IndexWalk *walk, const WalkCursor *cursor, int64_t max_runs) {
    int last = walk->rank - 1;
    const WalkAxis *inner = &walk->axis[last];
    WalkPanel panel = {1, ts_min(max_runs, inner->length - cursor->place[last]), inner->stride, inner->stride};
    assert(panel.count > 0);
    if (last > 0 && panel.count == inner->length) {
        const WalkAxis *outer = inner - 1;
        panel.lines = ts_min(max_runs / panel.count, outer->length - cursor->place[last - 1]);
        panel.line_stride = outer->stride;
    }
    return panel;
}

static void pass_panel(const IndexWalk *walk, WalkCursor *cursor, WalkPanel panel) {
    int last = walk->rank - 1;
    if (panel.lines > 1)
        advance(walk, cursor, last - 1, panel.lines - 1);
    advance(walk, cursor, last, panel.count);
    for (int i = last; i > 0 && cursor->place[i] == walk->axis[i].length; i--) {
        advance(walk, cursor, i, -cursor->place[i]);
        advance(walk, cursor, i - 1, 1);
    }
}

ALWAYS_INLINE void add_key_offsets(WalkKey key, DType dtype, int64_t first, int64_t step, int64_t count,
                                   int64_t *restrict whole) {
    const int64_t bytes = dtype == TS_I32 ? 4 : 8;
    for (int64_t start = 0; start < count; start += LOOKUP_GROUP) {
        ts_fetch_group(key.positions, first + start * step, bytes);
#pragma GCC unroll 4
        for (int64_t i = start; i < ts_min(count, start + LOOKUP_GROUP); i++)
            whole[i] += ts_key_offset(key, dtype, first + i * step);
    }
}

static void find_offsets(const IndexWalk *walk, const WalkCursor *cursor, WalkPanel panel, int64_t *restrict whole,
                         int64_t *restrict part) {
    for (int64_t line = 0; line < panel.lines; line++) {
        int64_t in_whole = cursor->offsets[WALK_WHOLE] + line * panel.line_stride[WALK_WHOLE];
        int64_t in_part = cursor->offsets[WALK_PART] + line * panel.line_stride[WALK_PART];
#pragma GCC unroll 4
        for (int64_t i = 0; i < panel.count; i++) {
            whole[line * panel.count + i] = in_whole + i * panel.stride[WALK_WHOLE];
            part[line * panel.count + i] = in_part + i * panel.stride[WALK_PART];
        }
    }
    for (int k = 0; k < walk->key_count; k++) {
        WalkKey key = walk->key[k];
        int operand = WALK_FIRST_KEY + k;
        for (int64_t line = 0; line < panel.lines; line++) {
            int64_t first = cursor->offsets[operand] + line * panel.line_stride[operand];
            if (key.dtype == TS_I32)
                add_key_offsets(key, TS_I32, first, panel.stride[operand], panel.count, whole + line * panel.count);
            else
                add_key_offsets(key, TS_I64, first, panel.stride[operand], panel.count, whole + line * panel.count);
        }
    }
}

void ts_walk_offsets(const IndexWalk *walk, int64_t first, int64_t end, BlockVisitor *visit, void *context) {
    assert(end <= walk->runs);
    WalkCursor cursor;
    start_at(walk, &cursor, first);
    int64_t whole[RUNS_PER_BLOCK], part[RUNS_PER_BLOCK];
    int64_t filled = 0;
    while (first < end) {
        WalkPanel panel = next_panel(walk, &cursor, ts_min(end - first, RUNS_PER_BLOCK - filled));
        find_offsets(walk, &cursor, panel, whole + filled, part + filled);
        pass_panel(walk, &cursor, panel);
        filled += panel.lines * panel.count;
        first += panel.lines * panel.count;
        if (filled == RUNS_PER_BLOCK || first == end) {
            visit(context, whole, part, filled);
            filled = 0;
        }
    }
}

// ---- Lookups

// Whether each line of the part is picked from one contiguous row of the whole, by consecutive positions of the only
// key: `x[i]` of a vector, `x[:, i]`, or `take_along` the last axis.
static bool looks_up_lines(const IndexWalk *walk) {
    if (walk->mode != WALK_READ || !ts_walk_ends_in_lookup(walk))
        return false;
    return walk->key[0].stride == 1 && walk->axis[walk->rank - 1].stride[WALK_PART] == 1;
}

// Elements are loaded one by one, which is as quick as the processors' gather instructions at their best.
ALWAYS_INLINE void look_up_panel(const IndexWalk *walk, const WalkCursor *cursor, WalkPanel panel, DType key_dtype,
                                 int64_t bytes) {
    const int64_t key_bytes = key_dtype == TS_I32 ? 4 : 8;
    const int64_t length = walk->key[0].length;
    const int64_t row_step = panel.line_stride[WALK_WHOLE] * bytes;
    // A row is read in no order that the processor can foresee. So if most of it will be used, each group of elements
    // asks for its share of the next row.
    int64_t share = length * bytes * LOOKUP_GROUP / panel.count;
    if (row_step == 0 || share > LOOKUP_GROUP * CACHE_LINE / 2)
        share = 0;
    const char *row = walk->whole + cursor->offsets[WALK_WHOLE] * bytes;
    const char *keys = (const char *)walk->key[0].positions + cursor->offsets[WALK_FIRST_KEY] * key_bytes;
    char *part = walk->part + cursor->offsets[WALK_PART] * bytes;
    for (int64_t line = 0; line < panel.lines; line++) {
        const char *from = row + line * row_step;
        const char *positions = keys + line * panel.line_stride[WALK_FIRST_KEY] * key_bytes;
        char *to = part + line * panel.line_stride[WALK_PART] * bytes;
        int64_t i = 0;
        for (int64_t fetched = 0, due = share; i + LOOKUP_GROUP <= panel.count; i += LOOKUP_GROUP, due += share) {
            ts_fetch_group(positions, i, key_bytes);
            ts_fetch_group(to, i, bytes);
            for (; fetched < due; fetched += CACHE_LINE)
                __builtin_prefetch(from + row_step + fetched);
#pragma GCC unroll 16
            for (int64_t k = 0; k < LOOKUP_GROUP; k++) {
                int64_t position = ts_from_start(ts_position_at(positions, key_dtype, i + k), length);
                memcpy(to + (i + k) * bytes, from + position * bytes, (size_t)bytes);
            }
        }
        if (i == 0) { // Short lines mostly follow each other.
            __builtin_prefetch(positions + LOOKUP_AHEAD * key_bytes);
            __builtin_prefetch(from + LOOKUP_AHEAD * bytes);
        }
        for (; i < panel.count; i++) {
            int64_t position = ts_from_start(ts_position_at(positions, key_dtype, i), length);
            memcpy(to + i * bytes, from + position * bytes, (size_t)bytes);
        }
    }
}

ALWAYS_INLINE void look_up_by(const IndexWalk *walk, const WalkCursor *cursor, WalkPanel panel, DType key_dtype) {
    switch (ts_dtype_size(walk->dtype)) {
    case 1: look_up_panel(walk, cursor, panel, key_dtype, 1); break;
    case 2: look_up_panel(walk, cursor, panel, key_dtype, 2); break;
    case 4: look_up_panel(walk, cursor, panel, key_dtype, 4); break;
    case 8: look_up_panel(walk, cursor, panel, key_dtype, 8); break;
    default: look_up_panel(walk, cursor, panel, key_dtype, 16); break;
    }
}

static void look_up(const IndexWalk *walk, int64_t first, int64_t end) {
    WalkCursor cursor;
    start_at(walk, &cursor, first);
    while (first < end) {
        WalkPanel panel = next_panel(walk, &cursor, end - first);
        if (walk->key[0].dtype == TS_I32)
            look_up_by(walk, &cursor, panel, TS_I32);
        else
            look_up_by(walk, &cursor, panel, TS_I64);
        pass_panel(walk, &cursor, panel);
        first += panel.lines * panel.count;
    }
}

void ts_walk(const IndexWalk *walk, int64_t first, int64_t end) {
    if (looks_up_lines(walk))
        look_up(walk, first, end);
    else
        ts_walk_offsets(walk, first, end, move_block, (void *)walk);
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
