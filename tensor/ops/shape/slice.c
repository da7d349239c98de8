// Views of a part of one axis. They are the commonest selections, and so have an operation with fewer attributes.
#include <inttypes.h>

#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/view.h"

typedef struct {
    int64_t axis, start, length, step;
    int64_t dropped; // whether the part, then one position, lacks the axis
} Part;

static Tensor *part_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    Part part = *(const Part *)call->attrs;
    part.axis++;
    return TS_APPLY(call->op, &part, call->in[0]);
}

static Tensor *slice_reverse_onto(Tensor *y, Tensor *dy, Tensor *total) {
    const Part *part = ts_attrs(y);
    const Shape *whole = &ts_input(y, 0)->shape;
    int axis = (int)part->axis;
    Selection selection;
    ts_selection_init(&selection);
    selection.start[axis] = part->start;
    bool ok = ts_selection_keep(&selection, whole, 0, axis) &&
              (part->dropped || ts_selection_add(&selection, part->length, 1U << axis, part->step)) &&
              ts_selection_keep(&selection, whole, axis + 1, whole->rank);
    return ok ? ts_put_add(total, &selection, NULL, dy, true) : NULL;
}

static bool slice_infer(const Call *call, TensorType *out) {
    const Part *part = call->attrs;
    out->shape.dim[part->axis] = part->length;
    if (part->dropped)
        ts_shape_remove(&out->shape, (int)part->axis);
    return true;
}

static bool slice_view(const Call *call, Tensor *out, int64_t *offset) {
    const Part *part = call->attrs;
    const Tensor *x = call->in[0];
    for (int axis = 0, to = 0; axis < ts_rank(x); axis++)
        if (axis != part->axis || !part->dropped)
            out->strides[to++] = x->strides[axis] * (axis == part->axis ? part->step : 1);
    *offset = part->start * x->strides[part->axis];
    return true;
}

TS_OP(slice_op) = {.name = "slice",
                   .attrs_size = sizeof(Part),
                   .infer = slice_infer,
                   .view = slice_view,
                   .reverse = ts_reverse_onto_zeros,
                   .reverse_onto = slice_reverse_onto,
                   .linear = true,
                   .batch = part_batch};

Tensor *ts_slice(Tensor *x, int64_t axis, int64_t start, int64_t length, int64_t step) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    Part part = {at, length == 0 ? 0 : start, length, length > 1 ? step : 1, false};
    int64_t whole = ts_dim(x, at);
    int64_t span;
    bool exists = length == 0 ||
                  (length > 0 && start >= 0 && start < whole && part.step != 0 &&
                   !__builtin_mul_overflow(length - 1, part.step, &span) && span >= -start && span < whole - start);
    if (!exists)
        return ts_fail_null("%" PRId64 " positions from %" PRId64 " in steps of %" PRId64
                            " are out of range for axis %d of the shape %s",
                            length, start, step, at, TS_SHOW(&x->shape));
    return length == whole && part.step == 1 ? ts_retain(x) : TS_APPLY(&slice_op, &part, x);
}

Tensor *ts_select(Tensor *x, int64_t axis, int64_t position) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    int64_t whole = ts_dim(x, at);
    if (position < -whole || position >= whole)
        return ts_fail_null("index %" PRId64 " is out of range for axis %d of the shape %s", position, at,
                            TS_SHOW(&x->shape));
    return TS_APPLY(&slice_op, (&(Part){at, position < 0 ? position + whole : position, 1, 1, true}), x);
}
