// Rearranging the elements of a tensor.
#include "tensor/ops/shape/arrange.h"

#include <inttypes.h>

#include "tensor/ops/index/selection.h"
#include "tensor/ops/shape/create.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

Shape ts_reduced_shape(const Shape *shape, Axes axes, bool keepdims) {
    Shape reduced = {0};
    for (int i = 0; i < shape->rank; i++) {
        if (!ts_has_axis(axes, i))
            reduced.dim[reduced.rank++] = shape->dim[i];
        else if (keepdims)
            reduced.dim[reduced.rank++] = 1;
    }
    return reduced;
}

Tensor *ts_flatten(Tensor *x, int start) {
    if (!x)
        return NULL;
    Shape shape = x->shape;
    shape.rank = start;
    if (!ts_shape_append(&shape, ts_shape_product(&x->shape, start, ts_rank(x))))
        return NULL;
    return ts_reshape(x, &shape);
}

Tensor *ts_move_axes_last(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    Shape order = {0};
    for (int i = 0; i < ts_rank(x); i++)
        if (!ts_has_axis(axes, i))
            order.dim[order.rank++] = i;
    for (int i = 0; i < ts_rank(x); i++)
        if (ts_has_axis(axes, i))
            order.dim[order.rank++] = i;
    return ts_permute(x, &order);
}

Tensor *ts_merge_axes_last(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    int others = __builtin_popcount(ts_all_axes(ts_rank(x)) & ~axes);
    TmpMark mark = ts_tmp_mark();
    Tensor *moved = ts_tmp(ts_move_axes_last(x, axes));
    return ts_tmp_end(mark, ts_flatten(moved, others));
}

Tensor *ts_squeeze(Tensor *x, Axes axes) {
    if (!x)
        return NULL;
    for (int i = 0; i < ts_rank(x); i++)
        if (ts_has_axis(axes, i) && ts_dim(x, i) != 1)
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
        int64_t length = ts_dim(x, i);
        int64_t step = 1;
        if (ts_has_axis(axes, i) && length > 0) {
            selection.start[i] = length - 1;
            step = -1;
        }
        ts_selection_add(&selection, length, ts_only_axis(i), step);
    }
    return ts_pick(x, &selection, NULL);
}

Tensor *ts_roll(Tensor *x, int64_t shift, int64_t axis) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    int64_t length = ts_dim(x, along);
    if (length == 0 || shift % length == 0)
        return ts_retain(x);
    int64_t wrapped = ts_from_start(shift % length, length); // how many elements go from the end to the start
    TmpMark mark = ts_tmp_mark();
    Tensor *parts[] = {tmp_slice(x, along, length - wrapped, wrapped, 1), tmp_slice(x, along, 0, length - wrapped, 1)};
    return ts_tmp_end(mark, ts_concat(parts, 2, along));
}

// The shape with axes of length 1 before its own, up to the rank.
static Shape padded_to_rank(const Shape *shape, int rank) {
    Shape padded = *shape;
    while (padded.rank < rank)
        ts_shape_insert(&padded, 0, 1);
    return padded;
}

// Each axis that is repeated gets a new one before it, along which x is broadcast, and then the two are merged. Axes of
// length 1 are left out on the way, to stay within TS_MAX_RANK where that is possible.
Tensor *ts_tile(Tensor *x, const Shape *counts) {
    if (!x)
        return NULL;
    Shape lengths = padded_to_rank(&x->shape, counts->rank);
    Shape repeats = padded_to_rank(counts, lengths.rank);
    Shape single = {0};
    Shape repeated = {0};
    Shape merged = {.rank = lengths.rank};
    for (int axis = 0; axis < merged.rank; axis++) {
        int64_t length = lengths.dim[axis];
        int64_t count = repeats.dim[axis];
        if (count < 0)
            return ts_fail_null("the counts cannot be negative, but are %s", TS_SHOW(counts));
        if (__builtin_mul_overflow(length, count, &merged.dim[axis]))
            return ts_fail_null("shape %s repeated %s times is too large", TS_SHOW(&x->shape), TS_SHOW(counts));
        if (count != 1 && (!ts_shape_append(&single, 1) || !ts_shape_append(&repeated, count)))
            return NULL;
        if (length != 1 && (!ts_shape_append(&single, length) || !ts_shape_append(&repeated, length)))
            return NULL;
    }
    TmpMark mark = ts_tmp_mark();
    Tensor *copies = ts_tmp(ts_broadcast_to(tmp_reshape(x, &single), &repeated));
    return ts_tmp_end(mark, ts_reshape(copies, &merged));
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
    if (new_x)
        x = ts_tmp(new_x);
    if (new_value)
        value = ts_tmp(new_value);
    Tensor *background = ts_tmp(ts_broadcast_to(tmp_convert(value, ts_type(x)), &shape));
    return ts_tmp_end(mark, ts_put(background, &inside, NULL, x, true));
}

// Keeps the elements for which keeps(column, row + k) is true.
static Tensor *triangle(Tensor *x, int64_t k, Tensor *(*keeps)(Tensor *, Tensor *)) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0)
        return ts_fail_null("a tensor of shape [] has no diagonal");
    if (ts_rank(x) > 1 && x->size == 0)
        return ts_retain(x);
    // As in NumPy, a vector stands for the square matrix that has it in every row.
    int64_t width = ts_dim(x, -1);
    int64_t height = ts_rank(x) > 1 ? ts_dim(x, -2) : width;
    k = ts_clamp(k, -height, width);
    TmpMark mark = ts_tmp_mark();
    Tensor *diagonal = tmp_expand_dims(tmp_range(k, height + k, 1), 1);
    Tensor *kept = ts_tmp(keeps(tmp_range(0, width, 1), diagonal));
    return ts_tmp_end(mark, ts_where(kept, x, tmp_zeros(ts_type(x), &ts_scalar_shape)));
}

Tensor *ts_tril(Tensor *x, int64_t k) {
    return triangle(x, k, ts_less_equal);
}

Tensor *ts_triu(Tensor *x, int64_t k) {
    return triangle(x, k, ts_greater_equal);
}

static void select_diagonal(Selection *selection, const Shape *shape) {
    int rows = shape->rank - 2;
    int columns = shape->rank - 1;
    ts_selection_init(selection);
    ts_selection_keep(selection, shape, 0, rows);
    int64_t length = ts_min(shape->dim[rows], shape->dim[columns]);
    ts_selection_add(selection, length, ts_only_axis(rows) | ts_only_axis(columns), 1);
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
    Tensor *zeros = ts_tmp(ts_zeros_to_update(ts_type(x), &shape));
    return ts_tmp_end(mark, ts_put(zeros, &diagonal, NULL, x, true));
}
