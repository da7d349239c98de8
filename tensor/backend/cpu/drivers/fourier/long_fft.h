// One long Fourier transform, made of many short ones. All threads share those, and they fit in the caches.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_FOURIER_LONG_FFT_H
#define TENSOR_BACKEND_CPU_DRIVERS_FOURIER_LONG_FFT_H

#include "tensor/backend/primitives/linalg.h"
#include "tensor/core/dtype.h"

// The least length that gains by it.
enum { TS_LONG_FFT = 1 << 18 };

// The arrays are apart. The length is at least 8.
bool ts_long_fft(DType real, const FftAttrs *attrs, const void *in, void *out);

#endif
