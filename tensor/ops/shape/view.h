// Operations that rearrange a tensor without copying it. Axes may be negative, and are checked.
#ifndef TENSOR_OPS_SHAPE_VIEW_H
#define TENSOR_OPS_SHAPE_VIEW_H

#include "tensor/graph/op.h"

// One length may be -1. It copies if no strides can express the result.
Tensor *ts_reshape(Tensor *x, const Shape *shape);
Tensor *ts_expand_dims(Tensor *x, int64_t axis);
Tensor *ts_broadcast_to(Tensor *x, const Shape *shape);

// Axis i of the result is axis order->dim[i] of x.
Tensor *ts_permute(Tensor *x, const Shape *order);
Tensor *ts_move_axis(Tensor *x, int64_t from, int64_t to);
Tensor *ts_mat_transpose(Tensor *x);

// `length` positions of an axis, from `start` on and `step` apart. They must all exist.
Tensor *ts_slice(Tensor *x, int64_t axis, int64_t start, int64_t length, int64_t step);

// One position of an axis, which is dropped. A negative position counts from the end.
Tensor *ts_select(Tensor *x, int64_t axis, int64_t position);

// Whether a call is that of ts_select on the first axis, and if so at which position from the start.
bool ts_selects_row(const Call *call, int64_t *position);

// The same value, as a constant for every gradient.
Tensor *ts_stop_gradient(Tensor *x);

// One number in every place, taking no memory.
Tensor *ts_full(ElementType type, const Shape *shape, double value);
Tensor *ts_zeros_like(const Tensor *x);

// For batch rules: the number of examples.
int64_t ts_batch_length(const Call *call, const bool *batched);

// For batch rules: input i of the call with the batch axis first, broadcast if it had none, and with axes of length 1
// put after that until each example has at least `rank`.
Tensor *ts_batched_input(const Call *call, const bool *batched, int i, int rank);

#endif
