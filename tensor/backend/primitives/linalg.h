// The attributes of the primitives of linear algebra.
#ifndef TENSOR_BACKEND_PRIMITIVES_LINALG_H
#define TENSOR_BACKEND_PRIMITIVES_LINALG_H

#include <stdint.h>

typedef enum { FFT_FORWARD, FFT_BACKWARD, FFT_FROM_REAL, FFT_TO_REAL, FFT_KINDS } FftKind;

// A Fourier transform works on the last axis.
typedef struct {
    int64_t kind;    // an FftKind
    int64_t n;       // the length of the signal
    int64_t divisor; // of the result
} FftAttrs;

// Which part of a matrix is read.
typedef enum { FORM_FULL, FORM_LOWER, FORM_UPPER } MatrixForm;

typedef struct {
    int form;   // a MatrixForm
    int strict; // whether a singular matrix is an error
} SystemAttrs;

#endif
