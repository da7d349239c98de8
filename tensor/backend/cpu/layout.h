// Reading a strided or broadcast tensor as if it were contiguous.
#ifndef TENSOR_BACKEND_CPU_LAYOUT_H
#define TENSOR_BACKEND_CPU_LAYOUT_H

#include "tensor/core/tensor.h"

// Axes of length 1 are left out and neighbours that continue each other are merged. The innermost axis comes first.
typedef struct {
    int rank; // at least 2; outer axes of length 1 make up for any that are missing
    int bytes;
    int64_t dim[TS_MAX_RANK], stride[TS_MAX_RANK];
} RunLayout;

// The layout of elements of that size that lie at the strides, one for each axis of a shape that has elements.
void ts_layout_from_strides(RunLayout *layout, const Shape *shape, const int64_t *strides, int bytes);

// The layout of a tensor when it is broadcast to a shape that has elements.
void ts_layout_init(RunLayout *layout, const Tensor *tensor, const Shape *shape);

// Where the element at a row-major position lies, in elements.
int64_t ts_layout_offset(const RunLayout *layout, int64_t position);

// Gives the `count` elements from row-major position `start` on: in place if they are contiguous, or else in `scratch`.
const void *ts_layout_read(const RunLayout *layout, const char *data, int64_t start, int64_t count, void *scratch);

// Copies consecutive elements to the positions from `start` on.
void ts_layout_write(const RunLayout *layout, char *data, int64_t start, int64_t count, const char *elements);

// A piece of at most about `most` that cuts a total into an even number of equal ones, and is a multiple of `unit`. If
// all work is cut so, each of two threads gets the same half of a tensor every time, and finds it in its own cache.
static inline int64_t ts_even_share(int64_t total, int64_t most, int64_t unit) {
    if (total <= most)
        return total;
    int64_t pieces = ts_pieces(total, 2 * most) * 2;
    return ts_pieces(ts_pieces(total, pieces), unit) * unit;
}

#endif
