#include "tensor/ops/nn/softmax.h"

#include "tensor/backend/cpu/drivers/rows.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/core/pool.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

// The kernels, on threads. The data is seen as [outer, length, inner], with the axis in the middle.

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

// What the four operations share. Their attribute is the axis, as an int.

static const Op log_softmax_op, log_softmax_grad_op;

static int axis_of(const Call *call) {
    return *(const int *)call->attrs;
}

static bool infer(const Call *call, TensorType *out) {
    const Tensor *last = call->in[call->count - 1];
    if (!ts_shape_equal(&out->shape, &last->shape))
        return ts_fail("y and dy must have one shape, got %s and %s", TS_SHOW(&out->shape), TS_SHOW(&last->shape));
    return ts_need_real(last);
}

static bool run(const Call *call, Tensor *out) {
    Job job = {.out = out->data,
               .x = call->in[0]->data,
               .dy = call->count == 2 ? call->in[1]->data : NULL,
               .dtype = out->dtype,
               .logarithm = call->op == &log_softmax_op || call->op == &log_softmax_grad_op};
    return ts_parallel(plan(&job, &out->shape, axis_of(call)), run_task, &job);
}

static Tensor *batch(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = ts_tmp(ts_batched_input(call, batched, i, ts_rank(y)));
    int axis = axis_of(call) + 1;
    return ts_apply(call->op, in, call->count, &axis);
}

static Tensor *apply(const Op *op, Tensor *const *in, int count, int64_t axis) {
    int checked;
    return in[0] && in[count - 1] && ts_axis(axis, ts_rank(in[0]), &checked) ? ts_apply(op, in, count, &checked) : NULL;
}

// A temporary: the sum along the axis of the call that made `result`.
static Tensor *sum_along(const Tensor *result, Tensor *x) {
    return ts_tmp(ts_sum(x, (Axes)1 << axis_of(ts_call(result)), true));
}

// The Jacobian is symmetric, so one rule serves both modes.
static Tensor *softmax_rule(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_softmax_grad(y, d, axis_of(ts_call(y)));
}

TS_OP(softmax_op) = {
    .name = "softmax",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .run = run,
    .keeps = KEEP_OUTPUT,
    .reverse = softmax_rule,
    .forward = softmax_rule,
    .batch = batch,
};

Tensor *ts_softmax(Tensor *x, int64_t axis) {
    return apply(&softmax_op, &x, 1, axis);
}

// The result is y * (dy - sum(y * dy)).
static Tensor *softmax_grad_reverse(Tensor *result, Tensor *d, int i) {
    Tensor *y = ts_input(result, 0), *dy = ts_input(result, 1);
    if (i == 1)
        return ts_softmax_grad(y, d, axis_of(ts_call(result)));
    Tensor *centred = ts_tmp(ts_sub(dy, sum_along(result, ts_tmp(ts_mul(y, dy)))));
    return ts_sub(ts_tmp(ts_mul(d, centred)), ts_tmp(ts_mul(dy, sum_along(result, ts_tmp(ts_mul(y, d))))));
}

TS_OP(softmax_grad_op) = {
    .name = "softmax_grad",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .run = run,
    .keeps = KEEP_INPUTS,
    .reverse = softmax_grad_reverse,
    .batch = batch,
};

Tensor *ts_softmax_grad(Tensor *y, Tensor *dy, int64_t axis) {
    return apply(&softmax_grad_op, (Tensor *const[]){y, dy}, 2, axis);
}

// d - sum(exp(y) * d), which is the tangent of y = log_softmax(x) where d is that of x.
static Tensor *subtract_expectation(const Tensor *result, Tensor *y, Tensor *d) {
    return ts_sub(d, sum_along(result, ts_tmp(ts_scale(ts_tmp(ts_exp(y)), d))));
}

static Tensor *log_softmax_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    return ts_log_softmax_grad(y, dy, axis_of(ts_call(y)));
}

static Tensor *log_softmax_forward(Tensor *y, Tensor *d, int i) {
    (void)i;
    return subtract_expectation(y, y, d);
}

TS_OP(log_softmax_op) = {
    .name = "log_softmax",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .run = run,
    .keeps = KEEP_OUTPUT,
    .reverse = log_softmax_reverse,
    .forward = log_softmax_forward,
    .batch = batch,
};

Tensor *ts_log_softmax(Tensor *x, int64_t axis) {
    return apply(&log_softmax_op, &x, 1, axis);
}

// The result is dy - exp(y) * sum(dy).
static Tensor *log_softmax_grad_reverse(Tensor *result, Tensor *d, int i) {
    Tensor *y = ts_input(result, 0), *dy = ts_input(result, 1);
    if (i == 1)
        return subtract_expectation(result, y, d);
    return ts_mul(ts_tmp(ts_mul(d, ts_tmp(ts_exp(y)))), ts_tmp(ts_neg(sum_along(result, dy))));
}

TS_OP(log_softmax_grad_op) = {
    .name = "log_softmax_grad",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = infer,
    .run = run,
    .keeps = KEEP_INPUTS,
    .reverse = log_softmax_grad_reverse,
    .batch = batch,
};

Tensor *ts_log_softmax_grad(Tensor *y, Tensor *dy, int64_t axis) {
    return apply(&log_softmax_grad_op, (Tensor *const[]){y, dy}, 2, axis);
}
