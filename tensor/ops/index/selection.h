// A part of a tensor, and the operations that read it, replace it and add to it. Every kind of indexing, gather and
// scatter is one of these with a suitable selection, so they share one set of kernels and of rules.
#ifndef TENSOR_OPS_INDEX_SELECTION_H
#define TENSOR_OPS_INDEX_SELECTION_H

#include <string.h>

#include "tensor/backend/primitives/index.h"
#include "tensor/graph/op.h"

// Selections are compared by their bytes, so even the padding is cleared.
static inline void ts_selection_init(Selection *selection) {
    memset(selection, 0, sizeof *selection);
}

// Gives the part another axis. Fails past TS_MAX_RANK.
static inline bool ts_selection_add(Selection *selection, int64_t length, Axes source, int64_t step) {
    int axis = selection->shape.rank;
    if (axis == TS_MAX_RANK)
        return ts_fail("the result would have more than %d axes", TS_MAX_RANK);
    selection->shape.rank++;
    selection->shape.dim[axis] = length;
    selection->source[axis] = (uint16_t)source;
    // A step that is never taken must not make two selections differ.
    selection->step[axis] = length > 1 ? step : 0;
    return true;
}

// Gives the part all of the whole's axes from `first` up to but not including `end`.
static inline bool ts_selection_keep(Selection *selection, const Shape *whole, int first, int end) {
    for (int axis = first; axis < end; axis++)
        if (!ts_selection_add(selection, whole->dim[axis], ts_only_axis(axis), 1))
            return false;
    return true;
}

// Gives the part the first `rank` axes of a shape, along which only keys move.
static inline bool ts_selection_add_keyed(Selection *selection, const Shape *shape, int rank) {
    for (int axis = 0; axis < rank; axis++)
        if (!ts_selection_add(selection, shape->dim[axis], 0, 0))
            return false;
    selection->key_rank = (uint8_t)selection->shape.rank;
    return true;
}

// Says that one tensor holds the keys for the first `count` axes of the whole.
static inline void ts_selection_pack_keys(Selection *selection, int count) {
    assert(count <= TS_MAX_RANK);
    selection->packed = true;
    selection->key_count = (uint8_t)count;
    for (int k = 0; k < count; k++)
        selection->key_axis[k] = (uint8_t)k;
}

// Integers of any dtype as i64. Anything else is an error.
Tensor *ts_as_positions(Tensor *positions);

// Likewise, but a long i32 tensor stays as it is.
Tensor *ts_as_key(Tensor *positions);

// The part of x. Without keys it is a view.
Tensor *ts_pick(Tensor *x, const Selection *selection, Tensor *const *keys);
// Likewise, with one key that is known to be in range.
Tensor *ts_pick_unchecked(Tensor *x, const Selection *selection, Tensor *key);

// x with the part replaced by the value, or with the value added to it. The value has the dtype of x, and a shape that
// broadcasts to the part's; what is added to 16-bit floats may also be f32. `moved` is as for ts_apply_moved.
Tensor *ts_put(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved);
Tensor *ts_put_add(Tensor *x, const Selection *selection, Tensor *const *keys, Tensor *value, bool moved);

// The `reverse` rule of an operation that has `reverse_onto`.
Tensor *ts_reverse_onto_zeros(Tensor *y, Tensor *dy, int i);

// Converts x and a value that is to be stored in it to one type: that of x, unless x is weak numbers. On success the
// caller owns both results. One that needed no conversion is NULL, so that a unique x stays so.
bool ts_match_stored(Tensor *x, Tensor *value, Tensor **new_x, Tensor **new_value);

#endif
