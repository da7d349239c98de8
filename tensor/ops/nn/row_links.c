#include "tensor/ops/nn/row_links.h"

#include <string.h>

#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

enum { FROM = 2, TO = 3, ROW_NUMBERS = 1 << FROM | 1 << TO, TASK_ELEMENTS = 128 << 10, MOST_SPREAD_TASKS = 16 };

typedef struct {
    const Call *call;
    Tensor *out;
    const int64_t *from, *to;
    int64_t count, width, per_task;
} Job;

static Job job_of(const Call *call, Tensor *out) {
    return (Job){call,
                 out,
                 (const void *)call->in[FROM]->data,
                 (const void *)call->in[TO]->data,
                 call->in[FROM]->size,
                 ts_dim(call->in[0], 1),
                 0};
}

static bool spread_infer(const Call *call, TensorType *out) {
    out->shape.dim[0] = *(const int64_t *)call->attrs;
    return true;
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

static bool spread_run(const Call *call, Tensor *out) {
    Job job = job_of(call, out);
    int64_t height = ts_dim(out, 0), tasks = ts_pieces(height + job.count, ts_pieces(TASK_ELEMENTS, job.width));
    job.per_task = ts_pieces(height, ts_min(tasks, MOST_SPREAD_TASKS));
    return ts_parallel(ts_pieces(height, job.per_task), spread_task, &job);
}

static Tensor *spread_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *const *in = ts_call(y)->in;
    return i == 0 ? ts_spread_rows(dy, in[1], in[TO], in[FROM], ts_dim(in[0], 0))
                  : ts_dot_rows(in[0], dy, in[FROM], in[TO]);
}

TS_OP(spread_op) = {.name = "spread_rows",
                    .attrs_size = sizeof(int64_t),
                    .promotion = PROMOTE_KERNEL,
                    .unpromoted = ROW_NUMBERS,
                    .infer = spread_infer,
                    .run = spread_run,
                    .keeps = KEEP_INPUTS,
                    .reverse = spread_reverse};

Tensor *ts_spread_rows(Tensor *x, Tensor *weights, Tensor *from, Tensor *to, int64_t height) {
    return TS_APPLY(&spread_op, &height, x, weights, from, to);
}

static bool dot_infer(const Call *call, TensorType *out) {
    out->shape = *TS_SHAPE(call->in[FROM]->size);
    return true;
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

static bool dot_run(const Call *call, Tensor *out) {
    Job job = job_of(call, out);
    job.per_task = ts_pieces(TASK_ELEMENTS, ts_max(job.width, 1));
    return ts_parallel(ts_pieces(job.count, job.per_task), dot_task, &job);
}

static Tensor *dot_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *const *in = ts_call(y)->in;
    return ts_spread_rows(in[1 - i], dy, in[i == 0 ? TO : FROM], in[i == 0 ? FROM : TO], ts_dim(in[i], 0));
}

TS_OP(dot_op) = {.name = "dot_rows",
                 .promotion = PROMOTE_KERNEL,
                 .unpromoted = ROW_NUMBERS,
                 .infer = dot_infer,
                 .run = dot_run,
                 .keeps = KEEP_INPUTS,
                 .reverse = dot_reverse};

Tensor *ts_dot_rows(Tensor *a, Tensor *b, Tensor *from, Tensor *to) {
    return TS_APPLY(&dot_op, NULL, a, b, from, to);
}
