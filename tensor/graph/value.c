// Getting at the value of a tensor, whatever state it is in.
#include <string.h>

#include "tensor/backend/cpu/layout.h"
#include "tensor/compile/defer.h"
#include "tensor/core/pool.h"
#include "tensor/graph/profile.h"
#include "tensor/graph/trace.h"

enum { COPY_TASK_BYTES = 256 << 10 };

static bool compute_lazy(Tensor *tensor) {
    const Call *call = ts_call(tensor);
    for (int i = 0; i < call->count; i++)
        if (!ts_force(call->in[i]))
            return false;
    ProfileMark mark = ts_profile_begin();
    bool ok = ts_run_kernel(call, tensor);
    ts_profile_end(mark, call->op, false);
    if (!ok)
        ts_drop_data(tensor);
    else if (!call->op->lazy)
        ts_node_settle(tensor);
    return ok;
}

bool ts_compute(Tensor *tensor) {
    if (tensor->symbolic)
        return ts_fail_no_value(tensor);
    if (tensor->buffer)
        return ts_fetch(tensor);
    if (ts_is_deferred(tensor))
        return ts_defer_compute(tensor);
    if (tensor->origin && ts_node(tensor)->whole)
        return compute_lazy(tensor);
    return ts_fail("internal error: a gradient rule read a value that its operation does not keep");
}

Tensor *ts_detach(Tensor *tensor) {
    if (!ts_force(tensor))
        return NULL;
    return tensor->origin ? ts_alias(tensor) : ts_retain(tensor);
}

Tensor *ts_values(Tensor *tensor) {
    if (!ts_force(tensor))
        return NULL;
    return tensor->contiguous ? ts_detach(tensor) : ts_duplicate(tensor);
}

Tensor *ts_values_as(Tensor *tensor, DType dtype) {
    if (!tensor || tensor->dtype == dtype)
        return ts_values(tensor);
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_values(ts_tmp(ts_cast(ts_tmp(ts_detach(tensor)), dtype))));
}

typedef struct {
    char *destination;
    const Tensor *tensor;
    RunLayout layout;
    int64_t task_size;
} Copy;

static void copy_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Copy *copy = context;
    int64_t start = task * copy->task_size, count = ts_min(copy->task_size, copy->tensor->size - start);
    char *out = copy->destination + start * copy->layout.bytes;
    const void *elements = ts_layout_read(&copy->layout, copy->tensor->data, start, count, out);
    if (elements != out)
        memcpy(out, elements, (size_t)(count * copy->layout.bytes));
}

void ts_copy_out(void *destination, const Tensor *tensor) {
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

Tensor *ts_duplicate(const Tensor *tensor) {
    Tensor *copy = ts_new(ts_type(tensor), &tensor->shape);
    if (copy) {
        ts_copy_out(copy->data, tensor);
        if (copy->dtype == TS_STR)
            ts_retain_strings(copy);
    }
    return copy;
}
