// Plans of FFTW, which is loaded on first need.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_FOURIER_PLANS_H
#define TENSOR_BACKEND_CPU_DRIVERS_FOURIER_PLANS_H

#include "tensor/backend/primitives/linalg.h"
#include "tensor/core/dtype.h"

// Transforms of some consecutive rows, from one array to another. Only FFT_TO_REAL spoils its input.
typedef struct {
    DType real; // f32 or f64
    FftKind kind;
    int n, rows;
} FftShape;

typedef struct {
    FftShape shape;
    void *handle;
    void (*execute)(void *handle, const void *in, void *out);
    int (*misalignment)(const void *array); // A plan holds only for arrays for which this is 0.
} FftwPlan;

// The arrays start on cache lines, have room for the rows, and are not touched. The plan stays valid until several
// others have been asked for. It belongs to the main thread.
const FftwPlan *ts_fftw_plan(FftShape shape, void *in, void *out);

// Executes a plan, and divides the result. Any thread may.
void ts_fftw_execute(const FftwPlan *plan, const void *in, void *out, int64_t divisor);

// FFTW aborts if it cannot allocate, so this fails if it might, with rows of that length on that many threads.
bool ts_fftw_has_room(FftShape shape, int threads);

#endif
