#include "tensor/ops/nn/loss.h"

#include "tensor/ops/nn/softmax.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/squares.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static Tensor *reduce_losses(Tensor *losses, Axes axes, LossReduction reduction) {
    switch (reduction) {
    case TS_LOSS_MEAN: return ts_mean(losses, axes, false);
    case TS_LOSS_SUM: return ts_sum(losses, axes, false);
    default: return ts_retain(losses);
    }
}

// Cross-entropy with class ids, and its gradient. Each is one kernel, which never builds the one-hot labels.

// weights * (softmax(logits) - one_hot(ids)), with one weight or one for each row.
static Tensor *cross_entropy_grad(Tensor *logits, Tensor *ids, Tensor *weights);

static bool cross_entropy_grad_infer(const Call *call, TensorType *out) {
    (void)out;
    return ts_need_real(call->in[0]);
}

static Tensor *cross_entropy_grad_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *logits = ts_input(y, 0);
    if (i == 2) {
        Tensor *error = ts_tmp(cross_entropy_grad(logits, ts_input(y, 1), tmp_float(1)));
        return ts_sum(tmp_mul(dy, error), ts_last_axis(y), false);
    }
    Tensor *p = ts_tmp(ts_softmax(logits, -1));
    Tensor *unweighted = ts_tmp(ts_softmax_grad(p, dy, -1));
    return ts_scale(tmp_expand_dims(ts_input(y, 2), -1), unweighted);
}

static Tensor *cross_entropy_grad_batch(const Call *call, const bool *batched, const Tensor *y) {
    Tensor *ids = tmp_batched_input(call, batched, 1, 0);
    if (!ids)
        return NULL;
    Tensor *weights = tmp_batched_input(call, batched, 2, ts_rank(y) - 1);
    weights = ts_tmp(ts_broadcast_to(weights, &ids->shape));
    Tensor *logits = tmp_batched_input(call, batched, 0, 0);
    return cross_entropy_grad(logits, ids, weights);
}

TS_OP(cross_entropy_grad_op) = {
    .name = "cross_entropy_grad",
    .promotion = PROMOTE_KERNEL,
    .unpromoted = 1U << 1,
    .infer = cross_entropy_grad_infer,
    .check = CHECK_LABELS,
    .primitive = PRIM_CROSS_ENTROPY_GRAD,
    .keeps = KEEP_INPUTS,
    .reverse = cross_entropy_grad_reverse,
    .batch = cross_entropy_grad_batch,
};

static Tensor *cross_entropy_grad(Tensor *logits, Tensor *ids, Tensor *weights) {
    return TS_APPLY(&cross_entropy_grad_op, NULL, logits, ids, weights);
}

static LossReduction reduction_of(const Call *call) {
    return *(const LossReduction *)call->attrs;
}

static bool cross_entropy_infer(const Call *call, TensorType *out) {
    if (reduction_of(call) == TS_LOSS_EACH)
        out->shape.rank--;
    else
        out->shape.rank = 0;
    return ts_need_real(call->in[0]);
}

static Tensor *cross_entropy_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Tensor *ids = ts_input(y, 1);
    if (reduction_of(ts_call(y)) == TS_LOSS_MEAN)
        dy = ts_tmp(ts_div_number(dy, (double)ids->size));
    return cross_entropy_grad(ts_input(y, 0), ids, dy);
}

static Tensor *cross_entropy_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    Tensor *logits = tmp_batched_input(call, batched, 0, 0);
    Tensor *ids = tmp_batched_input(call, batched, 1, 0);
    Tensor *losses = ts_tmp(TS_APPLY(call->op, &(LossReduction){TS_LOSS_EACH}, logits, ids));
    int example_rank = ts_rank(call->in[1]) - batched[1];
    Axes all_but_batch = ts_all_axes(example_rank) << 1;
    return reduce_losses(losses, all_but_batch, reduction_of(call));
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
static bool to_working_type(Tensor **a, Tensor **b, ElementType *type) {
    if (!*a || !*b || !ts_need_real(*a) || !ts_need_real(*b))
        return false;
    if (!ts_common_type((Tensor *const[]){*a, *b}, 2, type))
        return false;
    *type = ts_inexact_type(*type);
    ElementType working = ts_working_type(*type);
    *a = tmp_convert(*a, working);
    *b = tmp_convert(*b, working);
    return *a && *b;
}

static Tensor *reduce_and_convert(Tensor *losses, LossReduction reduction, ElementType type) {
    return ts_convert(ts_tmp(reduce_losses(losses, TS_EVERY_AXIS, reduction)), type);
}

static bool check_same_shape(const Tensor *logits, const Tensor *labels) {
    if (!ts_shape_equal(&logits->shape, &labels->shape))
        return ts_fail("the logits and the labels must have one shape, got %s and %s", TS_SHOW(&logits->shape),
                       TS_SHOW(&labels->shape));
    return true;
}

static bool check_has_classes(const Tensor *logits) {
    if (ts_rank(logits) == 0)
        return ts_fail("the logits need an axis of classes, got shape []");
    return true;
}

// -sum(labels * log_p) for each row. It is a difference so that a perfect row has the loss 0, and not -0.
static Tensor *tmp_row_cross_entropy(Tensor *labels, Tensor *log_p) {
    Tensor *sum = ts_tmp(ts_sum(tmp_scale(labels, log_p), ts_last_axis(labels), false));
    return tmp_sub(tmp_float(0), sum);
}

static bool check_ids(const Tensor *logits, const Tensor *labels) {
    Shape rows = logits->shape;
    rows.rank--;
    if (!ts_shape_equal(&rows, &labels->shape))
        return ts_fail(
            "for logits of shape %s, the labels must be ids of shape %s or probabilities of shape %s, got %s",
            TS_SHOW(&logits->shape), TS_SHOW(&rows), TS_SHOW(&logits->shape), TS_SHOW(&labels->shape));
    if (!ts_is_exact(labels->dtype))
        return ts_fail("class ids must be integers, got %s: use cast(labels, i64)", ts_dtype_name(labels->dtype));
    return true;
}

static Tensor *cross_entropy_with_ids(Tensor *logits, Tensor *ids, LossReduction reduction) {
    if (!check_ids(logits, ids))
        return NULL;
    return TS_APPLY(&cross_entropy_op, &reduction, logits, tmp_as_i64(ids));
}

static Tensor *cross_entropy_with_probabilities(Tensor *logits, Tensor *labels, LossReduction reduction) {
    ElementType type;
    if (!to_working_type(&logits, &labels, &type))
        return NULL;
    Tensor *log_p = ts_tmp(ts_log_softmax(logits, -1));
    return reduce_and_convert(tmp_row_cross_entropy(labels, log_p), reduction, type);
}

Tensor *ts_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction) {
    if (!logits || !labels || !check_has_classes(logits))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_shape_equal(&logits->shape, &labels->shape))
        return ts_tmp_end(mark, cross_entropy_with_probabilities(logits, labels, reduction));
    return ts_tmp_end(mark, cross_entropy_with_ids(logits, labels, reduction));
}

// Sets both results, or on failure neither.
static bool losses_and_backprop(Tensor *logits, Tensor *labels, Tensor **losses, Tensor **backprop) {
    ElementType type;
    if (!to_working_type(&logits, &labels, &type) || !check_has_classes(logits) || !check_same_shape(logits, labels))
        return false;
    Tensor *log_p = ts_tmp(ts_log_softmax(logits, -1));
    Tensor *each = tmp_convert(tmp_row_cross_entropy(labels, log_p), type);
    if (!each)
        return false;
    *backprop = ts_convert(tmp_sub(tmp_exp(log_p), labels), type);
    if (!*backprop)
        return false;
    *losses = ts_retain(each);
    return true;
}

bool ts_softmax_cross_entropy(Tensor *logits, Tensor *labels, Tensor **losses, Tensor **backprop) {
    *losses = NULL;
    *backprop = NULL;
    TmpMark mark = ts_tmp_mark();
    bool ok = losses_and_backprop(logits, labels, losses, backprop);
    ts_tmp_end(mark, NULL);
    return ok;
}

Tensor *ts_binary_cross_entropy(Tensor *logits, Tensor *labels, LossReduction reduction) {
    TmpMark mark = ts_tmp_mark();
    ElementType type;
    if (!to_working_type(&logits, &labels, &type))
        return ts_tmp_end(mark, NULL);
    if (ts_rank(labels) > 0 && !check_same_shape(logits, labels))
        return ts_tmp_end(mark, NULL);
    // With a term for each outcome, nothing cancels, and an infinite logit on the right side costs nothing.
    Tensor *loss_if_true = ts_tmp(ts_softplus(tmp_neg(logits)));
    Tensor *true_term = tmp_scale(labels, loss_if_true);
    Tensor *loss_if_false = ts_tmp(ts_softplus(logits));
    Tensor *false_term = tmp_scale(tmp_sub(tmp_float(1), labels), loss_if_false);
    return ts_tmp_end(mark, reduce_and_convert(tmp_add(true_term, false_term), reduction, type));
}

// Broadcasting both ways, as of [n, 1] with [n], would compare every prediction with every target.
static bool check_comparable(const Tensor *a, const Tensor *b) {
    Shape both;
    int64_t size;
    bool broadcasts = ts_shape_broadcast(&a->shape, &b->shape, &both) && ts_shape_size(&both, &size);
    if (broadcasts && (size == a->size || size == b->size))
        return true;
    return ts_fail("the shapes %s and %s differ, and neither broadcasts to the other", TS_SHOW(&a->shape),
                   TS_SHOW(&b->shape));
}

Tensor *ts_mse(Tensor *a, Tensor *b, LossReduction reduction) {
    TmpMark mark = ts_tmp_mark();
    ElementType type;
    if (!to_working_type(&a, &b, &type) || !check_comparable(a, b))
        return ts_tmp_end(mark, NULL);
    Tensor *errors = tmp_sub(a, b);
    if (!errors || reduction == TS_LOSS_EACH)
        return ts_tmp_end(mark, ts_convert(tmp_square(errors), type));
    SquareSum sum = {.divisor = reduction == TS_LOSS_MEAN ? (double)errors->size : 1};
    return ts_tmp_end(mark, ts_convert(ts_tmp(ts_sum_of_squares(errors, TS_EVERY_AXIS, false, sum)), type));
}
