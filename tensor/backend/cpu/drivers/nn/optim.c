// An optimiser's step, in place. An interrupt may stop it halfway: nothing but the call holds the state, which is
// dropped when the call fails.
#include "tensor/backend/cpu/kernels/optim.h"
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 8192 };

typedef struct {
    OptimLoop loop;
    const OptimFactors *factors;
    const Tensor *state; // a tuple
    const Tensor *gradient;
    const int64_t *ids; // of a sparse gradient's rows, or NULL
    int64_t width;      // of those rows; 1 for a dense gradient
    int64_t rows, rows_per_task;
} OptimJob;

static void step_run(const OptimJob *job, int64_t at, int64_t gradient_at, int64_t count) {
    int bytes = ts_dtype_size(job->gradient->dtype);
    void *state[OPTIM_MAX_STATE];
    for (int i = 0; i < job->state->size; i++)
        state[i] = ts_part(job->state, i)->data + at * bytes;
    job->loop(state, job->gradient->data + gradient_at * bytes, count, job->factors);
}

static void step_task(void *context, int64_t task, int worker) {
    (void)worker;
    const OptimJob *job = context;
    int64_t start = task * job->rows_per_task;
    int64_t end = ts_min(job->rows, start + job->rows_per_task);
    if (!job->ids) {
        step_run(job, start, start, end - start);
        return;
    }
    for (int64_t row = start; row < end; row++)
        step_run(job, job->ids[row] * job->width, row * job->width, job->width);
}

bool ts_cpu_optim_step(const Call *call, Tensor *out) {
    const OptimAttrs *attrs = call->attrs;
    const Tensor *gradient = call->in[0];
    for (int i = 0; i < out->size; i++) {
        assert(ts_is_array_of(ts_part(out, i), gradient->dtype));
        assert(ts_part(out, i)->buffer->refs == 1 && ts_part(out, i)->buffer != gradient->buffer);
    }
    OptimJob job = {.loop = ts_kernels->optim->step[ts_precision_index(gradient->dtype)][attrs->method],
                    .factors = &attrs->factors,
                    .state = out,
                    .gradient = gradient,
                    .width = 1,
                    .rows = gradient->size};
    if (call->count > 1) {
        job.ids = ts_i64_elements(call->in[1]);
        job.width = ts_shape_product(&gradient->shape, 1, ts_rank(gradient));
        job.rows = call->in[1]->size;
    }
    job.rows_per_task = ts_pieces(TASK_ELEMENTS, ts_max(job.width, 1));
    return ts_parallel(ts_pieces(job.rows, job.rows_per_task), step_task, &job);
}
