#include "tensor/core/shape.h"

#include <inttypes.h>
#include <stdio.h>

#include "tensor/core/error.h"

// So that a size in bytes, even of the widest dtype, cannot overflow.
#define MAX_ELEMENTS (INT64_MAX / 32)

const Shape ts_scalar_shape = {0};

bool ts_shape_size(const Shape *shape, int64_t *size) {
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dim[i] < 0)
            return ts_fail("the shape %s has a negative length", TS_SHOW(shape));
        if (shape->dim[i] == 0)
            empty = true;
        else if (__builtin_mul_overflow(product, shape->dim[i], &product) || product > MAX_ELEMENTS)
            return ts_fail("the shape %s has too many elements", TS_SHOW(shape));
    }
    *size = empty ? 0 : product;
    return true;
}

bool ts_shape_insert(Shape *shape, int axis, int64_t length) {
    if (shape->rank == TS_MAX_RANK)
        return ts_fail("a tensor can have at most %d axes", TS_MAX_RANK);
    for (int i = shape->rank++; i > axis; i--)
        shape->dim[i] = shape->dim[i - 1];
    shape->dim[axis] = length;
    return true;
}

bool ts_shape_append(Shape *shape, int64_t length) {
    return ts_shape_insert(shape, shape->rank, length);
}

void ts_shape_remove(Shape *shape, int axis) {
    shape->rank--;
    for (int i = axis; i < shape->rank; i++)
        shape->dim[i] = shape->dim[i + 1];
    shape->dim[shape->rank] = 0;
}

static int64_t length_from_end(const Shape *shape, int back) {
    return back <= shape->rank ? shape->dim[shape->rank - back] : 1;
}

bool ts_shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
    int rank = a->rank > b->rank ? a->rank : b->rank;
    for (int back = 1; back <= rank; back++) {
        int64_t x = length_from_end(a, back), y = length_from_end(b, back);
        if (x != y && x != 1 && y != 1)
            return ts_fail("the shapes %s and %s do not broadcast together%s", TS_SHOW(a), TS_SHOW(b),
                           a->rank == b->rank ? "" : "; their last axes are lined up, not their first");
    }
    for (int back = 1; back <= rank; back++) {
        int64_t x = length_from_end(a, back);
        result->dim[rank - back] = x == 1 ? length_from_end(b, back) : x;
    }
    result->rank = rank;
    return true;
}

bool ts_axis(int64_t axis, int rank, int *result) {
    if (axis < -rank || axis >= rank)
        return ts_fail("axis %" PRId64 " is out of range for a tensor of rank %d", axis, rank);
    *result = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

ShapeText ts_shape_text(const Shape *shape) {
    ShapeText shown = {"["};
    size_t length = 1;
    for (int i = 0; i < shape->rank; i++)
        length += (size_t)snprintf(shown.text + length, sizeof shown.text - length, "%s%" PRId64, i ? ", " : "",
                                   shape->dim[i]);
    shown.text[length] = ']';
    return shown;
}
