// OpenBLAS, which also holds LAPACK. Loading it takes longer than all the rest of start-up, so that waits for first
// need.
//
// It runs single-threaded, because its own threads spin when idle and change the rounding. Its functions may be called
// from the tasks of ts_blas_parallel; those declared here belong to the main thread.
#ifndef TENSOR_BACKEND_CPU_BLAS_H
#define TENSOR_BACKEND_CPU_BLAS_H

#include "tensor/core/pool.h"

// Cast it to the function's real type.
typedef void (*BlasFunction)(void);

// Finds a function such as "cblas_zgemm" or "dgesv_", and readies the library for that many tasks. Fails if the
// library is missing, or if there is no address space for its work buffers.
BlasFunction ts_blas_function(const char *name, int64_t tasks);

// As ts_parallel, for tasks that call such a function. It uses no more threads than the library can serve at once.
bool ts_blas_parallel(int64_t count, Task task, void *context);

// The name of the kernels that the library chose for this processor, or NULL if it cannot be loaded.
const char *ts_blas_core(void);

#endif
