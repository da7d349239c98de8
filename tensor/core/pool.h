// The thread pool.
//
// Callers cut work into tasks by its size alone, never by the number of threads, and combine partial results in task
// order. That keeps every result the same for every thread count.
#ifndef TENSOR_CORE_POOL_H
#define TENSOR_CORE_POOL_H

#include <stdbool.h>
#include <stdint.h>

enum { TS_MAX_THREADS = 256 };

// `worker` is below ts_threads(), and no two tasks run at once with the same one, so it can pick a scratch area.
// A task has 1 MB of stack.
typedef void (*Task)(void *context, int64_t index, int worker);

// Runs tasks 0 to count - 1. Each thread starts on its own consecutive share, which keeps data in the same core's cache
// from one call to the next, and then helps the others. A call from inside a task runs on that thread alone.
// An interrupt skips the tasks that have not started, and makes the call fail.
bool ts_parallel(int64_t count, Task task, void *context);

// As ts_parallel, on no more than that many threads.
bool ts_parallel_among(int max_threads, int64_t count, Task task, void *context);

// As ts_parallel, but never stops early. For work that overwrites a value in place.
void ts_parallel_whole(int64_t count, Task task, void *context);

// By default, as many threads as affinity and the control group allow. They start on first need.
int ts_threads(void);
void ts_set_threads(int count);

// Ends the workers. They start again if needed.
void ts_pool_stop(void);

#endif
