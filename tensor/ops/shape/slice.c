// Views of a part of one axis. They are the commonest selections, and so have an operation with fewer attributes.

#include <inttypes.h>

#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/view.h"

typedef struct {
    int64_t axis, start, length, step;
    int64_t dropped; // whether the part, then one position, lacks the axis
} SliceAttrs;

static Tensor *slice_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    SliceAttrs part = *(const SliceAttrs *)call->attrs;
    part.axis++;
    return TS_APPLY(call->op, &part, call->in[0]);
}

static Tensor *slice_reverse_onto(Tensor *y, Tensor *dy, Tensor *total) {
    const SliceAttrs *part = ts_attrs(y);
    const Shape *whole = &ts_input(y, 0)->shape;
    int axis = (int)part->axis;
    Selection selection;
    ts_selection_init(&selection);
    selection.start[axis] = part->start;
    // The part has no more axes than the whole, so none of this can fail.
    ts_selection_keep(&selection, whole, 0, axis);
    if (!part->dropped)
        ts_selection_add(&selection, part->length, ts_only_axis(axis), part->step);
    ts_selection_keep(&selection, whole, axis + 1, whole->rank);
    return ts_put_add(total, &selection, NULL, dy, true);
}

static bool slice_infer(const Call *call, TensorType *out) {
    const SliceAttrs *part = call->attrs;
    out->shape.dim[part->axis] = part->length;
    if (part->dropped)
        ts_shape_remove(&out->shape, (int)part->axis);
    return true;
}

static bool slice_view(const Call *call, Tensor *out, int64_t *offset) {
    const SliceAttrs *part = call->attrs;
    const Tensor *x = call->in[0];
    int64_t *stride = out->strides;
    for (int axis = 0; axis < ts_rank(x); axis++) {
        if (axis != part->axis)
            *stride++ = x->strides[axis];
        else if (!part->dropped)
            *stride++ = x->strides[axis] * part->step;
    }
    *offset = part->start * x->strides[part->axis];
    return true;
}

TS_OP(slice_op) = {.name = "slice",
                   .attrs_size = sizeof(SliceAttrs),
                   .infer = slice_infer,
                   .view = slice_view,
                   .reverse = ts_reverse_onto_zeros,
                   .reverse_onto = slice_reverse_onto,
                   .linear = true,
                   .batch = slice_batch};

static bool lies_within(const SliceAttrs *part, int64_t whole) {
    if (part->length == 0)
        return true;
    if (part->length < 0 || part->step == 0 || part->start < 0 || part->start >= whole)
        return false;
    int64_t span; // from the first position to the last
    if (__builtin_mul_overflow(part->length - 1, part->step, &span))
        return false;
    return span >= -part->start && span < whole - part->start;
}

Tensor *ts_slice(Tensor *x, int64_t axis, int64_t start, int64_t length, int64_t step) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    // A start or a step that selects nothing is set to a fixed value, so that equal slices have equal attributes.
    SliceAttrs part = {.axis = at, .start = start, .length = length, .step = step};
    if (length == 0)
        part.start = 0;
    if (length <= 1)
        part.step = 1;
    int64_t whole = ts_dim(x, at);
    if (!lies_within(&part, whole))
        return ts_fail_null("%" PRId64 " positions from %" PRId64 " in steps of %" PRId64
                            " are out of range for axis %d of the shape %s",
                            length, start, step, at, TS_SHOW(&x->shape));
    if (length == whole && part.step == 1)
        return ts_retain(x);
    return TS_APPLY(&slice_op, &part, x);
}

Tensor *ts_select(Tensor *x, int64_t axis, int64_t position) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    int64_t whole = ts_dim(x, at);
    if (position < -whole || position >= whole) {
        ts_fail_position(position, at, &x->shape);
        return NULL;
    }
    SliceAttrs part = {.axis = at, .start = ts_from_start(position, whole), .length = 1, .step = 1, .dropped = true};
    return TS_APPLY(&slice_op, &part, x);
}

bool ts_selects_row(const Call *call, int64_t *position) {
    if (call->op != &slice_op)
        return false;
    const SliceAttrs *part = call->attrs;
    *position = part->start;
    return part->axis == 0 && part->dropped;
}
