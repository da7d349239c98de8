// Work on all threads that can fail.
#ifndef TENSOR_FORMATS_PARQUET_TASKS_H
#define TENSOR_FORMATS_PARQUET_TASKS_H

#include "tensor/core/pool.h"

typedef bool (*FallibleTask)(void *context, int64_t index, int worker);

// As ts_parallel. If tasks fail, the caller gets the error of the earliest, and later ones may be skipped.
bool ts_parallel_checked(int64_t count, FallibleTask task, void *context);

#endif
