#include "tensor/formats/parquet/tasks.h"

#include <pthread.h>
#include <stdio.h>

#include "tensor/core/error.h"

// An error is recorded only for the thread that met it, so it is copied here.
typedef struct {
    FallibleTask task;
    void *context;
    _Atomic int64_t first_failed; // the count of tasks, until one fails
    pthread_mutex_t lock;
    Status status;
    char message[TS_MESSAGE_MAX];
} CheckedJob;

static void run_task(void *context, int64_t index, int worker) {
    CheckedJob *job = context;
    if (index > job->first_failed || job->task(job->context, index, worker))
        return;
    pthread_mutex_lock(&job->lock);
    if (index < job->first_failed) {
        job->first_failed = index;
        job->status = ts_error_status();
        snprintf(job->message, sizeof job->message, "%s", ts_error_message());
    }
    pthread_mutex_unlock(&job->lock);
}

bool ts_parallel_checked(int64_t count, FallibleTask task, void *context) {
    CheckedJob job = {.task = task, .context = context, .first_failed = count, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!ts_parallel(count, run_task, &job))
        return false;
    return job.first_failed == count || ts_fail_as(job.status, "%s", job.message);
}
