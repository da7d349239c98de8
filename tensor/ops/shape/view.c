// Views that rearrange all of a tensor.
#include "tensor/ops/shape/view.h"

#include "tensor/graph/node.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/formula.h"

// A shape as an attribute, with no unset bytes.
typedef struct {
    int64_t rank, dim[TS_MAX_RANK];
} ShapeAttrs;

static Tensor *apply_with_shape(const Op *op, Tensor *x, const Shape *shape) {
    ShapeAttrs attrs = {.rank = shape->rank};
    for (int i = 0; i < shape->rank; i++)
        attrs.dim[i] = shape->dim[i];
    return TS_APPLY(op, &attrs, x);
}

static bool shape_from_attrs(const Call *call, TensorType *out) {
    const ShapeAttrs *attrs = call->attrs;
    out->shape.rank = (int)attrs->rank;
    for (int i = 0; i < out->shape.rank; i++)
        out->shape.dim[i] = attrs->dim[i];
    return true;
}

static bool batched_shape(const Call *call, const Tensor *y, Shape *shape) {
    *shape = y->shape;
    return ts_shape_insert(shape, 0, ts_dim(call->in[0], 0));
}

// Works from the innermost axis outwards. Each new axis takes its elements from a run of the input that has one stride.
static bool reshape_view(const Call *call, Tensor *out, int64_t *offset) {
    const Tensor *x = call->in[0];
    *offset = 0;
    if (x->contiguous)
        return true;
    int64_t strides[TS_MAX_RANK];
    int64_t left = 1;   // how many steps of the current run no new axis has taken yet
    int64_t stride = 0; // of one such step
    int from = ts_rank(x);
    for (int axis = ts_rank(out) - 1; axis >= 0; axis--) {
        int64_t length = ts_dim(out, axis);
        while (left % length != 0) {
            assert(from > 0);
            from--;
            if (left == 1)
                stride = x->strides[from];
            else if (ts_dim(x, from) != 1 && x->strides[from] != stride * left)
                return false;
            left *= ts_dim(x, from);
        }
        strides[axis] = stride;
        stride *= length;
        left /= length;
    }
    for (int axis = 0; axis < ts_rank(out); axis++)
        out->strides[axis] = strides[axis];
    return true;
}

static Tensor *reshape_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_reshape(dy, &ts_input(y, i)->shape);
}

static Tensor *reshape_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched;
    Shape shape;
    if (!batched_shape(call, y, &shape))
        return NULL;
    return ts_reshape(call->in[0], &shape);
}

TS_OP(reshape_op) = {.name = "reshape",
                     .attrs_size = sizeof(ShapeAttrs),
                     .infer = shape_from_attrs,
                     .view = reshape_view,
                     .reverse = reshape_reverse,
                     .linear = true,
                     .batch = reshape_batch};

Tensor *ts_reshape(Tensor *x, const Shape *shape) {
    if (!x || ts_shape_equal(&x->shape, shape))
        return ts_retain(x);
    Shape target;
    ts_shape_copy(&target, shape);
    int unknown = -1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] != -1)
            continue;
        if (unknown >= 0)
            return ts_fail_null("only one length can be -1, but the shape is %s", TS_SHOW(shape));
        unknown = axis;
        target.dim[axis] = 1;
    }
    int64_t size;
    if (!ts_shape_size(&target, &size))
        return NULL;
    bool fits = size == x->size;
    if (unknown >= 0)
        fits = size > 0 && x->size % size == 0;
    if (!fits)
        return ts_fail_null("cannot reshape %s, which has %lld element%s, to %s", TS_SHOW(&x->shape),
                            (long long)x->size, x->size == 1 ? "" : "s", TS_SHOW(shape));
    if (unknown >= 0)
        target.dim[unknown] = x->size / size;
    return apply_with_shape(&reshape_op, x, &target);
}

Tensor *ts_expand_dims(Tensor *x, int64_t axis) {
    if (!x)
        return NULL;
    Shape shape = x->shape;
    int at;
    if (!ts_axis(axis, ts_rank(x) + 1, &at) || !ts_shape_insert(&shape, at, 1))
        return NULL;
    return ts_reshape(x, &shape);
}

static bool broadcast_infer(const Call *call, TensorType *out) {
    const Shape *from = &call->in[0]->shape;
    shape_from_attrs(call, out);
    if (!ts_shape_broadcasts_to(from, &out->shape))
        return ts_fail("cannot broadcast %s to %s", TS_SHOW(from), TS_SHOW(&out->shape));
    return true;
}

static bool broadcast_view(const Call *call, Tensor *out, int64_t *offset) {
    const Tensor *x = call->in[0];
    int extra = ts_rank(out) - ts_rank(x);
    for (int axis = 0; axis < ts_rank(out); axis++) {
        bool repeats = axis < extra || ts_dim(x, axis - extra) == 1;
        out->strides[axis] = repeats ? 0 : x->strides[axis - extra];
    }
    *offset = 0;
    return true;
}

static Tensor *broadcast_reverse(Tensor *y, Tensor *dy, int i) {
    return ts_sum_to(dy, &ts_input(y, i)->shape);
}

static Tensor *broadcast_batch(const Call *call, const bool *batched, const Tensor *y) {
    Shape shape;
    if (!batched_shape(call, y, &shape))
        return NULL;
    return ts_broadcast_to(tmp_batched_input(call, batched, 0, ts_rank(y)), &shape);
}

TS_OP(broadcast_op) = {.name = "broadcast_to",
                       .attrs_size = sizeof(ShapeAttrs),
                       .infer = broadcast_infer,
                       .view = broadcast_view,
                       .reverse = broadcast_reverse,
                       .linear = true,
                       .batch = broadcast_batch};

Tensor *ts_broadcast_to(Tensor *x, const Shape *shape) {
    if (!x || ts_shape_equal(&x->shape, shape))
        return ts_retain(x);
    return apply_with_shape(&broadcast_op, x, shape);
}

static bool permute_infer(const Call *call, TensorType *out) {
    const ShapeAttrs *order = call->attrs;
    for (int axis = 0; axis < out->shape.rank; axis++)
        out->shape.dim[axis] = call->in[0]->shape.dim[order->dim[axis]];
    return true;
}

static bool permute_view(const Call *call, Tensor *out, int64_t *offset) {
    const ShapeAttrs *order = call->attrs;
    for (int axis = 0; axis < ts_rank(out); axis++)
        out->strides[axis] = call->in[0]->strides[order->dim[axis]];
    *offset = 0;
    return true;
}

static Tensor *permute_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    const ShapeAttrs *order = ts_attrs(y);
    Shape inverse = {.rank = ts_rank(y)};
    for (int axis = 0; axis < inverse.rank; axis++)
        inverse.dim[order->dim[axis]] = axis;
    return ts_permute(dy, &inverse);
}

static Tensor *permute_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched;
    const ShapeAttrs *order = call->attrs;
    Shape shifted = {.rank = ts_rank(y) + 1};
    for (int axis = 0; axis < ts_rank(y); axis++)
        shifted.dim[axis + 1] = order->dim[axis] + 1;
    return ts_permute(call->in[0], &shifted);
}

TS_OP(permute_op) = {.name = "transpose",
                     .attrs_size = sizeof(ShapeAttrs),
                     .infer = permute_infer,
                     .view = permute_view,
                     .reverse = permute_reverse,
                     .linear = true,
                     .batch = permute_batch};

Tensor *ts_permute(Tensor *x, const Shape *order) {
    if (!x)
        return NULL;
    ShapeAttrs attrs = {.rank = order->rank};
    Axes seen = 0;
    bool moves = false;
    for (int i = 0; i < order->rank; i++) {
        int axis;
        if (!ts_axis(order->dim[i], ts_rank(x), &axis))
            return NULL;
        attrs.dim[i] = axis;
        seen |= ts_only_axis(axis);
        moves |= axis != i;
    }
    if (order->rank != ts_rank(x) || seen != ts_all_axes(ts_rank(x)))
        return ts_fail_null("%s does not list each axis of the shape %s once", TS_SHOW(order), TS_SHOW(&x->shape));
    if (!moves)
        return ts_retain(x);
    return TS_APPLY(&permute_op, &attrs, x);
}

Tensor *ts_move_axis(Tensor *x, int64_t from, int64_t to) {
    int source, destination;
    if (!x || !ts_axis(from, ts_rank(x), &source) || !ts_axis(to, ts_rank(x), &destination))
        return NULL;
    Shape order;
    order.rank = 0;
    for (int axis = 0; axis < ts_rank(x); axis++)
        if (axis != source)
            order.dim[order.rank++] = axis;
    ts_shape_insert(&order, destination, source);
    return ts_permute(x, &order);
}

Tensor *ts_mat_transpose(Tensor *x) {
    if (x && ts_rank(x) < 2)
        return ts_fail_null("expected at least 2 axes, but the shape is %s", TS_SHOW(&x->shape));
    return ts_move_axis(x, -1, -2);
}

static Tensor *stop_gradient_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return ts_stop_gradient(call->in[0]);
}

TS_OP(stop_gradient_op) = {.name = "stop_gradient", .identity = true, .batch = stop_gradient_batch};

Tensor *ts_stop_gradient(Tensor *x) {
    bool has_history = x && x->origin && (x->symbolic || ts_node(x)->scope);
    if (!has_history)
        return ts_retain(x);
    return TS_APPLY(&stop_gradient_op, NULL, x);
}

Tensor *ts_full(ElementType type, const Shape *shape, double value) {
    Tensor *one = ts_scalar(type, value);
    Tensor *full = ts_broadcast_to(one, shape);
    ts_release(one);
    return full;
}

Tensor *ts_zeros_like(const Tensor *x) {
    if (!x)
        return NULL;
    return ts_full(ts_type(x), &x->shape, 0);
}

int64_t ts_batch_length(const Call *call, const bool *batched) {
    int i = 0;
    while (!batched[i]) {
        i++;
        assert(i < call->count);
    }
    return ts_dim(call->in[i], 0);
}

Tensor *ts_batched_input(const Call *call, const bool *batched, int i, int rank) {
    Tensor *x = call->in[i];
    Shape shape = x->shape;
    if (!batched[i] && !ts_shape_insert(&shape, 0, 1))
        return NULL;
    while (shape.rank <= rank)
        if (!ts_shape_insert(&shape, 1, 1))
            return NULL;
    Tensor *padded = ts_reshape(x, &shape);
    shape.dim[0] = ts_batch_length(call, batched);
    Tensor *result = ts_broadcast_to(padded, &shape);
    ts_release(padded);
    return result;
}
