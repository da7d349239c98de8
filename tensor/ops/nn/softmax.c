#include "tensor/ops/nn/softmax.h"

#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"

// What the four operations share. Their attribute is the axis, as an int.

static int axis_of(const Call *call) {
    return *(const int *)call->attrs;
}

static bool softmax_infer(const Call *call, TensorType *out) {
    const Tensor *last = call->in[call->count - 1];
    if (!ts_shape_equal(&out->shape, &last->shape))
        return ts_fail("y and dy must have one shape, got %s and %s", TS_SHOW(&out->shape), TS_SHOW(&last->shape));
    return ts_need_real(last);
}

static Tensor *softmax_batch(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *in[2];
    for (int i = 0; i < call->count; i++)
        in[i] = tmp_batched_input(call, batched, i, ts_rank(y));
    int axis = axis_of(call) + 1;
    return ts_apply(call->op, in, call->count, &axis);
}

static Tensor *apply_along_axis(const Op *op, Tensor *const *in, int count, int64_t axis) {
    int checked;
    if (!in[0] || !in[count - 1] || !ts_axis(axis, ts_rank(in[0]), &checked))
        return NULL;
    return ts_apply(op, in, count, &checked);
}

// The sum along the axis of the call that made `result`.
static Tensor *tmp_sum_along(const Tensor *result, Tensor *x) {
    return ts_tmp(ts_sum(x, ts_only_axis(axis_of(ts_call(result))), true));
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
    .infer = softmax_infer,
    .primitive = PRIM_SOFTMAX,
    .keeps = KEEP_OUTPUT,
    .reverse = softmax_rule,
    .forward = softmax_rule,
    .batch = softmax_batch,
};

Tensor *ts_softmax(Tensor *x, int64_t axis) {
    return apply_along_axis(&softmax_op, &x, 1, axis);
}

// The result is y * (dy - sum(y * dy)).
static Tensor *softmax_grad_reverse(Tensor *result, Tensor *d, int i) {
    Tensor *y = ts_input(result, 0);
    Tensor *dy = ts_input(result, 1);
    if (i == 1)
        return ts_softmax_grad(y, d, axis_of(ts_call(result)));
    Tensor *mean_dy = tmp_sum_along(result, tmp_mul(y, dy));
    Tensor *centred = tmp_sub(dy, mean_dy);
    Tensor *mean_d = tmp_sum_along(result, tmp_mul(y, d));
    return ts_sub(tmp_mul(d, centred), tmp_mul(dy, mean_d));
}

TS_OP(softmax_grad_op) = {
    .name = "softmax_grad",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = softmax_infer,
    .primitive = PRIM_SOFTMAX_GRAD,
    .keeps = KEEP_INPUTS,
    .reverse = softmax_grad_reverse,
    .batch = softmax_batch,
};

Tensor *ts_softmax_grad(Tensor *y, Tensor *dy, int64_t axis) {
    return apply_along_axis(&softmax_grad_op, (Tensor *const[]){y, dy}, 2, axis);
}

// d - sum(exp(y) * d), which is the tangent of y = log_softmax(x) where d is that of x.
static Tensor *subtract_expectation(const Tensor *result, Tensor *y, Tensor *d) {
    Tensor *expectation = tmp_sum_along(result, tmp_scale(tmp_exp(y), d));
    return ts_sub(d, expectation);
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
    .infer = softmax_infer,
    .primitive = PRIM_LOG_SOFTMAX,
    .keeps = KEEP_OUTPUT,
    .reverse = log_softmax_reverse,
    .forward = log_softmax_forward,
    .batch = softmax_batch,
};

Tensor *ts_log_softmax(Tensor *x, int64_t axis) {
    return apply_along_axis(&log_softmax_op, &x, 1, axis);
}

// The result is dy - exp(y) * sum(dy).
static Tensor *log_softmax_grad_reverse(Tensor *result, Tensor *d, int i) {
    Tensor *y = ts_input(result, 0);
    Tensor *dy = ts_input(result, 1);
    if (i == 1)
        return subtract_expectation(result, y, d);
    Tensor *minus_total = tmp_neg(tmp_sum_along(result, dy));
    return ts_mul(tmp_mul(d, tmp_exp(y)), minus_total);
}

TS_OP(log_softmax_grad_op) = {
    .name = "log_softmax_grad",
    .attrs_size = sizeof(int),
    .promotion = PROMOTE_KERNEL,
    .infer = softmax_infer,
    .primitive = PRIM_LOG_SOFTMAX_GRAD,
    .keeps = KEEP_INPUTS,
    .reverse = log_softmax_grad_reverse,
    .batch = softmax_batch,
};

Tensor *ts_log_softmax_grad(Tensor *y, Tensor *dy, int64_t axis) {
    return apply_along_axis(&log_softmax_grad_op, (Tensor *const[]){y, dy}, 2, axis);
}
