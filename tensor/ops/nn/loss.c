#include "tensor/ops/nn/loss.h"

#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/nn/softmax.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/view.h"

static Tensor *reduce(Tensor *losses, Axes axes, LossReduction reduction) {
    if (reduction == TS_LOSS_EACH)
        return ts_retain(losses);
    return (reduction == TS_LOSS_MEAN ? ts_mean : ts_sum)(losses, axes, false);
}

// Cross-entropy with class ids, and its gradient. Each is one kernel, which never builds the one-hot labels.

// weights * (softmax(logits) - one_hot(ids)), with one weight or one for each row.
static Tensor *weighted_error(Tensor *logits, Tensor *ids, Tensor *weights);

static bool error_infer(const Call *call, TensorType *out) {
    (void)out;
    return ts_need_real(call->in[0]);
}

static Tensor *error_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *logits = ts_input(y, 0);
    if (i == 2) {
        Tensor *error = ts_tmp(weighted_error(logits, ts_input(y, 1), ts_tmp(ts_float(1))));
        return ts_sum(ts_tmp(ts_mul(dy, error)), (Axes)1 << (ts_rank(y) - 1), false);
    }
    Tensor *through = ts_tmp(ts_softmax_grad(ts_tmp(ts_softmax(logits, -1)), dy, -1));
    return ts_scale(ts_tmp(ts_expand_dims(ts_input(y, 2), -1)), through);
}

static Tensor *error_batch(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *ids = ts_tmp(ts_batched_input(call, batched, 1, 0));
    if (!ids)
        return NULL;
    Tensor *weights = ts_tmp(ts_batched_input(call, batched, 2, ts_rank(y) - 1));
    return weighted_error(ts_tmp(ts_batched_input(call, batched, 0, 0)), ids,
                          ts_tmp(ts_broadcast_to(weights, &ids->shape)));
}

TS_OP(error_op) = {
    .name = "cross_entropy_grad",
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << 1,
    .infer = error_infer,
    .check = CHECK_LABELS,
    .primitive = PRIM_CROSS_ENTROPY_GRAD,
    .keeps = KEEP_INPUTS,
    .reverse = error_reverse,
    .batch = error_batch,
};

static Tensor *weighted_error(Tensor *logits, Tensor *ids, Tensor *weights) {
    return TS_APPLY(&error_op, NULL, logits, ids, weights);
}

static LossReduction reduction_of(const Call *call) {
    return *(const LossReduction *)call->attrs;
}

static bool cross_entropy_infer(const Call *call, TensorType *out) {
    out->shape.rank = reduction_of(call) == TS_LOSS_EACH ? out->shape.rank - 1 : 0;
    return ts_need_real(call->in[0]);
}

static Tensor *cross_entropy_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Tensor *ids = ts_input(y, 1);
    if (reduction_of(ts_call(y)) == TS_LOSS_MEAN)
        dy = ts_tmp(ts_div_number(dy, (double)ids->size));
    return weighted_error(ts_input(y, 0), ids, dy);
}

static Tensor *cross_entropy_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    Tensor *logits = ts_tmp(ts_batched_input(call, batched, 0, 0)),
           *ids = ts_tmp(ts_batched_input(call, batched, 1, 0));
    Tensor *losses = ts_tmp(TS_APPLY(call->op, &(LossReduction){TS_LOSS_EACH}, logits, ids));
    return reduce(losses, ts_all_axes(ts_rank(call->in[1]) - batched[1]) << 1, reduction_of(call));
}

TS_OP(cross_entropy_op) = {
    .name = "cross_entropy",
    .attrs_size = sizeof(LossReduction),
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << 1,
    .infer = cross_entropy_infer,
    .check = CHECK_LABELS,
    .primitive = PRIM_CROSS_ENTROPY,
    .lazy = true,
    .keeps = KEEP_INPUTS,
    .reverse = cross_entropy_reverse,
    .batch = cross_entropy_batch,
};

// The other losses are formulas, whose element-wise steps fuse.

// Replaces two operands by temporaries of the float type to compute in, which is at least f32. `type` is the result's.
static bool prepare(Tensor **a, Tensor **b, ElementType *type) {
    if (!*a || !*b || !ts_need_real(*a) || !ts_need_real(*b) || !ts_common_type((Tensor *const[]){*a, *b}, 2, type))
        return false;
    *type = ts_inexact_type(*type);
    ElementType working = ts_is_half(type->dtype) ? ts_strong(TS_F32) : *type;
    *a = ts_tmp(ts_convert(*a, working));
    *b = ts_tmp(ts_convert(*b, working));
    return *a && *b;
}

static Tensor *finish(Tensor *losses, LossReduction reduction, ElementType type) {
    return ts_convert(ts_tmp(reduce(losses, TS_EVERY_AXIS, reduction)), type);
}

static bool same_shape(const Tensor *logits, const Tensor *labels) {
    return ts_shape_equal(&logits->shape, &labels->shape) ||
           ts_fail("the logits and the labels must have one shape, got %s and %s", TS_SHOW(&logits->shape),
                   TS_SHOW(&labels->shape));
}

static bool has_classes(const Tensor *logits) {
    return ts_rank(logits) > 0 || ts_fail("the logits need an axis of classes, got shape []");
}

// A temporary: -sum(labels * log_p) for each row. It is a difference so that a perfect row has the loss 0, and not -0.
static Tensor *expected_surprise(Tensor *labels, Tensor *log_p) {
    Tensor *sum = ts_tmp(ts_sum(ts_tmp(ts_scale(labels, log_p)), (Axes)1 << (ts_rank(labels) - 1), false));
    return ts_tmp(ts_sub(ts_tmp(ts_float(0)), sum));
}

static bool are_ids(const Tensor *logits, const Tensor *labels) {
    Shape rows = logits->shape;
    rows.rank--;
    if (!ts_shape_equal(&rows, &labels->shape))
        return ts_fail(
            "for logits of shape %s, the labels must be ids of shape %s or probabilities of shape %s, got %s",
            TS_SHOW(&logits->shape), TS_SHOW(&rows), TS_SHOW(&logits->shape), TS_SHOW(&labels->shape));
    return ts_is_integer(labels->dtype) || labels->dtype == TS_BOOL ||
           ts_fail("class ids must be integers, got %s: use cast(labels, i64)", ts_dtype_name(labels->dtype));
}

Tensor *ts_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction) {
    if (!logits || !labels || !has_classes(logits))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    Tensor *loss = NULL;
    ElementType type;
    if (!ts_shape_equal(&logits->shape, &labels->shape)) {
        if (are_ids(logits, labels))
            loss = TS_APPLY(&cross_entropy_op, &reduction, logits,
                            labels->dtype == TS_I64 ? labels : ts_tmp(ts_cast(labels, TS_I64)));
    } else if (prepare(&logits, &labels, &type)) {
        loss = finish(expected_surprise(labels, ts_tmp(ts_log_softmax(logits, -1))), reduction, type);
    }
    return ts_tmp_end(mark, loss);
}

bool ts_softmax_cross_entropy(Tensor *logits, Tensor *labels, Tensor **losses, Tensor **backprop) {
    TmpMark mark = ts_tmp_mark();
    ElementType type;
    *losses = *backprop = NULL;
    if (prepare(&logits, &labels, &type) && has_classes(logits) && same_shape(logits, labels)) {
        Tensor *log_p = ts_tmp(ts_log_softmax(logits, -1));
        Tensor *each = ts_tmp(ts_convert(expected_surprise(labels, log_p), type));
        if (each && (*backprop = ts_convert(ts_tmp(ts_sub(ts_tmp(ts_exp(log_p)), labels)), type)))
            *losses = ts_retain(each);
    }
    ts_tmp_end(mark, NULL);
    return *losses != NULL;
}

Tensor *ts_binary_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction) {
    TmpMark mark = ts_tmp_mark();
    ElementType type;
    if (!prepare(&logits, &labels, &type) || (ts_rank(labels) > 0 && !same_shape(logits, labels)))
        return ts_tmp_end(mark, NULL);
    // With a term for each outcome, nothing cancels, and an infinite logit on the right side costs nothing.
    Tensor *yes = ts_tmp(ts_scale(labels, ts_tmp(ts_softplus(ts_tmp(ts_neg(logits))))));
    Tensor *no = ts_tmp(ts_scale(ts_tmp(ts_sub(ts_tmp(ts_float(1)), labels)), ts_tmp(ts_softplus(logits))));
    return ts_tmp_end(mark, finish(ts_tmp(ts_add(yes, no)), reduction, type));
}

// Broadcasting both ways, as of [n, 1] with [n], would compare every prediction with every target.
static bool comparable(const Tensor *a, const Tensor *b) {
    Shape both;
    int64_t size;
    return (ts_shape_broadcast(&a->shape, &b->shape, &both) && ts_shape_size(&both, &size) &&
            (size == a->size || size == b->size)) ||
           ts_fail("the shapes %s and %s differ, and neither broadcasts to the other", TS_SHOW(&a->shape),
                   TS_SHOW(&b->shape));
}

Tensor *ts_mse(Tensor *a, Tensor *b, LossReduction reduction) {
    TmpMark mark = ts_tmp_mark();
    ElementType type;
    if (!prepare(&a, &b, &type) || !comparable(a, b))
        return ts_tmp_end(mark, NULL);
    return ts_tmp_end(mark, finish(ts_tmp(ts_square(ts_tmp(ts_sub(a, b)))), reduction, type));
}
