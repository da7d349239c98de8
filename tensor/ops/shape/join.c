// Concatenation and stacking, which are one operation: a stacked part is a concatenated one of length 1.
#include "tensor/ops/shape/join.h"

#include "tensor/backend/primitives/shape.h"
#include "tensor/ops/shape/view.h"

static bool match_except(const Shape *a, const Shape *b, int axis) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (i != axis && a->dim[i] != b->dim[i])
            return false;
    return true;
}

static bool stack_infer(const Call *call, int axis, TensorType *out) {
    const Shape *first = &call->in[0]->shape;
    for (int i = 1; i < call->count; i++) {
        const Shape *shape = &call->in[i]->shape;
        if (!ts_shape_equal(first, shape))
            return ts_fail("cannot stack shapes %s and %s; a tuple, (a, b), can hold tensors of different shapes",
                           TS_SHOW(first), TS_SHOW(shape));
    }
    return ts_shape_insert(&out->shape, axis, call->count);
}

static bool concat_infer(const Call *call, TensorType *out) {
    const ConcatAttrs *join = call->attrs;
    if (join->stacks)
        return stack_infer(call, join->axis, out);
    const Shape *first = &call->in[0]->shape;
    int64_t *total = &out->shape.dim[join->axis];
    for (int i = 1; i < call->count; i++) {
        const Shape *shape = &call->in[i]->shape;
        if (!match_except(first, shape, join->axis))
            return ts_fail("shapes %s and %s must match on every axis but %d", TS_SHOW(first), TS_SHOW(shape),
                           join->axis);
        if (__builtin_add_overflow(*total, shape->dim[join->axis], total))
            return ts_fail("the result would be too large");
    }
    return true;
}

static bool concat_reverse(Tensor *y, Tensor *dy, const bool *wanted, Tensor **dx) {
    const Call *call = ts_call(y);
    const ConcatAttrs *join = call->attrs;
    int64_t start = 0;
    for (int i = 0; i < call->count; i++) {
        int64_t length = join->stacks ? 1 : ts_dim(call->in[i], join->axis);
        if (wanted[i]) {
            if (join->stacks)
                dx[i] = ts_select(dy, join->axis, start);
            else
                dx[i] = ts_slice(dy, join->axis, start, length, 1);
            if (!dx[i])
                return false;
        }
        start += length;
    }
    return true;
}

static Tensor *concat_batch(const Call *call, const bool *batched, const Tensor *y) {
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

TS_OP(concat_op) = {
    .name = "concat",
    .attrs_size = sizeof(ConcatAttrs),
    .promotion = PROMOTE_COMMON,
    .infer = concat_infer,
    .primitive = PRIM_CONCAT,
    .reverse_all = concat_reverse,
    .linear = true,
    .batch = concat_batch,
};

static Tensor *join_parts(Tensor *const *parts, int count, int64_t axis, bool stacks) {
    if (count == 0)
        return ts_fail_null("there must be at least one tensor to join");
    ConcatAttrs join = {.stacks = stacks};
    if (!parts[0] || !ts_axis(axis, ts_rank(parts[0]) + stacks, &join.axis))
        return NULL;
    return ts_apply(&concat_op, parts, count, &join);
}

// `[]` joins anything, so that a list can start empty whatever it is going to hold.
static bool is_empty_list(const Tensor *part) {
    return ts_is_weak_integer(part) && ts_rank(part) == 1 && part->size == 0;
}

// Whether this is a step in building a long tensor piece by piece, with no history to keep.
static bool is_appending(Tensor *const *parts, int count, int64_t axis) {
    enum { MIN_HEAD_BYTES = 4096, MIN_SIZE_RATIO = 8 };
    if (count != 2 || !parts[0] || !parts[1])
        return false;
    const Tensor *head = parts[0];
    const Tensor *tail = parts[1];
    if (axis != 0 && axis != -ts_rank(head))
        return false;
    if (!ts_is_on_host(head) || !head->contiguous || ts_bytes(head) < MIN_HEAD_BYTES)
        return false;
    if (tail->size == 0 || tail->size > head->size / MIN_SIZE_RATIO || !match_except(&head->shape, &tail->shape, 0))
        return false;
    if (ts_is_traced(head) || ts_is_traced(tail))
        return false;
    // The head must keep its type, or it would have to be converted.
    ElementType type;
    if (ts_is_number(head->dtype) != ts_is_number(tail->dtype) || !ts_common_type(parts, count, &type))
        return false;
    return type.dtype == head->dtype && type.weak == head->weak;
}

static Tensor *append(const Tensor *head, Tensor *tail) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_append_on_host(head, ts_tmp(ts_coerce(tail, ts_type(head)))));
}

Tensor *ts_concat(Tensor *const *parts, int count, int64_t axis) {
    while (count > 1 && is_empty_list(parts[0])) {
        parts++;
        count--;
    }
    while (count > 1 && is_empty_list(parts[count - 1]))
        count--;
    if (count > 0 && parts[0] && ts_rank(parts[0]) == 0)
        return ts_fail_null("a tensor of shape [] has no axis to join along; `pack` joins along a new one");
    if (is_appending(parts, count, axis))
        return append(parts[0], parts[1]);
    return join_parts(parts, count, axis, false);
}

Tensor *ts_stack(Tensor *const *parts, int count, int64_t axis) {
    return join_parts(parts, count, axis, true);
}
