// Views of a part of one axis, and their transpose, which puts such a part back among zeros.
#include <inttypes.h>
#include <string.h>

#include "tensor/ops/view.h"

typedef struct {
    int64_t axis, start, length, step;
    int64_t whole;   // the length of the axis that the part is from
    int64_t dropped; // whether the part, then one position, lacks the axis
} Part;

static const Op slice_op, unslice_op;

static Tensor *part_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    Part part = *(const Part *)call->attrs;
    part.axis++;
    return TS_APPLY(call->op, &part, call->in[0]);
}

static Tensor *part_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    return TS_APPLY(ts_call(y)->op == &slice_op ? &unslice_op : &slice_op, ts_attrs(y), dy);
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

static const Op slice_op = {.name = "slice",
                            .attrs_size = sizeof(Part),
                            .infer = slice_infer,
                            .view = slice_view,
                            .reverse = part_reverse,
                            .linear = true,
                            .batch = part_batch};

static bool unslice_infer(const Call *call, TensorType *out) {
    const Part *part = call->attrs;
    if (part->dropped)
        return ts_shape_insert(&out->shape, (int)part->axis, part->whole);
    out->shape.dim[part->axis] = part->whole;
    return true;
}

static bool unslice_run(const Call *call, Tensor *out) {
    const Part *part = call->attrs;
    int64_t outer = ts_shape_product(&out->shape, 0, (int)part->axis);
    int64_t row = ts_shape_product(&out->shape, (int)part->axis + 1, ts_rank(out)) * ts_dtype_size(out->dtype);
    int64_t run = part->step == 1 ? part->length : 1;
    const char *from = call->in[0]->data;
    memset(out->data, 0, ts_bytes(out));
    for (int64_t o = 0; o < outer; o++)
        for (int64_t k = 0; k < part->length; k += run, from += run * row)
            memcpy(out->data + (o * part->whole + part->start + k * part->step) * row, from, (size_t)(run * row));
    return true;
}

static const Op unslice_op = {.name = "slice_gradient",
                              .attrs_size = sizeof(Part),
                              .infer = unslice_infer,
                              .run = unslice_run,
                              .reverse = part_reverse,
                              .linear = true,
                              .batch = part_batch};

Tensor *ts_slice(Tensor *x, int64_t axis, int64_t start, int64_t length, int64_t step) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    Part part = {at, length == 0 ? 0 : start, length, length > 1 ? step : 1, ts_dim(x, at), false};
    int64_t span;
    bool exists = length == 0 || (length > 0 && start >= 0 && start < part.whole && part.step != 0 &&
                                  !__builtin_mul_overflow(length - 1, part.step, &span) && span >= -start &&
                                  span < part.whole - start);
    if (!exists)
        return ts_fail_null("%" PRId64 " positions from %" PRId64 " in steps of %" PRId64
                            " are out of range for axis %d of the shape %s",
                            length, start, step, at, TS_SHOW(&x->shape));
    return length == part.whole && part.step == 1 ? ts_retain(x) : TS_APPLY(&slice_op, &part, x);
}

Tensor *ts_select(Tensor *x, int64_t axis, int64_t position) {
    int at;
    if (!x || !ts_axis(axis, ts_rank(x), &at))
        return NULL;
    int64_t whole = ts_dim(x, at);
    if (position < -whole || position >= whole)
        return ts_fail_null("index %" PRId64 " is out of range for axis %d of the shape %s", position, at,
                            TS_SHOW(&x->shape));
    return TS_APPLY(&slice_op, (&(Part){at, position < 0 ? position + whole : position, 1, 1, whole, true}), x);
}
