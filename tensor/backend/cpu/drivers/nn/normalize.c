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
} NormalizeJob;

static void normalize_task(void *context, int64_t index, int worker) {
    (void)worker;
    const NormalizeJob *job = context;
    const NormalizeLoops *loops = &ts_kernels->normalize->of[ts_precision_index(job->out->dtype)];
    int64_t length = job->norm.length;
    int64_t first = index * ts_rows_per_task(length);
    int64_t rows = ts_min(ts_rows_per_task(length), job->out->size / length - first);
    char *out = ts_row(job->out, first, length);
    char *x = ts_row(job->x, first, length);
    if (job->dy)
        loops->backward(out, x, ts_row(job->dy, first, length), rows, &job->norm);
    else
        loops->forward(out, x, rows, &job->norm);
}

// The gain or the bias, given its position among the inputs. It is NULL if there is none.
static const void *parameter_at(const Call *call, int position) {
    if (position == 0)
        return NULL;
    const Tensor *parameter = call->in[position];
    assert(ts_is_array_of(parameter, call->in[0]->dtype) && parameter->size == ts_dim(call->in[0], -1));
    return parameter->data;
}

static bool run_rows(const Call *call, const Tensor *dy, Tensor *out) {
    const NormAttrs *attrs = call->attrs;
    int64_t length = ts_dim(out, -1);
    RowNorm norm = {.length = length,
                    .centred = attrs->centred,
                    .eps = attrs->eps,
                    .gain = parameter_at(call, attrs->gain),
                    .bias = parameter_at(call, attrs->bias)};
    NormalizeJob job = {.x = call->in[0], .dy = dy, .out = out, .norm = norm};
    return ts_parallel(ts_pieces(out->size / length, ts_rows_per_task(length)), normalize_task, &job);
}

bool ts_cpu_normalize(const Call *call, Tensor *out) {
    return run_rows(call, NULL, out);
}

bool ts_cpu_normalize_grad(const Call *call, Tensor *out) {
    return run_rows(call, call->in[1], out);
}
