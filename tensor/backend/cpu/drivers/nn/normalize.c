// layer_norm and rms_norm, and their gradient.
#include "tensor/backend/cpu/kernels/normalize.h"
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/rows.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

typedef struct {
    const Tensor *x, *dy, *out; // dy is NULL going forward
    RowNorm norm;
} Job;

static void run_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Job *job = context;
    const NormalizeLoops *loops = &ts_kernels->normalize->of[job->out->dtype == TS_F64];
    int64_t length = job->norm.length, first = index * ts_rows_per_task(length);
    int64_t rows = ts_min(ts_rows_per_task(length), job->out->size / length - first);
    char *out = ts_row(job->out, first, length), *x = ts_row(job->x, first, length);
    if (job->dy)
        loops->backward(out, x, ts_row(job->dy, first, length), rows, &job->norm);
    else
        loops->forward(out, x, rows, &job->norm);
}

static bool run_job(const Call *call, const Tensor *dy, Tensor *out) {
    const NormAttrs *attrs = call->attrs;
    int64_t length = ts_dim(out, -1);
    Job job = {call->in[0],
               dy,
               out,
               {length, attrs->centred, attrs->eps, attrs->gain ? call->in[attrs->gain]->data : NULL,
                attrs->bias ? call->in[attrs->bias]->data : NULL}};
    return ts_parallel(ts_pieces(out->size / length, ts_rows_per_task(length)), run_task, &job);
}

bool ts_cpu_normalize(const Call *call, Tensor *out) {
    return run_job(call, NULL, out);
}

bool ts_cpu_normalize_grad(const Call *call, Tensor *out) {
    return run_job(call, call->in[1], out);
}
