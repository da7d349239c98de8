// Kernels that slide a window over the planes of images, for convolution and pooling.
#ifndef TENSOR_BACKEND_CPU_KERNELS_WINDOW_H
#define TENSOR_BACKEND_CPU_KERNELS_WINDOW_H

#include "tensor/backend/primitives/nn.h"

// A rectangle of a window's positions.
typedef struct {
    int64_t top, height, left, width;
} WindowRegion;

// `im2col` may write this far past the end of a row.
enum { TS_IM2COL_SLACK_BYTES = 64 };

// The elements from one plane to the next, and from one row to the next.
typedef struct {
    int64_t plane, row;
} PlaneStrides;

// Moves `planes` rectangles of `rows` by `width` elements. Those of a row are read `from_step` apart.
typedef struct {
    void *to;
    const void *from;
    PlaneStrides to_strides, from_strides;
    int64_t planes, rows, width, from_step;
} PlaneCopy;

// Memory that will soon be copied: some rows of `bytes` each, `stride` bytes apart. Copying would wait for it while
// the multipliers are idle, so a kernel asks for a few cache lines of it between its products.
typedef struct {
    const char *row;
    int64_t rows, bytes, stride, done;
} Lookahead;

// A direct convolution takes up to this many filters at a time. It reads and writes its rows in whole vectors, which
// have at most so many elements.
enum { TS_FILTER_BLOCK = 8, TS_SHIFTED_UNIT = 16 };

// What the taps of a direct convolution see: `count` rows of `length` elements, which start at `shifts` in the planes.
typedef struct {
    const void *planes;
    const int64_t *shifts;
    int64_t count, length;
} ShiftedRows;

// Each of some filters has a weight for each of the shifted rows, and a row of their length for its output.
typedef struct {
    void *weights, *outputs;
    int64_t filters, weight_stride, output_stride;
    Lookahead *next_input, next_output;
} FilterBlock;

// Whether pooling gives the lanes of a vector to different planes, rather than to neighbouring windows. That fills the
// vectors however few windows a row has, but loads each lane alone, as do strides above 2 anyway.
static inline bool ts_pools_across_planes(const Window *window, int64_t planes, int64_t lanes) {
    if (planes <= window->x.positions)
        return false;
    if (window->x.stride > 2)
        return window->x.positions < 2 * lanes;
    return 2 * window->x.positions < lanes;
}

// Planes are contiguous and follow each other.
typedef struct {
    // Makes a row of `patches` for each plane and tap, which holds what that tap sees at each position of the region.
    // The rows are `row_stride` elements apart.
    void (*im2col)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *,
                   const WindowRegion *);
    // The transpose: adds each element of the patches to where it would have come from.
    void (*col2im)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *,
                   const WindowRegion *);

    void (*copy_planes)(const PlaneCopy *);
    // Sets or adds to each filter's output the sum of the shifted rows, by its weights.
    void (*weigh_rows)(const ShiftedRows *, FilterBlock *, bool accumulate);
    // Adds to each weight the dot product of its shifted row with its filter's output, which has zeros after its end.
    void (*correlate_rows)(const ShiftedRows *, FilterBlock *);

    // Pooling has no padding or dilation. The argmax of a window is its first greatest element, or its last NaN.

    // Gives the element of `values` that lies at the argmax of each window of x.
    void (*max_pool)(void *out, const void *x, const void *values, int64_t planes, const Window *);
    // The transpose: `out` is shaped as x, and each element is the sum of the values of the windows whose argmax it is.
    void (*max_unpool)(void *out, const void *x, const void *values, int64_t planes, const Window *);

    void (*avg_pool)(void *out, const void *x, int64_t planes, const Window *);
    // The transpose: shares each value equally among the elements of its window.
    void (*avg_pool_grad)(void *out, const void *values, int64_t planes, const Window *);
} WindowLoops;

typedef struct WindowKernels {
    WindowLoops of[2]; // f32 and f64
} WindowKernels;

#endif
