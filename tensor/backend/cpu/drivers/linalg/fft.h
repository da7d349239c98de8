// Runs FFTW, which is loaded on first need, over consecutive rows. Nothing is scaled.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_LINALG_FFT_H
#define TENSOR_BACKEND_CPU_DRIVERS_LINALG_FFT_H

#include "tensor/core/tensor.h"

typedef enum { FFT_FORWARD, FFT_BACKWARD, FFT_FROM_REAL, FFT_TO_REAL, FFT_KINDS } FftKind;

// Transforms the last axis of a contiguous tensor. `n` is the length of the signal, not of half a spectrum.
bool ts_fftw_rows(FftKind kind, int64_t n, const Tensor *in, Tensor *out);

#endif
