// The links between the ids of bags and their rows, and the sums and dot products along such links.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 128 << 10, MAX_SPREAD_TASKS = 16 };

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
    for (int64_t k = 0; k < count; k++) {
        size_t at = ts_hash_mix(0, (uint64_t)ids[k]) & (size - 1);
        while (table[at].count && table[at].id != ids[k])
            at = (at + 1) & (size - 1);
        table[at].id = ids[k];
        table[at].count++;
        frequencies[k] = (int64_t)at;
    }
    for (int64_t k = 0; k < count; k++)
        frequencies[k] = table[frequencies[k]].count;
    ts_free(table);
    return true;
}

bool ts_cpu_bag_links(const Call *call, Tensor *out) {
    const BagAttrs *attrs = call->attrs;
    const int64_t *ids = ts_i64_elements(call->in[BAG_IDS]);
    const int64_t *bounds = ts_i64_elements(call->in[BAG_BOUNDS]);
    int64_t *links[LINK_VECTORS];
    for (int i = 0; i < LINK_VECTORS; i++)
        links[i] = ts_i64_elements(ts_part(out, i));
    for (int64_t bag = 0; bag + 1 < call->in[BAG_BOUNDS]->size; bag++) {
        int64_t size = 0;
        for (int64_t k = bounds[bag]; k < bounds[bag + 1]; k++)
            size += ids[k] != attrs->padding;
        for (int64_t k = bounds[bag]; k < bounds[bag + 1]; k++) {
            links[LINK_ID][k] = ids[k] == attrs->padding ? NO_ROW : ids[k];
            links[LINK_BAG][k] = bag;
            links[LINK_BAG_SIZE][k] = ts_max(size, 1);
            links[LINK_FREQUENCY][k] = 1;
        }
    }
    if (!attrs->by_frequency)
        return true;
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

// Each task owns some of the result's rows and reads through all the links, so the order of the sums is fixed.
static void spread_task(void *context, int64_t task, int worker) {
    (void)worker;
    const LinkJob *job = context;
    const Tensor *x = job->call->in[0];
    const Tensor *weights = job->call->in[1];
    int64_t bytes = ts_dtype_size(x->dtype);
    int64_t row_bytes = job->width * bytes;
    int64_t start = task * job->per_task;
    int64_t end = ts_min(ts_dim(job->out, 0), start + job->per_task);
    memset(job->out->data + start * row_bytes, 0, (size_t)((end - start) * row_bytes));
    const BagLoops *loops = &ts_kernels->bag->of[ts_precision_index(x->dtype)];
    for (int64_t k = 0; k < job->count; k++) {
        int64_t from = job->from[k];
        int64_t to = job->to[k];
        if (to < start || to >= end || from < 0)
            continue;
        double weight = ts_load_f64(x->dtype, weights->data + k * bytes);
        loops->add_scaled(job->out->data + to * row_bytes, x->data + from * row_bytes, weight, job->width);
    }
}

bool ts_cpu_spread_rows(const Call *call, Tensor *out) {
    LinkJob job = job_of(call, out);
    int64_t height = ts_dim(out, 0);
    int64_t tasks = ts_pieces(height + job.count, ts_pieces(TASK_ELEMENTS, job.width));
    job.per_task = ts_pieces(height, ts_min(tasks, MAX_SPREAD_TASKS));
    return ts_parallel(ts_pieces(height, job.per_task), spread_task, &job);
}

// Of a row of each matrix. The products are made in the matrices' own precision, and added in f64.
static double dot(const Tensor *a, int64_t a_row, const Tensor *b, int64_t b_row, int64_t width) {
    double total = 0;
    if (a->dtype == TS_F32) {
        const float *x = (const float *)a->data + a_row * width;
        const float *y = (const float *)b->data + b_row * width;
        for (int64_t i = 0; i < width; i++)
            total += x[i] * y[i];
    } else {
        const double *x = (const double *)a->data + a_row * width;
        const double *y = (const double *)b->data + b_row * width;
        for (int64_t i = 0; i < width; i++)
            total += x[i] * y[i];
    }
    return total;
}

static void dot_task(void *context, int64_t task, int worker) {
    (void)worker;
    const LinkJob *job = context;
    int64_t end = ts_min(job->count, (task + 1) * job->per_task);
    int64_t width = job->width;
    for (int64_t k = task * job->per_task; k < end; k++) {
        double value = 0;
        if (job->from[k] >= 0 && job->to[k] >= 0)
            value = dot(job->call->in[0], job->from[k], job->call->in[1], job->to[k], width);
        ts_store_f64(job->out->dtype, ts_element(job->out, k), value);
    }
}

bool ts_cpu_dot_rows(const Call *call, Tensor *out) {
    LinkJob job = job_of(call, out);
    job.per_task = ts_pieces(TASK_ELEMENTS, ts_max(job.width, 1));
    return ts_parallel(ts_pieces(job.count, job.per_task), dot_task, &job);
}
