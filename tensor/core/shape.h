// Shapes, axes and broadcasting.
#ifndef TENSOR_CORE_SHAPE_H
#define TENSOR_CORE_SHAPE_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

enum { TS_MAX_RANK = 16 };

// Only the first `rank` lengths mean anything. The type also carries other short lists, such as a permutation.
typedef struct {
    int rank;
    int64_t dim[TS_MAX_RANK];
} Shape;

// TS_SHAPE(2, n) points to the shape [2, n].
#define TS_SHAPE(...) (&(const Shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
extern const Shape ts_scalar_shape;

// A set of axes, one bit each.
typedef uint32_t Axes;

static inline Axes ts_all_axes(int rank) {
    assert(rank >= 0 && rank <= TS_MAX_RANK);
    return ((Axes)1 << rank) - 1;
}

static inline Axes ts_only_axis(int axis) {
    assert(axis >= 0 && axis < TS_MAX_RANK);
    return (Axes)1 << axis;
}

static inline bool ts_has_axis(Axes axes, int axis) {
    return axes >> axis & 1;
}

static inline void ts_shape_copy(Shape *to, const Shape *from) {
    to->rank = from->rank;
    for (int i = 0; i < from->rank; i++)
        to->dim[i] = from->dim[i];
}

static inline bool ts_shape_equal(const Shape *a, const Shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (a->dim[i] != b->dim[i])
            return false;
    return true;
}

// The product of the lengths of the axes from `first` up to but not including `end`, for the shape of a tensor.
static inline int64_t ts_shape_product(const Shape *shape, int first, int end) {
    assert(first >= 0 && end <= shape->rank);
    int64_t product = 1;
    for (int i = first; i < end; i++)
        product *= shape->dim[i];
    return product;
}

// The number of elements. Fails on a negative length, or if the lengths that are not 0 have too large a product.
bool ts_shape_size(const Shape *shape, int64_t *size);

// Adding an axis fails past TS_MAX_RANK.
bool ts_shape_insert(Shape *shape, int axis, int64_t length);
bool ts_shape_append(Shape *shape, int64_t length);
void ts_shape_remove(Shape *shape, int axis);

// NumPy's broadcasting. `result` may be `a`.
bool ts_shape_broadcast(const Shape *a, const Shape *b, Shape *result);

// Whether `from` broadcasts to `to` itself, and not only together with it.
bool ts_shape_broadcasts_to(const Shape *from, const Shape *to);

// Checks an axis, which counts from the end if it is negative.
bool ts_axis(int64_t axis, int rank, int *result);

// A shape as text, `[2, 3]`. TS_SHOW(shape) lasts to the end of the expression, which suits a message.
typedef struct {
    char text[TS_MAX_RANK * 22 + 3];
} ShapeText;
ShapeText ts_shape_text(const Shape *shape);
#define TS_SHOW(shape) (ts_shape_text(shape).text)

static inline int64_t ts_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t ts_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// The nearest number from `low` to `high`. If there is none, it is `low`.
static inline int64_t ts_clamp(int64_t value, int64_t low, int64_t high) {
    return ts_max(low, ts_min(value, high));
}

// A position as it counts from the start. A negative one counts from the end.
static inline int64_t ts_from_start(int64_t position, int64_t length) {
    return position < 0 ? position + length : position;
}

// How many pieces of at most `piece` items it takes to cover `total`.
static inline int64_t ts_pieces(int64_t total, int64_t piece) {
    return (total + piece - 1) / piece;
}

// The size of those pieces if they are made as equal as can be.
static inline int64_t ts_even_piece(int64_t total, int64_t piece) {
    return ts_pieces(total, ts_pieces(total, piece));
}

#endif
