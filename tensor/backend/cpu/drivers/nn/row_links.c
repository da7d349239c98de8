// The links between the ids of bags and their rows, and the sums and dot products along such links.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/nn/row_sums.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 128 << 10 };

// An entry of an open hash table. It is free while its count is 0.
typedef struct {
    int64_t id, count;
} IdCount;

// Until all the ids are counted, `frequencies` holds the entry of each.
static bool count_frequencies(const int64_t *ids, int64_t count, int64_t *frequencies) {
    size_t size = 2;
    while (size < 2 * (size_t)count)
        size *= 2;
    IdCount *table = ts_alloc_zeroed(size, sizeof *table);
    if (!table)
        return false;
    for (int64_t k = 0; k < count && !ts_interrupt_requested(); k++) {
        size_t at = ts_hash_mix(0, (uint64_t)ids[k]) & (size - 1);
        while (table[at].count && table[at].id != ids[k])
            at = (at + 1) & (size - 1);
        table[at].id = ids[k];
        table[at].count++;
        frequencies[k] = (int64_t)at;
    }
    for (int64_t k = 0; k < count && !ts_interrupt_requested(); k++)
        frequencies[k] = table[frequencies[k]].count;
    ts_free(table);
    return ts_keep_going();
}

bool ts_cpu_bag_links(const Call *call, Tensor *out) {
    const BagAttrs *attrs = call->attrs;
    const int64_t *ids = ts_i64_elements(call->in[BAG_IDS]);
    const int64_t *bounds = ts_i64_elements(call->in[BAG_BOUNDS]);
    int64_t *links[LINK_VECTORS];
    for (int i = 0; i < LINK_VECTORS; i++)
        links[i] = ts_i64_elements(ts_part(out, i));
    for (int64_t bag = 0; bag + 1 < call->in[BAG_BOUNDS]->size && !ts_interrupt_requested(); bag++) {
        int64_t size = 0;
        for (int64_t k = bounds[bag]; k < bounds[bag + 1]; k++)
            size += ids[k] != attrs->padding;
        for (int64_t k = bounds[bag]; k < bounds[bag + 1] && !ts_interrupt_requested(); k++) {
            links[LINK_ID][k] = ids[k] == attrs->padding ? NO_ROW : ids[k];
            links[LINK_BAG][k] = bag;
            links[LINK_BAG_SIZE][k] = ts_max(size, 1);
            links[LINK_FREQUENCY][k] = 1;
        }
    }
    if (!attrs->by_frequency)
        return ts_keep_going();
    return count_frequencies(ids, call->in[BAG_IDS]->size, links[LINK_FREQUENCY]);
}

typedef struct {
    const Call *call;
    Tensor *out;
    const int64_t *from, *to;
    int64_t count, width, per_task;
} LinkJob;

static LinkJob job_of(const Call *call, Tensor *out) {
    assert(ts_is_array_of(call->in[0], out->dtype) && ts_is_array_of(call->in[1], out->dtype));
    assert(call->in[ROWS_FROM]->size == call->in[ROWS_TO]->size);
    return (LinkJob){.call = call,
                     .out = out,
                     .from = ts_i64_elements(call->in[ROWS_FROM]),
                     .to = ts_i64_elements(call->in[ROWS_TO]),
                     .count = call->in[ROWS_FROM]->size,
                     .width = ts_dim(call->in[0], 1)};
}

// Spreading is summing bags, once the links are sorted by the row that they lead to.
typedef struct {
    Tensor *out;
    int64_t *bounds; // where each row's links start, and then where the last ones end
    Lookups lookups;
    RowSums sums;
    int64_t rows_per_task;
} SpreadJob;

static bool is_linked(const LinkJob *links, int64_t k) {
    return links->from[k] >= 0 && links->to[k] >= 0;
}

// A counting sort, which keeps the order of each row's links. `bounds` has two more places than rows.
static bool sort_links(const LinkJob *links, int64_t *bounds, int64_t *ids, char *weights) {
    int64_t height = ts_dim(links->out, 0);
    ts_clear_until_interrupt(bounds, (height + 2) * (int64_t)sizeof *bounds);
    for (int64_t k = 0; k < links->count && !ts_interrupt_requested(); k++)
        if (is_linked(links, k))
            bounds[links->to[k] + 2]++;
    for (int64_t row = 0; row < height && !ts_interrupt_requested(); row++)
        bounds[row + 2] += bounds[row + 1];
    // Each row's start is now one place late, and moves up to its end as the row is filled.
    const char *given = links->call->in[1]->data;
    for (int64_t k = 0; k < links->count && !ts_interrupt_requested(); k++) {
        if (!is_linked(links, k))
            continue;
        int64_t place = bounds[links->to[k] + 1]++;
        ids[place] = links->from[k];
        if (links->out->dtype == TS_F32)
            ((float *)weights)[place] = ((const float *)given)[k];
        else
            ((double *)weights)[place] = ((const double *)given)[k];
    }
    return ts_keep_going();
}

static void spread_task(void *context, int64_t task, int worker) {
    const SpreadJob *job = context;
    int64_t row_bytes = job->lookups.width * ts_dtype_size(job->out->dtype);
    int64_t end = ts_min(ts_dim(job->out, 0), (task + 1) * job->rows_per_task);
    for (int64_t row = task * job->rows_per_task; row < end; row++) {
        char *out = job->out->data + row * row_bytes;
        if (job->bounds[row] == job->bounds[row + 1])
            memset(out, 0, (size_t)row_bytes);
        else
            ts_sum_rows(&job->sums, worker, out, &job->lookups, job->bounds[row], job->bounds[row + 1], 1);
    }
}

bool ts_cpu_spread_rows(const Call *call, Tensor *out) {
    LinkJob links = job_of(call, out);
    int64_t height = ts_dim(out, 0);
    int64_t tasks = ts_pieces(height + links.count, ts_pieces(TASK_ELEMENTS, links.width));
    SpreadJob job = {.out = out, .rows_per_task = ts_pieces(height, tasks)};
    // One block holds the bounds, and the sorted ids and weights.
    job.bounds = ts_alloc_array((size_t)(height + 2 + 2 * links.count), sizeof(int64_t));
    bool ok = job.bounds && ts_row_sums_open(&job.sums, out->dtype, links.width);
    if (ok) {
        int64_t *ids = job.bounds + height + 2;
        char *weights = (char *)(ids + links.count);
        ok = sort_links(&links, job.bounds, ids, weights);
        job.lookups =
            (Lookups){call->in[0]->data, out->dtype, links.width, ids, weights, job.bounds[height], .skipped = NO_ROW};
        ok = ok && ts_parallel(ts_pieces(height, job.rows_per_task), spread_task, &job);
    }
    ts_row_sums_close(&job.sums);
    ts_free(job.bounds);
    return ok;
}

static const char *row_of(const LinkJob *job, int input, int64_t row) {
    return job->call->in[input]->data + row * job->width * ts_dtype_size(job->out->dtype);
}

static void dot_task(void *context, int64_t task, int worker) {
    enum { ROWS_AHEAD = 8, FETCHED_BYTES = 512 };
    (void)worker;
    const LinkJob *job = context;
    DType dtype = job->out->dtype;
    const BagLoops *loops = &ts_kernels->bag->of[ts_precision_index(dtype)];
    int64_t fetched = ts_min(job->width * ts_dtype_size(dtype), FETCHED_BYTES);
    int64_t end = ts_min(job->count, (task + 1) * job->per_task);
    for (int64_t k = task * job->per_task; k < end; k++) {
        if (k + ROWS_AHEAD < end && is_linked(job, k + ROWS_AHEAD))
            for (int64_t at = 0; at < fetched; at += TS_ALIGNMENT)
                __builtin_prefetch(row_of(job, 0, job->from[k + ROWS_AHEAD]) + at);
        double value = 0;
        if (is_linked(job, k))
            value = loops->dot(row_of(job, 0, job->from[k]), row_of(job, 1, job->to[k]), job->width);
        ts_store_f64(dtype, job->out->data + k * ts_dtype_size(dtype), value);
    }
}

bool ts_cpu_dot_rows(const Call *call, Tensor *out) {
    LinkJob job = job_of(call, out);
    job.per_task = ts_pieces(TASK_ELEMENTS, ts_max(job.width, 1));
    return ts_parallel(ts_pieces(job.count, job.per_task), dot_task, &job);
}
