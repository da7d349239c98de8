// NumPy's indexing, for reading and for replacing, and the gathers and scatters that it rests on.
//
// Positions may have any integer dtype, may be symbolic, and count from the end if they are negative. One that is out
// of range is an error.
#ifndef TENSOR_OPS_INDEX_INDEX_H
#define TENSOR_OPS_INDEX_INDEX_H

#include "tensor/graph/op.h"

typedef enum {
    INDEX_POSITION, // 3
    INDEX_SLICE,    // 1:7:2
    INDEX_ELLIPSIS, // ...
    INDEX_NEW_AXIS, // none
    INDEX_TENSOR,   // integers of any rank, or a boolean mask; anything else is an error
    INDEX_WINDOW,   // i:i + 3 in a graph, where `tensor` is the start and `stop` counts from it
} IndexKind;

// A slice would be cut short there, but a window has one shape.
#define TS_WINDOW_MESSAGE "a slice that was compiled for its whole length reaches past an end"

// One of the items between the brackets of x[a, b, c].
typedef struct {
    IndexKind kind;
    bool has_start, has_stop;
    int64_t start; // also the position of an INDEX_POSITION
    int64_t stop;
    int64_t step;   // 1 if the slice gives none; 0 is an error
    Tensor *tensor; // borrowed
} Index;

typedef struct {
    int64_t start, count, step;
} SliceRange;

// The positions that an INDEX_SLICE takes from a sequence of that length.
bool ts_slice_range(const Index *slice, int64_t length, SliceRange *range);

// x[indices]. Without tensors among the indices, the result is a view.
Tensor *ts_index(Tensor *x, const Index *indices, int count);

// x with [indices] = value. The value is broadcast to the part; where positions repeat, the last wins. A strong x keeps
// its dtype, and a weak one is promoted. `moved` says that the caller will not use x's value again, as for
// ts_apply_moved: a unique x is then overwritten, and the cost is that of the part. On failure x is unchanged.
Tensor *ts_with(Tensor *x, const Index *indices, int count, Tensor *value, bool moved);

// The slices of x at `ids` along an axis, which the shape of `ids` replaces: NumPy's `take`.
Tensor *ts_gather(Tensor *x, Tensor *ids, int64_t axis);

// Likewise along the first axis, for positions that are known to be in range. It cannot fail, so a graph drops it if
// its result is unused.
Tensor *ts_gather_rows(Tensor *x, Tensor *rows);

// NumPy's `take_along_axis`: `ids` has the rank of x, and the other axes broadcast.
Tensor *ts_take_along(Tensor *x, Tensor *ids, int64_t axis);

// TensorFlow's `tensor_scatter_nd_add`: each row of `indices`, [..., depth], names a slice of x, to which the matching
// slice of `updates` is added. Types and `moved` are as for ts_with.
Tensor *ts_scatter_add(Tensor *x, Tensor *indices, Tensor *updates, bool moved);

// `count` rows, of which row i is the sum of the slices x[k] with ids[k] equal to i. The shape of `ids` is the start of
// that of x, and no id is negative.
Tensor *ts_segment_sum(Tensor *x, Tensor *ids, int64_t count);

// The positions of the elements that are not zero, as an i64 [count, rank] matrix. It needs the value of x.
Tensor *ts_nonzero(Tensor *x);

// x[mask] without listing the places, which only a gradient would need. It takes the value of the mask.
bool ts_can_compress(const Tensor *x, const Tensor *mask);
Tensor *ts_compress(Tensor *x, Tensor *mask);

#endif
