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
} Copy;

static void copy_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Copy *copy = context;
    int64_t start = task * copy->task_size;
    int64_t count = ts_min(copy->task_size, copy->tensor->size - start);
    char *out = copy->destination + start * copy->layout.bytes;
    const void *elements = ts_layout_read(&copy->layout, copy->tensor->data, start, count, out);
    if (elements != out)
        memcpy(out, elements, (size_t)(count * copy->layout.bytes));
}

void ts_copy_out(void *destination, const Tensor *tensor) {
    assert(ts_is_on_host(tensor));
    if (tensor->size == 0)
        return;
    if (tensor->contiguous && ts_bytes(tensor) <= COPY_TASK_BYTES) {
        memcpy(destination, tensor->data, ts_bytes(tensor));
        return;
    }
    Copy copy;
    copy.destination = destination;
    copy.tensor = tensor;
    copy.task_size = COPY_TASK_BYTES / ts_dtype_size(tensor->dtype);
    ts_layout_init(&copy.layout, tensor, &tensor->shape);
    ts_parallel_whole(ts_pieces(tensor->size, copy.task_size), copy_task, &copy);
}

bool ts_cpu_copy(const Call *call, Tensor *out) {
    ts_copy_out(out->data, call->in[0]);
    ts_cpu_count_strings(out);
    return true;
}
