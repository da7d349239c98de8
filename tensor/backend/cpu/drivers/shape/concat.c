// Concatenation.
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/core/pool.h"

// Rows are filled a block at a time, so that a block stays in the cache while narrow parts are written into it.
enum { TASK_BYTES = 128 << 10 };

// Each part and the result are seen as matrices, whose rows run over the axes before the joined one.
typedef struct {
    const Call *call;
    char *out;
    int64_t rows, rows_per_task;
    size_t row_bytes;
} ConcatJob;

static inline __attribute__((always_inline)) void copy_rows_of(char *to, size_t to_stride, const char *from,
                                                               size_t bytes, int64_t rows) {
    for (size_t r = 0; r < (size_t)rows; r++)
        memcpy(to + r * to_stride, from + r * bytes, bytes);
}

// For a single column of the usual dtypes, a constant size turns memcpy into a move.
static inline void copy_rows(char *to, size_t to_stride, const char *from, size_t bytes, int64_t rows) {
    if (bytes == 4)
        copy_rows_of(to, to_stride, from, 4, rows);
    else if (bytes == 8)
        copy_rows_of(to, to_stride, from, 8, rows);
    else if (bytes > 0)
        copy_rows_of(to, to_stride, from, bytes, rows);
}

static void concat_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ConcatJob *job = context;
    int64_t first = index * job->rows_per_task;
    int64_t rows = ts_min(job->rows_per_task, job->rows - first);
    char *to = job->out + (size_t)first * job->row_bytes;
    for (int i = 0; i < job->call->count; i++) {
        const Tensor *part = job->call->in[i];
        size_t bytes = ts_bytes(part) / (size_t)job->rows;
        copy_rows(to, job->row_bytes, part->data + (size_t)first * bytes, bytes, rows);
        to += bytes;
    }
}

// With a single row, the parts follow one another whole. A large one is copied on all threads.
static void copy_end_to_end(const Call *call, char *to) {
    for (int i = 0; i < call->count; i++) {
        size_t bytes = ts_bytes(call->in[i]);
        if (bytes > TASK_BYTES)
            ts_copy_out(to, call->in[i]);
        else
            copy_rows(to, 0, call->in[i]->data, bytes, 1);
        to += bytes;
    }
}

static bool copy_parts(const Call *call, Tensor *out) {
    const ConcatAttrs *attrs = call->attrs;
    for (int i = 0; i < call->count; i++)
        assert(ts_is_array_of(call->in[i], out->dtype));
    int64_t rows = ts_shape_product(&out->shape, 0, attrs->axis);
    if (rows == 1) {
        copy_end_to_end(call, out->data);
        return true;
    }
    size_t row_bytes = ts_bytes(out) / (size_t)rows;
    ConcatJob job = {.call = call,
                     .out = out->data,
                     .rows = rows,
                     .rows_per_task = ts_pieces(TASK_BYTES, (int64_t)row_bytes),
                     .row_bytes = row_bytes};
    return ts_parallel(ts_pieces(rows, job.rows_per_task), concat_task, &job);
}

bool ts_cpu_concat(const Call *call, Tensor *out) {
    bool ok = copy_parts(call, out);
    ts_cpu_count_strings(out);
    return ok;
}
