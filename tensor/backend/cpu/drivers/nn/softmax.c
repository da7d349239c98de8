// The softmax family. The data is seen as [outer, length, inner], with the axis in the middle.
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/rows.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/core/pool.h"

typedef struct {
    char *out;
    const char *x, *dy; // dy is NULL going forward; going back, x is the forward result
    DType dtype;
    bool logarithm;
    int64_t outer, length, inner;
    int64_t units, units_per_task; // a unit is a row, or where inner > 1 a band of columns
} Job;

static void run_rows(const Job *job, const SoftmaxLoops *loops, int64_t first, int64_t rows) {
    int64_t at = first * job->length * ts_dtype_size(job->dtype);
    if (job->dy)
        (job->logarithm ? loops->log_softmax_grad : loops->softmax_grad)(job->out + at, job->x + at, job->dy + at, rows,
                                                                         job->length);
    else
        (job->logarithm ? loops->log_softmax : loops->softmax)(job->out + at, job->x + at, rows, job->length);
}

static void run_band(const Job *job, const SoftmaxLoops *loops, int64_t unit) {
    int64_t bands = ts_pieces(job->inner, SOFTMAX_COLUMNS), column = unit % bands * SOFTMAX_COLUMNS;
    int64_t width = ts_min(SOFTMAX_COLUMNS, job->inner - column);
    int64_t at = (unit / bands * job->length * job->inner + column) * ts_dtype_size(job->dtype);
    if (job->dy)
        loops->columns_grad(job->out + at, job->x + at, job->dy + at, job->length, width, job->inner, job->logarithm);
    else
        loops->columns(job->out + at, job->x + at, job->length, width, job->inner, job->logarithm);
}

static void run_task(void *context, int64_t index, int worker) {
    (void)worker;
    const Job *job = context;
    const SoftmaxLoops *loops = &ts_kernels->softmax->of[job->dtype == TS_F64];
    int64_t first = index * job->units_per_task, end = ts_min(first + job->units_per_task, job->units);
    if (job->inner == 1)
        run_rows(job, loops, first, end - first);
    else
        for (int64_t unit = first; unit < end; unit++)
            run_band(job, loops, unit);
}

// Completes a job, and gives its number of tasks.
static int64_t plan(Job *job, const Shape *shape, int axis) {
    job->outer = ts_shape_product(shape, 0, axis);
    job->length = shape->dim[axis];
    job->inner = ts_shape_product(shape, axis + 1, shape->rank);
    job->units = job->length ? job->outer * ts_pieces(job->inner, SOFTMAX_COLUMNS) : 0;
    job->units_per_task = ts_rows_per_task(job->length * ts_min(job->inner, SOFTMAX_COLUMNS));
    return ts_pieces(job->units, job->units_per_task);
}

static void run_plain(Job job, const Shape *shape, int axis) {
    ts_parallel_whole(plan(&job, shape, axis), run_task, &job);
}

void ts_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis) {
    run_plain((Job){.out = out, .x = x, .dtype = dtype}, shape, axis);
}

void ts_log_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis) {
    run_plain((Job){.out = out, .x = x, .dtype = dtype, .logarithm = true}, shape, axis);
}

void ts_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis) {
    run_plain((Job){.out = out, .x = y, .dy = dy, .dtype = dtype}, shape, axis);
}

void ts_log_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis) {
    run_plain((Job){.out = out, .x = y, .dy = dy, .dtype = dtype, .logarithm = true}, shape, axis);
}

static bool run_call(const Call *call, Tensor *out, bool logarithm) {
    Job job = {.out = out->data, .x = call->in[0]->data, .dtype = out->dtype, .logarithm = logarithm};
    if (call->count == 2)
        job.dy = call->in[1]->data;
    return ts_parallel(plan(&job, &out->shape, *(const int *)call->attrs), run_task, &job);
}

bool ts_cpu_softmax(const Call *call, Tensor *out) {
    return run_call(call, out, false);
}

bool ts_cpu_log_softmax(const Call *call, Tensor *out) {
    return run_call(call, out, true);
}

bool ts_cpu_softmax_grad(const Call *call, Tensor *out) {
    return run_call(call, out, false);
}

bool ts_cpu_log_softmax_grad(const Call *call, Tensor *out) {
    return run_call(call, out, true);
}
