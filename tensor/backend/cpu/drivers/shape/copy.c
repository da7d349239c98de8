// Copying a view to contiguous memory, on all threads.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/layout.h"
#include "tensor/core/pool.h"

enum { COPY_TASK_BYTES = 256 << 10 };

typedef struct {
    char *destination;
    const Tensor *tensor;
    RunLayout layout;
    int64_t task_size;
} CopyJob;

static void copy_task(void *context, int64_t task, int worker) {
    (void)worker;
    const CopyJob *job = context;
    int64_t start = task * job->task_size;
    int64_t count = ts_min(job->task_size, job->tensor->size - start);
    char *out = job->destination + start * job->layout.bytes;
    const void *elements = ts_layout_read(&job->layout, job->tensor->data, start, count, out);
    if (elements != out)
        memcpy(out, elements, (size_t)(count * job->layout.bytes));
}

// Completes a job and gives its number of tasks, or does a small one at once and gives 0.
static int64_t divide_work(CopyJob *job, void *destination, const Tensor *tensor) {
    assert(ts_is_on_host(tensor));
    if (tensor->size == 0)
        return 0;
    if (tensor->contiguous && ts_bytes(tensor) <= COPY_TASK_BYTES) {
        memcpy(destination, tensor->data, ts_bytes(tensor));
        return 0;
    }
    job->destination = destination;
    job->tensor = tensor;
    job->task_size = ts_even_share(tensor->size, COPY_TASK_BYTES / ts_dtype_size(tensor->dtype), TS_ALIGNMENT);
    ts_layout_init(&job->layout, tensor, &tensor->shape);
    return ts_pieces(tensor->size, job->task_size);
}

void ts_copy_out(void *destination, const Tensor *tensor) {
    CopyJob job;
    int64_t tasks = divide_work(&job, destination, tensor);
    if (tasks > 0)
        ts_parallel_whole(tasks, copy_task, &job);
}

bool ts_copy_unless_interrupted(void *destination, const Tensor *tensor) {
    CopyJob job;
    int64_t tasks = divide_work(&job, destination, tensor);
    return tasks == 0 || ts_parallel(tasks, copy_task, &job);
}

bool ts_cpu_copy(const Call *call, Tensor *out) {
    bool ok = ts_copy_unless_interrupted(out->data, call->in[0]);
    ts_cpu_count_strings(out);
    return ok;
}
