// The softmax family. The data is seen as [outer, length, inner], with the axis in the middle.
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/nn/softmax_passes.h"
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
} SoftmaxJob;

static void run_rows(const SoftmaxJob *job, const SoftmaxLoops *loops, int64_t first, int64_t rows) {
    int64_t at = first * job->length * ts_dtype_size(job->dtype);
    char *out = job->out + at;
    const char *x = job->x + at;
    if (job->dy && job->logarithm)
        loops->log_softmax_grad(out, x, job->dy + at, rows, job->length);
    else if (job->dy)
        loops->softmax_grad(out, x, job->dy + at, rows, job->length);
    else if (job->logarithm)
        loops->log_softmax(out, x, rows, job->length);
    else
        loops->softmax(out, x, rows, job->length);
}

static void run_band(const SoftmaxJob *job, const SoftmaxLoops *loops, int64_t unit) {
    int64_t bands = ts_pieces(job->inner, SOFTMAX_COLUMNS);
    int64_t column = unit % bands * SOFTMAX_COLUMNS;
    int64_t width = ts_min(SOFTMAX_COLUMNS, job->inner - column);
    int64_t at = (unit / bands * job->length * job->inner + column) * ts_dtype_size(job->dtype);
    if (job->dy)
        loops->columns_grad(job->out + at, job->x + at, job->dy + at, job->length, width, job->inner, job->logarithm);
    else
        loops->columns(job->out + at, job->x + at, job->length, width, job->inner, job->logarithm);
}

static void softmax_task(void *context, int64_t index, int worker) {
    (void)worker;
    const SoftmaxJob *job = context;
    const SoftmaxLoops *loops = &ts_kernels->softmax->of[ts_precision_index(job->dtype)];
    int64_t first = index * job->units_per_task;
    int64_t end = ts_min(first + job->units_per_task, job->units);
    if (job->inner == 1)
        run_rows(job, loops, first, end - first);
    else
        for (int64_t unit = first; unit < end; unit++)
            run_band(job, loops, unit);
}

// Completes a job, and gives its number of tasks.
static int64_t divide_work(SoftmaxJob *job, const Shape *shape, int axis) {
    assert(axis >= 0 && axis < shape->rank);
    job->outer = ts_shape_product(shape, 0, axis);
    job->length = shape->dim[axis];
    job->inner = ts_shape_product(shape, axis + 1, shape->rank);
    if (job->length == 0)
        return 0;
    job->units = job->outer * ts_pieces(job->inner, SOFTMAX_COLUMNS);
    job->units_per_task = ts_rows_per_task(job->length * ts_min(job->inner, SOFTMAX_COLUMNS));
    return ts_pieces(job->units, job->units_per_task);
}

static void run_plain(SoftmaxJob job, const Shape *shape, int axis) {
    ts_parallel_whole(divide_work(&job, shape, axis), softmax_task, &job);
}

void ts_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis) {
    run_plain((SoftmaxJob){.out = out, .x = x, .dtype = dtype}, shape, axis);
}

void ts_log_softmax_plain(void *out, const void *x, DType dtype, const Shape *shape, int axis) {
    run_plain((SoftmaxJob){.out = out, .x = x, .dtype = dtype, .logarithm = true}, shape, axis);
}

void ts_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis) {
    run_plain((SoftmaxJob){.out = out, .x = y, .dy = dy, .dtype = dtype}, shape, axis);
}

void ts_log_softmax_grad_plain(void *out, const void *y, const void *dy, DType dtype, const Shape *shape, int axis) {
    run_plain((SoftmaxJob){.out = out, .x = y, .dy = dy, .dtype = dtype, .logarithm = true}, shape, axis);
}

static bool run_call(const Call *call, Tensor *out, bool logarithm) {
    assert(ts_is_array_of(call->in[0], out->dtype));
    int axis = *(const int *)call->attrs;
    if (ts_softmax_wants_passes(&out->shape, axis))
        return ts_softmax_by_passes(call, out, logarithm);
    SoftmaxJob job = {.out = out->data,
                      .x = call->in[0]->data,
                      .dy = ts_optional_elements(call, 1),
                      .dtype = out->dtype,
                      .logarithm = logarithm};
    int64_t tasks = divide_work(&job, &out->shape, axis);
    return ts_parallel(tasks, softmax_task, &job);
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
