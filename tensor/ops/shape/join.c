// Concatenation and stacking, which are one operation: a stacked part is a concatenated one of length 1.
#include "tensor/ops/shape/join.h"

#include "tensor/backend/primitives/shape.h"
#include "tensor/ops/shape/view.h"

static bool match_except(const Shape *a, const Shape *b, int axis) {
    bool match = a->rank == b->rank;
    for (int i = 0; match && i < a->rank; i++)
        match = i == axis || a->dim[i] == b->dim[i];
    return match;
}

static bool join_infer(const Call *call, TensorType *out) {
    const ConcatAttrs *join = call->attrs;
    const Shape *first = &call->in[0]->shape;
    for (int i = 1; i < call->count; i++) {
        const Shape *shape = &call->in[i]->shape;
        if (join->stacks && !ts_shape_equal(first, shape))
            return ts_fail("cannot stack shapes %s and %s; a tuple, (a, b), can hold tensors of different shapes",
                           TS_SHOW(first), TS_SHOW(shape));
        if (join->stacks)
            continue;
        if (!match_except(first, shape, join->axis))
            return ts_fail("shapes %s and %s must match on every axis but %d", TS_SHOW(first), TS_SHOW(shape),
                           join->axis);
        if (__builtin_add_overflow(out->shape.dim[join->axis], shape->dim[join->axis], &out->shape.dim[join->axis]))
            return ts_fail("the result would be too large");
    }
    return !join->stacks || ts_shape_insert(&out->shape, join->axis, call->count);
}

static bool join_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Call *call = ts_call(y);
    const ConcatAttrs *join = call->attrs;
    int64_t start = 0;
    for (int i = 0; i < call->count; i++) {
        int64_t length = join->stacks ? 1 : ts_dim(call->in[i], join->axis);
        if (wanted[i]) {
            dx[i] = join->stacks ? ts_select(dy, join->axis, start) : ts_slice(dy, join->axis, start, length, 1);
            if (!dx[i])
                return false;
        }
        start += length;
    }
    return true;
}

static Tensor *join_batch(const Call *call, const bool *batched, const Tensor *y) {
    (void)y;
    Tensor **parts = ts_alloc_array((size_t)call->count, sizeof *parts);
    if (!parts)
        return NULL;
    for (int i = 0; i < call->count; i++)
        parts[i] = ts_batched_input(call, batched, i, 0);
    ConcatAttrs join = *(const ConcatAttrs *)call->attrs;
    join.axis++;
    Tensor *result = ts_apply(call->op, parts, call->count, &join);
    ts_release_all(parts, (size_t)call->count);
    ts_free(parts);
    return result;
}

TS_OP(join_op) = {
    .name = "concat",
    .attrs_size = sizeof(ConcatAttrs),
    .promotion = PROMOTE_COMMON,
    .infer = join_infer,
    .primitive = PRIM_CONCAT,
    .reverse_all = join_reverse,
    .linear = true,
    .batch = join_batch,
};

static Tensor *join_parts(Tensor *const *parts, int count, int64_t axis, bool stacks) {
    if (count == 0)
        return ts_fail_null("there must be at least one tensor to join");
    ConcatAttrs join = {.stacks = stacks};
    if (!parts[0] || !ts_axis(axis, ts_rank(parts[0]) + stacks, &join.axis))
        return NULL;
    return ts_apply(&join_op, parts, count, &join);
}

// `[]` joins anything, so that a list can start empty whatever it is going to hold.
static bool is_blank(const Tensor *part) {
    return part && part->weak && part->dtype == TS_I64 && ts_rank(part) == 1 && part->size == 0;
}

// Whether this is a step in building a long tensor piece by piece, with no history to keep.
static bool is_appending(Tensor *const *parts, int count, int64_t axis) {
    enum { LEAST_BYTES = 4096, LEAST_RATIO = 8 };
    if (count != 2 || !parts[0] || !parts[1] || (axis != 0 && axis != -ts_rank(parts[0])))
        return false;
    const Tensor *head = parts[0], *tail = parts[1];
    ElementType type;
    return ts_is_on_host(head) && head->contiguous && ts_bytes(head) >= LEAST_BYTES && tail->size > 0 &&
           tail->size <= head->size / LEAST_RATIO && match_except(&head->shape, &tail->shape, 0) &&
           !ts_is_traced(head) && !ts_is_traced(tail) && (head->dtype == TS_STR) == (tail->dtype == TS_STR) &&
           ts_common_type(parts, count, &type) && type.dtype == head->dtype && type.weak == head->weak;
}

static Tensor *append(const Tensor *head, Tensor *tail) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_append_on_host(head, ts_tmp(ts_coerce(tail, ts_type(head)))));
}

Tensor *ts_concat(Tensor *const *parts, int count, int64_t axis) {
    while (count > 1 && is_blank(parts[0])) {
        parts++;
        count--;
    }
    while (count > 1 && is_blank(parts[count - 1]))
        count--;
    if (count > 0 && parts[0] && ts_rank(parts[0]) == 0)
        return ts_fail_null("a tensor of shape [] has no axis to join along; `pack` joins along a new one");
    return is_appending(parts, count, axis) ? append(parts[0], parts[1]) : join_parts(parts, count, axis, false);
}

Tensor *ts_stack(Tensor *const *parts, int count, int64_t axis) {
    return join_parts(parts, count, axis, true);
}
