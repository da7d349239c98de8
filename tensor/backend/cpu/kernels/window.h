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

// A direct convolution takes this many filters at a time. It reads and writes its rows in units of so many elements.
enum { TS_FILTER_BLOCK = 8, TS_SHIFTED_UNIT = 48, TS_CORRELATED_ROWS = 9 };

// What the taps of a direct convolution see: `count` rows of `length` elements, which start at `shifts` in the planes.
// Each filter has a row of that length too, and those lie `filter_stride` apart.
typedef struct {
    const void *planes;
    const int64_t *shifts;
    int64_t count, length, filter_stride;
} ShiftedRows;

// Planes are contiguous and follow each other.
typedef struct {
    // Makes a row of `patches` for each plane and tap, which holds what that tap sees at each position of the region.
    // The rows are `row_stride` elements apart.
    void (*im2col)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *,
                   const WindowRegion *);
    // The transpose: adds each element of the patches to where it would have come from.
    void (*col2im)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *,
                   const WindowRegion *);

    void (*copy_rows)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int64_t rows, int64_t width);
    // Sets or adds to one unit of each filter's row: the sum of the shifted rows, by the weights [count, filters].
    void (*weigh_rows)(const ShiftedRows *, int64_t start, const void *weights, void *out, bool accumulate);
    // Adds to `out`, [filters, count], the dot product of each filter's row of dy with TS_CORRELATED_ROWS of the
    // shifted rows. After its end a row of dy has zeros, and those rows fill a block.
    void (*correlate_rows)(const ShiftedRows *, int64_t start, const void *dy, int64_t filters, void *out);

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
