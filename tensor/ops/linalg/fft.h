// Discrete Fourier transforms along one axis, with NumPy's signs and scaling.
#ifndef TENSOR_OPS_LINALG_FFT_H
#define TENSOR_OPS_LINALG_FFT_H

#include "tensor/graph/op.h"

Tensor *ts_fft(Tensor *x, int64_t axis);
Tensor *ts_ifft(Tensor *x, int64_t axis);

// From n real numbers to their first n / 2 + 1 frequencies, and from m frequencies to 2 (m - 1) real numbers.
Tensor *ts_rfft(Tensor *x, int64_t axis);
Tensor *ts_irfft(Tensor *x, int64_t axis);

#endif
