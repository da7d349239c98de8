// Rearranging the elements of a tensor. These are built from views, joins and selections, and need no rules of their
// own.
#ifndef TENSOR_OPS_SHAPE_ARRANGE_H
#define TENSOR_OPS_SHAPE_ARRANGE_H

#include "tensor/graph/op.h"

// What is left of a shape once the axes are reduced.
Shape ts_reduced_shape(const Shape *shape, Axes axes, bool keepdims);

// How many elements go into each result of that reduction.
static inline int64_t ts_reduced_count(const Shape *shape, Axes axes) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (ts_has_axis(axes, axis))
            count *= shape->dim[axis];
    return count;
}

// Merges the axes from `start` on into one. If there are none, that one has length 1.
Tensor *ts_flatten(Tensor *x, int start);

// Moves the axes after the others, and keeps the order within both groups.
Tensor *ts_move_axes_last(Tensor *x, Axes axes);

// Likewise, and merges them into one.
Tensor *ts_merge_axes_last(Tensor *x, Axes axes);

// Drops the axes, which must have length 1.
Tensor *ts_squeeze(Tensor *x, Axes axes);

Tensor *ts_flip(Tensor *x, Axes axes);
Tensor *ts_roll(Tensor *x, int64_t shift, int64_t axis);

// Repeats x along its last axes. With more counts than axes, x gains axes at the front.
Tensor *ts_tile(Tensor *x, const Shape *counts);

// Surrounds x with a single value. `before` and `after` have a width for each axis.
Tensor *ts_pad(Tensor *x, const Shape *before, const Shape *after, Tensor *value);

// Keep what is on or below, or on or above, the k-th diagonal of the last two axes, and clear the rest.
Tensor *ts_tril(Tensor *x, int64_t k);
Tensor *ts_triu(Tensor *x, int64_t k);

// The diagonal of the last two axes, as a view; and the matrices that have the last axis as their diagonal.
Tensor *ts_diagonal(Tensor *x);
Tensor *ts_diagonal_matrix(Tensor *x);

#endif
