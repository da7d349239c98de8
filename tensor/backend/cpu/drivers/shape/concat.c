// Concatenation.
#include <stdalign.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/shape.h"
#include "tensor/core/pool.h"

// Rows are filled a block at a time, so that a block stays in the cache while narrow parts are written into it.
enum { TASK_BYTES = 128 << 10, MAX_TASK_ROW_BYTES = 8 << 20 };

// Parts that are single columns are collected side by side in a tile, and transposed from there.
enum { TILE_BYTES = 16 << 10, MAX_COLUMNS = 64, MIN_TILED_ROWS = 64 };

// Each part and the result are seen as matrices, whose rows run over the axes before the joined one.
typedef struct {
    const Call *call;
    char *out;
    int64_t rows, rows_per_task;
    size_t row_bytes;
    int column_bytes; // of each part's row, if they are all one power of two that a transpose can move; else 0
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

static void interleave_columns(const ConcatJob *job, int64_t first, int64_t end) {
    alignas(TS_ALIGNMENT) char tile[TILE_BYTES];
    int64_t bytes = job->column_bytes;
    int64_t tile_rows = TILE_BYTES / (int64_t)job->row_bytes;
    for (int64_t top = first; top < end; top += tile_rows) {
        int64_t rows = ts_min(tile_rows, end - top);
        for (int i = 0; i < job->call->count; i++)
            memcpy(tile + i * rows * bytes, job->call->in[i]->data + top * bytes, (size_t)(rows * bytes));
        char *to = job->out + (size_t)top * job->row_bytes;
        ts_kernels->cast->gather(to, tile, job->column_bytes, rows, 1, job->call->count, rows);
    }
}

static void concat_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ConcatJob *job = context;
    int64_t first = index * job->rows_per_task;
    int64_t rows = ts_min(job->rows_per_task, job->rows - first);
    if (job->column_bytes) {
        interleave_columns(job, first, first + rows);
        return;
    }
    char *to = job->out + (size_t)first * job->row_bytes;
    for (int i = 0; i < job->call->count; i++) {
        const Tensor *part = job->call->in[i];
        size_t bytes = ts_bytes(part) / (size_t)job->rows;
        copy_rows(to, job->row_bytes, part->data + (size_t)first * bytes, bytes, rows);
        to += bytes;
    }
}

// For rows that are too long to be tasks. Each large piece is copied on all threads.
static bool copy_row_by_row(const Call *call, char *to, int64_t rows) {
    for (int64_t row = 0; row < rows; row++) {
        for (int i = 0; i < call->count; i++) {
            const Tensor *part = call->in[i];
            int64_t bytes = (int64_t)ts_bytes(part) / rows;
            Tensor piece = ts_borrowed_vector(TS_U8, part->data + row * bytes, bytes);
            if (!ts_copy_unless_interrupted(to, &piece))
                return false;
            to += bytes;
        }
    }
    return true;
}

static int column_bytes(const Call *call, int64_t rows) {
    if (call->count > MAX_COLUMNS || rows < MIN_TILED_ROWS)
        return 0;
    size_t bytes = ts_bytes(call->in[0]);
    for (int i = 1; i < call->count; i++)
        if (ts_bytes(call->in[i]) != bytes)
            return 0;
    bytes /= (size_t)rows;
    if (bytes > sizeof(int64_t) || (bytes & (bytes - 1)))
        return 0;
    return (int)bytes;
}

static bool copy_parts(const Call *call, Tensor *out) {
    const ConcatAttrs *attrs = call->attrs;
    for (int i = 0; i < call->count; i++)
        assert(ts_is_array_of(call->in[i], out->dtype));
    int64_t rows = ts_shape_product(&out->shape, 0, attrs->axis);
    size_t row_bytes = ts_bytes(out) / (size_t)rows;
    if (rows == 1 || row_bytes > MAX_TASK_ROW_BYTES)
        return copy_row_by_row(call, out->data, rows);
    ConcatJob job = {.call = call,
                     .out = out->data,
                     .rows = rows,
                     .rows_per_task = ts_pieces(TASK_BYTES, (int64_t)row_bytes),
                     .row_bytes = row_bytes,
                     .column_bytes = column_bytes(call, rows)};
    return ts_parallel(ts_pieces(rows, job.rows_per_task), concat_task, &job);
}

bool ts_cpu_concat(const Call *call, Tensor *out) {
    bool ok = copy_parts(call, out);
    ts_cpu_count_strings(out);
    return ok;
}
