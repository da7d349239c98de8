#include "tensor/core/shape.h"

#include <inttypes.h>
#include <stdio.h>

#include "tensor/core/error.h"

// So that a size in bytes, even of the widest dtype, cannot overflow.
#define MAX_ELEMENTS (INT64_MAX / 32)

const Shape ts_scalar_shape = {0};

// Out of line, so that the size of a good shape needs no room for its text.
__attribute__((cold, noinline)) static bool fail_size(const Shape *shape, const char *fault) {
    return ts_fail("the shape %s has %s", TS_SHOW(shape), fault);
}

bool ts_shape_size(const Shape *shape, int64_t *size) {
    int64_t product = 1;
    bool empty = false;
    for (int i = 0; i < shape->rank; i++) {
        if (shape->dim[i] < 0)
            return fail_size(shape, "a negative length");
        if (shape->dim[i] == 0) {
            empty = true;
            continue;
        }
        bool overflows = __builtin_mul_overflow(product, shape->dim[i], &product);
        if (overflows || product > MAX_ELEMENTS)
            return fail_size(shape, "too many elements");
    }
    *size = empty ? 0 : product;
    return true;
}

bool ts_shape_insert(Shape *shape, int axis, int64_t length) {
    assert(axis >= 0 && axis <= shape->rank);
    if (shape->rank == TS_MAX_RANK)
        return ts_fail("a tensor can have at most %d axes", TS_MAX_RANK);
    for (int i = shape->rank; i > axis; i--)
        shape->dim[i] = shape->dim[i - 1];
    shape->dim[axis] = length;
    shape->rank++;
    return true;
}

bool ts_shape_append(Shape *shape, int64_t length) {
    return ts_shape_insert(shape, shape->rank, length);
}

void ts_shape_remove(Shape *shape, int axis) {
    assert(axis >= 0 && axis < shape->rank);
    shape->rank--;
    for (int i = axis; i < shape->rank; i++)
        shape->dim[i] = shape->dim[i + 1];
    shape->dim[shape->rank] = 0;
}

// Counts from 1 for the last axis. Before its first axis a shape has as many of length 1 as are asked for.
static int64_t length_from_end(const Shape *shape, int back) {
    if (back > shape->rank)
        return 1;
    return shape->dim[shape->rank - back];
}

static bool fail_broadcast(const Shape *a, const Shape *b) {
    const char *hint = "";
    if (a->rank != b->rank)
        hint = "; their last axes are lined up, not their first";
    return ts_fail("the shapes %s and %s do not broadcast together%s", TS_SHOW(a), TS_SHOW(b), hint);
}

bool ts_shape_broadcast(const Shape *a, const Shape *b, Shape *result) {
    int rank = (int)ts_max(a->rank, b->rank);
    for (int back = 1; back <= rank; back++) {
        int64_t x = length_from_end(a, back);
        int64_t y = length_from_end(b, back);
        if (x != y && x != 1 && y != 1)
            return fail_broadcast(a, b);
    }
    // The last axis is written first, so that a result that is `a` overwrites only lengths that have been read.
    for (int back = 1; back <= rank; back++) {
        int64_t length = length_from_end(a, back);
        if (length == 1)
            length = length_from_end(b, back);
        result->dim[rank - back] = length;
    }
    result->rank = rank;
    return true;
}

bool ts_shape_broadcasts_to(const Shape *from, const Shape *to) {
    int extra = to->rank - from->rank;
    if (extra < 0)
        return false;
    for (int axis = 0; axis < from->rank; axis++)
        if (from->dim[axis] != 1 && from->dim[axis] != to->dim[axis + extra])
            return false;
    return true;
}

bool ts_axis(int64_t axis, int rank, int *result) {
    if (axis < -rank || axis >= rank)
        return ts_fail("axis %" PRId64 " is out of range for a tensor of rank %d", axis, rank);
    *result = (int)ts_from_start(axis, rank);
    return true;
}

ShapeText ts_shape_text(const Shape *shape) {
    ShapeText shown = {"["};
    size_t length = 1;
    const char *separator = "";
    for (int i = 0; i < shape->rank; i++) {
        size_t room = sizeof shown.text - length;
        length += (size_t)snprintf(shown.text + length, room, "%s%" PRId64, separator, shape->dim[i]);
        separator = ", ";
    }
    shown.text[length] = ']';
    return shown;
}
