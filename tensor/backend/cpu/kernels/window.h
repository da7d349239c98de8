// Kernels that slide a window over the planes of images, for convolution and pooling.
#ifndef TENSOR_BACKEND_CPU_KERNELS_WINDOW_H
#define TENSOR_BACKEND_CPU_KERNELS_WINDOW_H

#include "tensor/backend/primitives/nn.h"

// A rectangle of a window's positions.
typedef struct {
    int64_t top, height, left, width;
} WindowRegion;

// `unfold` may write this far past the end of a row.
enum { TS_UNFOLD_SLACK_BYTES = 64 };

// Planes are contiguous and follow each other.
typedef struct {
    // Makes a row of `patches` for each plane and tap, which holds what that tap sees at each position of the region.
    // The rows are `row_stride` elements apart.
    void (*unfold)(void *patches, int64_t row_stride, const void *x, int64_t planes, const Window *,
                   const WindowRegion *);
    // The transpose: adds each element of the patches to where it would have come from.
    void (*fold)(void *x, const void *patches, int64_t row_stride, int64_t planes, const Window *,
                 const WindowRegion *);

    // Pooling has no padding or dilation. The winner of a window is its first greatest element, or its last NaN.

    // Gives the element of `values` that lies where the winner does in x.
    void (*pick_winners)(void *out, const void *x, const void *values, int64_t planes, const Window *);
    // The transpose: `out` is shaped as x, and holds the sum of the values of the windows that an element wins.
    void (*reward_winners)(void *out, const void *x, const void *values, int64_t planes, const Window *);

    void (*average)(void *out, const void *x, int64_t planes, const Window *);
    // The transpose: shares each value equally among the elements of its window.
    void (*share)(void *out, const void *values, int64_t planes, const Window *);
} WindowLoops;

typedef struct WindowKernels {
    WindowLoops of[2]; // f32 and f64
} WindowKernels;

#endif
