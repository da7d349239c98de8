// Deciding which kernels get native code. A kernel does once the work that this would have saved, counted over all its
// launches, is what compiling it costs. So a short program compiles nothing, and a long one loses at most that much.
#ifndef TENSOR_BACKEND_CPU_NATIVE_HOT_KERNELS_H
#define TENSOR_BACKEND_CPU_NATIVE_HOT_KERNELS_H

#include "tensor/backend/cpu/native/kernel_text.h"
#include "tensor/backend/cpu/native/units.h"

// A smaller launch takes little longer than finding its native code would.
enum { NATIVE_MIN_SIZE = 4096 };

typedef struct {
    KernelEntry entry; // NULL if the kernel is to be interpreted
    int columns;
    bool adds;        // it computes the totals of a short sum, and not their terms
    NativeUnit *unit; // held, for ts_native_release
} NativeKernel;

// Counts some launches of a kernel, and gives its native code if it is hot. With `bypasses` the code may use
// non-temporal stores, and then needs outputs and a `start` that are aligned to TS_ALIGNMENT bytes and elements.
NativeKernel ts_native_kernel(const IrKernel *kernel, int64_t launches, bool bypasses);

#endif
