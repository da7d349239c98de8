// Sorting rows.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"

enum {
    SORT_TASK = 1 << 12, // elements
    MAX_RANKS = 64,      // for more, a whole sort is no slower than a selection
};

typedef struct {
    const Tensor *x;
    const int64_t *ranks; // NULL for the leading places
    int64_t *out, *scratch;
    int64_t rows, rows_per_task, length, width, scratch_length;
    SortRequest request;
} SortJob;

static void sort_row(const SortJob *job, int64_t row, int64_t *scratch) {
    DType dtype = job->x->dtype;
    const char *x = job->x->data + row * job->length * ts_dtype_size(dtype);
    int64_t *out = job->out + row * job->width;
    if (job->scratch_length == 0) {
        ts_leading_positions(out, job->width, dtype, x, job->length, job->request.descending);
    } else if (job->scratch_length == job->length) {
        ts_sort_positions(out, scratch, dtype, x, job->length, &job->request);
    } else {
        ts_sort_positions(scratch, scratch + job->length, dtype, x, job->length, &job->request);
        for (int64_t i = 0; i < job->width; i++)
            out[i] = scratch[job->ranks ? job->ranks[i] : i];
    }
}

static void sort_task(void *context, int64_t index, int worker) {
    const SortJob *job = context;
    int64_t first = index * job->rows_per_task, end = ts_min(first + job->rows_per_task, job->rows);
    // With fewer tasks than threads, each task has a scratch area.
    int64_t area = ts_pieces(job->rows, job->rows_per_task) < ts_threads() ? index : worker;
    for (int64_t row = first; row < end; row++)
        sort_row(job, row, job->scratch + area * job->scratch_length);
}

bool ts_cpu_argsort(const Call *call, Tensor *out) {
    const SortAttrs *order = call->attrs;
    const Tensor *x = call->in[0];
    int64_t length = ts_dim(x, -1), width = ts_dim(out, -1);
    SortJob job = {.x = x,
                   .ranks = call->count > 1 ? (const int64_t *)call->in[1]->data : NULL,
                   .out = (int64_t *)out->data,
                   .rows = out->size / width,
                   .rows_per_task = ts_pieces(SORT_TASK, length),
                   .length = length,
                   .width = width,
                   .scratch_length = 2 * length,
                   .request = {.descending = order->descending, .leading = order->leading}};
    if (job.ranks && width > MAX_RANKS) {
        job.request.leading = length;
    } else if (job.ranks) {
        job.request.ranks = job.ranks;
        job.request.rank_count = width;
    } else if (width == length) {
        job.scratch_length = length;
    } else if (width <= TS_FEW_LEADING && ts_key_is_whole(x->dtype)) {
        job.scratch_length = 0;
    }
    int64_t tasks = ts_pieces(job.rows, job.rows_per_task);
    job.scratch = ts_alloc_array((size_t)job.scratch_length, (size_t)ts_min(tasks, ts_threads()) * sizeof(int64_t));
    bool ok = job.scratch && ts_parallel(tasks, sort_task, &job) && ts_keep_going();
    ts_free(job.scratch);
    return ok;
}
