// Rearranging the elements of a tensor.
#include "tensor/ops/shape/arrange.h"

#include <inttypes.h>

#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

Shape ts_reduced_shape(const Shape *shape, Axes axes, bool keepdims) {
    Shape reduced = {0};
    for (int i = 0; i < shape->rank; i++)
        if (keepdims || !(axes >> i & 1))
            reduced.dim[reduced.rank++] = axes >> i & 1 ? 1 : shape->dim[i];
    return reduced;
}

Tensor *ts_flatten(Tensor *x, int start) {
    if (!x)
        return NULL;
    Shape shape = x->shape;
    shape.rank = start;
    return ts_shape_append(&shape, ts_shape_product(&x->shape, start, ts_rank(x))) ? ts_reshape(x, &shape) : NULL;
}

Tensor *ts_merge_axes_last(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    Shape order = {0};
    for (int i = 0; i < ts_rank(x); i++)
        if (!(axes >> i & 1))
            order.dim[order.rank++] = i;
    int kept = order.rank;
    for (int i = 0; i < ts_rank(x); i++)
        if (axes >> i & 1)
            order.dim[order.rank++] = i;
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_flatten(ts_tmp(ts_permute(x, &order)), kept));
}

Tensor *ts_squeeze(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    for (int i = 0; i < ts_rank(x); i++)
        if (axes >> i & 1 && ts_dim(x, i) != 1)
            return ts_fail_null("axis %d of shape %s does not have length 1", i, TS_SHOW(&x->shape));
    Shape shape = ts_reduced_shape(&x->shape, axes, false);
    return ts_reshape(x, &shape);
}

Tensor *ts_flip(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    Selection selection;
    ts_selection_init(&selection);
    for (int i = 0; i < ts_rank(x); i++) {
        bool flipped = axes >> i & 1 && ts_dim(x, i) > 0;
        selection.start[i] = flipped ? ts_dim(x, i) - 1 : 0;
        ts_selection_add(&selection, ts_dim(x, i), 1U << i, flipped ? -1 : 1);
    }
    return ts_pick(x, &selection, NULL);
}

Tensor *ts_roll(Tensor *x, int64_t shift, int64_t axis) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    int64_t length = ts_dim(x, along), tail = length == 0 ? 0 : (shift % length + length) % length;
    if (tail == 0)
        return ts_retain(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *parts[] = {ts_tmp(ts_slice(x, along, length - tail, tail, 1)),
                       ts_tmp(ts_slice(x, along, 0, length - tail, 1))};
    return ts_tmp_end(mark, ts_concat(parts, 2, along));
}

Tensor *ts_tile(Tensor *x, const Shape *counts) {
    if (!x)
        return NULL;
    // Each axis that is repeated gets a new one before it, along which x is broadcast, and then the two are merged.
    Shape narrow = {0}, wide = {0}, result = {.rank = (int)ts_max(ts_rank(x), counts->rank)};
    for (int from_end = result.rank; from_end > 0; from_end--) {
        int64_t length = from_end <= ts_rank(x) ? ts_dim(x, -from_end) : 1;
        int64_t count = from_end <= counts->rank ? counts->dim[counts->rank - from_end] : 1;
        if (count < 0)
            return ts_fail_null("the counts cannot be negative, but are %s", TS_SHOW(counts));
        if (__builtin_mul_overflow(length, count, &result.dim[result.rank - from_end]))
            return ts_fail_null("shape %s repeated %s times is too large", TS_SHOW(&x->shape), TS_SHOW(counts));
        if (count != 1 && !(ts_shape_append(&narrow, 1) && ts_shape_append(&wide, count)))
            return NULL;
        if (length != 1 && !(ts_shape_append(&narrow, length) && ts_shape_append(&wide, length)))
            return NULL;
    }
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_reshape(ts_tmp(ts_broadcast_to(ts_tmp(ts_reshape(x, &narrow)), &wide)), &result));
}

Tensor *ts_pad(Tensor *x, const Shape *before, const Shape *after, Tensor *value) {
    if (!x || !value)
        return NULL;
    if (ts_rank(value) != 0)
        return ts_fail_null("the padding must be a single value, but has shape %s", TS_SHOW(&value->shape));
    Shape shape = x->shape;
    Selection inside;
    ts_selection_init(&inside);
    ts_selection_keep(&inside, &x->shape, 0, ts_rank(x));
    for (int i = 0; i < shape.rank; i++) {
        if (before->dim[i] < 0 || after->dim[i] < 0)
            return ts_fail_null("a width cannot be negative, but axis %d has [%" PRId64 ", %" PRId64 "]", i,
                                before->dim[i], after->dim[i]);
        if (__builtin_add_overflow(shape.dim[i], before->dim[i], &shape.dim[i]) ||
            __builtin_add_overflow(shape.dim[i], after->dim[i], &shape.dim[i]))
            return ts_fail_null("axis %d would be too long", i);
        inside.start[i] = before->dim[i];
    }
    Tensor *new_x, *new_value;
    if (!ts_match_stored(x, value, &new_x, &new_value))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    x = new_x ? ts_tmp(new_x) : x;
    value = ts_tmp(ts_convert(new_value ? ts_tmp(new_value) : value, ts_type(x)));
    return ts_tmp_end(mark, ts_put(ts_tmp(ts_fill(&shape, value)), &inside, NULL, x, true));
}

static Tensor *triangle(Tensor *x, int64_t k, bool lower) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0)
        return ts_fail_null("a tensor of shape [] has no diagonal");
    if (ts_rank(x) > 1 && x->size == 0)
        return ts_retain(x);
    // As in NumPy, a vector stands for the square matrix that has it in every row.
    int64_t width = ts_dim(x, -1), height = ts_rank(x) > 1 ? ts_dim(x, -2) : width;
    k = ts_max(-height, ts_min(k, width));
    TmpMark mark = ts_tmp_mark();
    Tensor *diagonal = ts_tmp(ts_expand_dims(ts_tmp(ts_range(k, height + k, 1)), 1));
    Tensor *kept = ts_tmp((lower ? ts_less_equal : ts_greater_equal)(ts_tmp(ts_range(0, width, 1)), diagonal));
    return ts_tmp_end(mark, ts_where(kept, x, ts_tmp(ts_zeros(ts_type(x), &ts_scalar_shape))));
}

Tensor *ts_tril(Tensor *x, int64_t k) {
    return triangle(x, k, true);
}

Tensor *ts_triu(Tensor *x, int64_t k) {
    return triangle(x, k, false);
}

static void select_diagonal(Selection *selection, const Shape *shape) {
    int rows = shape->rank - 2, columns = shape->rank - 1;
    ts_selection_init(selection);
    ts_selection_keep(selection, shape, 0, rows);
    ts_selection_add(selection, ts_min(shape->dim[rows], shape->dim[columns]), 1U << rows | 1U << columns, 1);
}

Tensor *ts_diagonal(Tensor *x) {
    if (!x)
        return NULL;
    if (ts_rank(x) < 2)
        return ts_fail_null("a tensor of shape %s has no diagonal", TS_SHOW(&x->shape));
    Selection diagonal;
    select_diagonal(&diagonal, &x->shape);
    return ts_pick(x, &diagonal, NULL);
}

Tensor *ts_diagonal_matrix(Tensor *x) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0)
        return ts_fail_null("a tensor of shape [] cannot be a diagonal");
    Shape shape = x->shape;
    if (!ts_shape_append(&shape, ts_dim(x, -1)))
        return NULL;
    Selection diagonal;
    select_diagonal(&diagonal, &shape);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_put(ts_tmp(ts_zeros(ts_type(x), &shape)), &diagonal, NULL, x, true));
}
