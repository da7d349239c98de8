#include "tensor/ops/nn/softmax.h"

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

// What the four operations share. Their attribute is the axis, as an int.

static int axis_of(const Call *call) {
    return *(const int *)call->attrs;
}

static bool infer(const Call *call, TensorType *out) {
    const Tensor *last = call->in[call->count - 1];
    if (!ts_shape_equal(&out->shape, &last->shape))
        return ts_fail("y and dy must have one shape, got %s and %s", TS_SHOW(&out->shape), TS_SHOW(&last->shape));
    return ts_need_real(last);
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
    .primitive = PRIM_SOFTMAX,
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
    .primitive = PRIM_SOFTMAX_GRAD,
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
    .primitive = PRIM_LOG_SOFTMAX,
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
    .primitive = PRIM_LOG_SOFTMAX_GRAD,
    .keeps = KEEP_INPUTS,
    .reverse = log_softmax_grad_reverse,
    .batch = batch,
};

Tensor *ts_log_softmax_grad(Tensor *y, Tensor *dy, int64_t axis) {
    return apply(&log_softmax_grad_op, (Tensor *const[]){y, dy}, 2, axis);
}
