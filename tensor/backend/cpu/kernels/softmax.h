// Kernels of the softmax family. `out` may be the same as any one input.
#ifndef TENSOR_BACKEND_CPU_KERNELS_SOFTMAX_H
#define TENSOR_BACKEND_CPU_KERNELS_SOFTMAX_H

#include <stdbool.h>
#include <stdint.h>

// The most columns that the column kernels take at once.
enum { SOFTMAX_COLUMNS = 256 };

typedef struct {
    // These work along each row of a contiguous [rows, length] block. The gradients take the forward result, y.
    void (*softmax)(void *out, const void *x, int64_t rows, int64_t length);
    void (*log_softmax)(void *out, const void *x, int64_t rows, int64_t length);
    void (*softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length);
    void (*log_softmax_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length);

    // The same down each column of a [rows, length] block whose rows are `stride` elements apart.
    void (*columns)(void *out, const void *x, int64_t rows, int64_t length, int64_t stride, bool logarithm);
    void (*columns_grad)(void *out, const void *y, const void *dy, int64_t rows, int64_t length, int64_t stride,
                         bool logarithm);

    // Sets losses[r] to -log_softmax(row r)[ids[r]].
    void (*cross_entropy)(void *losses, const void *x, const int64_t *ids, int64_t rows, int64_t length);
    // Its gradient: row r is weights[r * weight_step] * (softmax - one_hot), or zeros if that weight is 0.
    // The step is 0 or 1.
    void (*cross_entropy_grad)(void *out, const void *x, const int64_t *ids, const void *weights, int64_t weight_step,
                               int64_t rows, int64_t length);
} SoftmaxLoops;

typedef struct SoftmaxKernels {
    SoftmaxLoops of[2]; // f32, then f64
} SoftmaxKernels;

#endif
