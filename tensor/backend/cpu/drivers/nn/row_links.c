// The links between the ids of bags and their rows, and the sums and dot products along such links.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 128 << 10, MAX_SPREAD_TASKS = 16 };

static bool count_frequencies(const int64_t *ids, int64_t count, int64_t *frequencies) {
    struct {
        int64_t id, count;
    } * table;
    size_t size = 2;
    while (size < 2 * (size_t)count)
        size *= 2;
    if (!(table = ts_alloc_zeroed(size, sizeof *table)))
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
    const int64_t *ids = (const void *)call->in[BAG_IDS]->data, *bounds = (const void *)call->in[BAG_BOUNDS]->data;
    int64_t *links[LINK_VECTORS];
    for (int i = 0; i < LINK_VECTORS; i++)
        links[i] = (void *)ts_part(out, i)->data;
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
    return !attrs->by_frequency || count_frequencies(ids, call->in[BAG_IDS]->size, links[LINK_FREQUENCY]);
}

typedef struct {
    const Call *call;
    Tensor *out;
    const int64_t *from, *to;
    int64_t count, width, per_task;
} Job;

static Job job_of(const Call *call, Tensor *out) {
    return (Job){call,
                 out,
                 (const void *)call->in[ROWS_FROM]->data,
                 (const void *)call->in[ROWS_TO]->data,
                 call->in[ROWS_FROM]->size,
                 ts_dim(call->in[0], 1),
                 0};
}

// Each task owns some of the result's rows and reads through all the links, so the order of the sums is fixed.
static void spread_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Job *job = context;
    const Tensor *x = job->call->in[0], *weights = job->call->in[1];
    int64_t bytes = ts_dtype_size(x->dtype), row_bytes = job->width * bytes;
    int64_t start = task * job->per_task, end = ts_min(ts_dim(job->out, 0), start + job->per_task);
    memset(job->out->data + start * row_bytes, 0, (size_t)((end - start) * row_bytes));
    for (int64_t k = 0; k < job->count; k++)
        if (job->to[k] >= start && job->to[k] < end && job->from[k] >= 0)
            ts_kernels->bag->of[x->dtype == TS_F64].add_scaled(
                job->out->data + job->to[k] * row_bytes, x->data + job->from[k] * row_bytes,
                ts_load_f64(x->dtype, weights->data + k * bytes), job->width);
}

bool ts_cpu_spread_rows(const Call *call, Tensor *out) {
    Job job = job_of(call, out);
    int64_t height = ts_dim(out, 0), tasks = ts_pieces(height + job.count, ts_pieces(TASK_ELEMENTS, job.width));
    job.per_task = ts_pieces(height, ts_min(tasks, MAX_SPREAD_TASKS));
    return ts_parallel(ts_pieces(height, job.per_task), spread_task, &job);
}

static double dot(const Tensor *a, int64_t a_at, const Tensor *b, int64_t b_at, int64_t width) {
    const float *a32 = (const void *)a->data, *b32 = (const void *)b->data;
    const double *a64 = (const void *)a->data, *b64 = (const void *)b->data;
    double total = 0;
    for (int64_t i = 0; i < width; i++)
        total += a->dtype == TS_F32 ? a32[a_at + i] * b32[b_at + i] : a64[a_at + i] * b64[b_at + i];
    return total;
}

static void dot_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Job *job = context;
    int64_t end = ts_min(job->count, (task + 1) * job->per_task), width = job->width;
    for (int64_t k = task * job->per_task; k < end; k++) {
        bool linked = job->from[k] >= 0 && job->to[k] >= 0;
        double value =
            linked ? dot(job->call->in[0], job->from[k] * width, job->call->in[1], job->to[k] * width, width) : 0;
        ts_store_f64(job->out->dtype, ts_element(job->out, k), value);
    }
}

bool ts_cpu_dot_rows(const Call *call, Tensor *out) {
    Job job = job_of(call, out);
    job.per_task = ts_pieces(TASK_ELEMENTS, ts_max(job.width, 1));
    return ts_parallel(ts_pieces(job.count, job.per_task), dot_task, &job);
}
