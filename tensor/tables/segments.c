#include "tensor/tables/segments.h"

#include <string.h>

#include "tensor/backend/cpu/drivers/reduce/key_sort.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/tables/shares.h"

// ---- A counting sort by group

typedef struct {
    RowShares shares;
    const int32_t *ids;
    int32_t *cursors;     // for each share and group: first how many rows it has, and then where the next one goes
    const double *values; // what is moved, or NULL for the rows' numbers
    void *out;
} CountingSort;

static void count_share(void *context, int64_t share, int worker) {
    (void)worker;
    const CountingSort *job = context;
    const int32_t *ids = job->ids;
    int32_t *counts = job->cursors + share * job->shares.groups;
    memset(counts, 0, (size_t)job->shares.groups * sizeof *counts);
    FOR_EACH_ROW (row, &job->shares, share)
        counts[ids[row]]++;
}

static void place_cursors(const CountingSort *job, int32_t *starts) {
    int32_t start = 0;
    FOR_EACH_POLLED (group, job->shares.groups) {
        if (starts)
            starts[group] = start;
        for (int share = 0; share < job->shares.count; share++) {
            int32_t *cursor = &job->cursors[share * job->shares.groups + group];
            int32_t count = *cursor;
            *cursor = start;
            start += count;
        }
    }
    if (starts)
        starts[job->shares.groups] = start;
}

static inline __attribute__((always_inline)) void move_rows(const CountingSort *job, int64_t share, bool has_values) {
    enum { AHEAD = 24 };
    const int32_t *ids = job->ids;
    int32_t *cursors = job->cursors + share * job->shares.groups;
    const double *values = job->values;
    double *moved = job->out;
    int32_t *rows = job->out;
    int64_t last = job->shares.rows - 1;
    FOR_EACH_ROW (row, &job->shares, share) {
        int32_t later = cursors[ids[ts_min(row + AHEAD, last)]];
        int32_t place = cursors[ids[row]]++;
        if (has_values) {
            __builtin_prefetch(moved + later, 1);
            moved[place] = values[row];
        } else {
            __builtin_prefetch(rows + later, 1);
            rows[place] = (int32_t)row;
        }
    }
}

static void move_share(void *context, int64_t share, int worker) {
    (void)worker;
    const CountingSort *job = context;
    if (job->values)
        move_rows(job, share, true);
    else
        move_rows(job, share, false);
}

static bool sort_by_group(const Tensor *ids, int64_t count, const double *values, void *out, int32_t *starts) {
    CountingSort job = {ts_share_rows(ids->size, count), ts_i32_elements(ids), .values = values, .out = out};
    job.cursors = ts_alloc_array((size_t)job.shares.count * (size_t)count, sizeof *job.cursors);
    bool ok = job.cursors && ts_each_share(&job.shares, count_share, &job);
    if (ok)
        place_cursors(&job, starts);
    ok = ok && ts_keep_going() && ts_each_share(&job.shares, move_share, &job);
    ts_free(job.cursors);
    return ok;
}

Tensor *ts_rows_by_group(const Tensor *ids, int64_t count, int32_t *starts) {
    Tensor *rows = ts_new_i32(ids->size);
    if (rows && sort_by_group(ids, count, NULL, rows->data, starts))
        return rows;
    ts_release(rows);
    return NULL;
}

Tensor *ts_last_rows(const Tensor *ids, int64_t count) {
    Tensor *rows = ts_new_i32(count);
    if (!rows)
        return NULL;
    int32_t *last = ts_i32_elements(rows);
    const int32_t *groups = ts_i32_elements(ids);
    FOR_EACH_POLLED (row, ids->size)
        last[groups[row]] = (int32_t)row;
    if (ts_keep_going())
        return rows;
    ts_release(rows);
    return NULL;
}

// ---- Sorting each segment

// All threads share a segment that is longer.
enum { MAX_TASK_SEGMENT = 1 << 18 };

typedef struct {
    double *values;
    const int32_t *starts;
    int64_t count;
} SegmentSort;

static void encode_chunk(void *context, int64_t first, int64_t end) {
    double *values = context;
    ts_key_kernels(TS_F64)->encode(values + first, TS_F64, values + first, end - first, false);
}

static void decode_chunk(void *context, int64_t first, int64_t end) {
    double *values = context;
    ts_key_kernels(TS_F64)->decode(values + first, TS_F64, values + first, end - first, false);
}

static int64_t segment_length(const SegmentSort *job, int64_t segment) {
    return job->starts[segment + 1] - job->starts[segment];
}

static bool sort_segment(const SegmentSort *job, int64_t segment) {
    SortRequest request = {.dtype = TS_F64, .length = segment_length(job, segment)};
    request.shared = request.length > MAX_TASK_SEGMENT;
    return ts_sort_keys(ts_key_kernels(TS_F64), job->values + job->starts[segment], 1, &request);
}

static int64_t first_segment_from(const SegmentSort *job, int64_t row) {
    int64_t low = 0;
    int64_t high = job->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (job->starts[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Sorts the short segments that start in the chunk.
static void sort_chunk(void *context, int64_t first, int64_t end) {
    const SegmentSort *job = context;
    for (int64_t segment = first_segment_from(job, first); job->starts[segment] < end; segment++) {
        int64_t length = segment_length(job, segment);
        if (length > 1 && length <= MAX_TASK_SEGMENT && !sort_segment(job, segment))
            return;
    }
}

static bool sort_each_segment(SegmentSort *job) {
    int64_t rows = job->starts[job->count];
    if (!ts_each_chunk(rows, TS_ROWS_PER_TASK, encode_chunk, job->values))
        return false;
    if (!ts_each_chunk(rows, TS_ROWS_PER_TASK, sort_chunk, job) || !ts_keep_going())
        return false;
    for (int64_t segment = 0; segment < job->count; segment++)
        if (segment_length(job, segment) > MAX_TASK_SEGMENT && !sort_segment(job, segment))
            return false;
    return ts_each_chunk(rows, TS_ROWS_PER_TASK, decode_chunk, job->values);
}

Tensor *ts_sort_segments(const Tensor *x, const Tensor *ids, int64_t count) {
    assert(x->size == ids->size);
    Tensor *sorted = ts_new(ts_type(x), &x->shape);
    int32_t *starts = ts_alloc_array((size_t)count + 1, sizeof *starts);
    bool ok = sorted && starts && sort_by_group(ids, count, ts_f64_elements(x), sorted->data, starts);
    ok = ok && sort_each_segment(&(SegmentSort){ts_f64_elements(sorted), starts, count});
    ts_free(starts);
    if (ok)
        return sorted;
    ts_release(sorted);
    return NULL;
}

// ---- Extremes

// The first row with the least key so far. Before there is one, all bits are set.
typedef struct {
    uint64_t key;
    int64_t row;
} Leader;

typedef struct {
    RowShares shares;
    const Tensor *x;
    const int32_t *ids;
    Extreme extreme;
    Leader *leaders; // for each share and group
} ExtremeJob;

// The key that kernels/order.h gives a gap, for the dtypes that have gaps.
static inline bool is_key_of_gap(DType dtype, uint64_t key) {
    if (dtype == TS_DATETIME)
        return key == 0;
    return ts_is_float(dtype) && key == (dtype == TS_F64 ? UINT64_MAX : UINT32_MAX);
}

static inline __attribute__((always_inline)) void find_leaders(DType dtype, const ExtremeJob *job, int64_t share) {
    const void *x = job->x->data;
    const int32_t *ids = job->ids;
    Leader *leaders = job->leaders + share * job->shares.groups;
    uint64_t flip = job->extreme.greatest ? UINT64_MAX : 0;
    uint64_t key_of_gap = job->extreme.skips_gaps ? UINT64_MAX : 0;
    memset(leaders, 0xff, (size_t)job->shares.groups * sizeof *leaders);
    FOR_EACH_ROW (row, &job->shares, share) {
        uint64_t key = ts_order_key(dtype == TS_DATETIME ? TS_I64 : dtype, x, row);
        key = is_key_of_gap(dtype, key) ? key_of_gap : key ^ flip;
        Leader *leader = &leaders[ids[row]];
        // All bits are set if the row takes the lead. A branch on that would often be mispredicted.
        int64_t leads = -(int64_t)(key < leader->key) | leader->row >> 63;
        leader->key ^= (leader->key ^ key) & (uint64_t)leads;
        leader->row ^= (leader->row ^ row) & leads;
    }
}

static void extreme_share(void *context, int64_t share, int worker) {
    (void)worker;
    const ExtremeJob *job = context;
    switch (job->x->dtype) {
    case TS_F64: find_leaders(TS_F64, job, share); break;
    case TS_I64: find_leaders(TS_I64, job, share); break;
    case TS_DATETIME: find_leaders(TS_DATETIME, job, share); break;
    default: find_leaders(job->x->dtype, job, share);
    }
}

static void merge_leaders(const ExtremeJob *job, int32_t *rows) {
    FOR_EACH_POLLED (group, job->shares.groups) {
        Leader best = job->leaders[group];
        for (int share = 1; share < job->shares.count; share++) {
            Leader other = job->leaders[share * job->shares.groups + group];
            if (best.row < 0 || other.key < best.key)
                best = other;
        }
        assert(best.row >= 0);
        rows[group] = (int32_t)best.row;
    }
}

Tensor *ts_extreme_rows(const Tensor *x, const Tensor *ids, int64_t count, Extreme extreme) {
    assert(x->size == ids->size && (ts_is_real(x->dtype) || x->dtype == TS_DATETIME));
    ExtremeJob job = {ts_share_rows(ids->size, count), x, ts_i32_elements(ids), .extreme = extreme};
    Tensor *rows = ts_new_i32(count);
    job.leaders = ts_alloc_array((size_t)job.shares.count * (size_t)count, sizeof *job.leaders);
    bool ok = rows && job.leaders && ts_each_share(&job.shares, extreme_share, &job);
    if (ok)
        merge_leaders(&job, ts_i32_elements(rows));
    ts_free(job.leaders);
    if (ok && ts_keep_going())
        return rows;
    ts_release(rows);
    return NULL;
}
