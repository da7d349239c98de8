// The attributes of the primitives that read and write a part of a tensor.
#ifndef TENSOR_BACKEND_PRIMITIVES_INDEX_H
#define TENSOR_BACKEND_PRIMITIVES_INDEX_H

#include "tensor/backend/primitives/primitives.h"

// A part of a tensor, the whole.
//
// The element of the part at a given place is found in the whole by starting at `start`, taking `step[j]` along the
// axes `source[j]` for each step along axis j of the part, and adding what each key holds for that place. An axis of
// the whole is both keyed and a source only for a window, whose key leaves room for it.
typedef struct {
    Shape shape; // of the part
    int64_t start[TS_MAX_RANK];
    int64_t step[TS_MAX_RANK];
    uint16_t source[TS_MAX_RANK]; // a set of axes of the whole: none repeats an element, and two make a diagonal

    // A key is a tensor of positions on one axis of the whole. It broadcasts against the first `key_rank` axes of
    // the part. If the keys are `packed`, they are a single tensor, whose extra last axis runs over them.
    uint8_t key_axis[TS_MAX_RANK];
    uint8_t key_count, key_rank;
    bool packed;
    bool from_start;    // a negative position is an error, instead of counting from the end
    uint8_t batch_rank; // how many of the whole's first axes come from vmap, and so are not counted in messages
} Selection;

// A key is i64. From this many elements it may also be i32, since widening it would take longer than using it.
enum { MIN_NARROW_KEY_SIZE = 8192 };

// In a vector of row numbers, this marks one to leave out.
enum { NO_ROW = -1 };

// Records that a position is not on an axis.
bool ts_fail_position(int64_t position, int axis, const Shape *shape);

// The keys are the last inputs of a call.
static inline int ts_key_inputs(const Selection *selection) {
    if (selection->packed)
        return 1;
    return selection->key_count;
}

static inline Tensor *const *ts_keys_of(const Call *call) {
    return call->in + call->count - ts_key_inputs(call->attrs);
}

// Where the part starts in the whole, and how far a step along one of its axes goes there, in elements.
static inline int64_t ts_selection_offset(const Selection *selection, const Tensor *whole) {
    int64_t offset = 0;
    for (int axis = 0; axis < ts_rank(whole); axis++)
        offset += selection->start[axis] * whole->strides[axis];
    return offset;
}

static inline int64_t ts_selection_stride(const Selection *selection, const Tensor *whole, int axis) {
    int64_t stride = 0;
    for (unsigned axes = selection->source[axis]; axes; axes &= axes - 1) // each bit that is set
        stride += whole->strides[__builtin_ctz(axes)];
    return stride * selection->step[axis];
}

// Whether two elements of the part may be the same element of the whole.
static inline bool ts_selection_may_repeat(const Selection *selection) {
    for (int i = 0; i < selection->shape.rank; i++)
        if (selection->shape.dim[i] > 1 && selection->source[i] == 0)
            return true;
    return false;
}

#endif
