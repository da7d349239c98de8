// Sorting rows.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/backend/primitives/reduce.h"
#include "tensor/core/pool.h"

enum {
    TASK_ELEMENTS = 1 << 12,
    MAX_RANKS = 64, // for more, a whole sort is no slower than a selection
};

typedef enum {
    SORT_WHOLE,      // straight into the result
    SORT_AND_PICK,   // in scratch memory, as far as is needed, and then the wanted places are copied
    SORT_FEW_LEADING // by ts_leading_positions
} SortMethod;

typedef struct {
    SortMethod method;
    const Tensor *x;
    const int64_t *ranks; // NULL for the leading places
    int64_t *out, *scratch;
    int64_t rows, rows_per_task, tasks;
    int64_t length, width; // of a row of x, and of the result
    int64_t scratch_length;
    SortRequest request;
} SortJob;

static void sort_row(const SortJob *job, int64_t row, int64_t *scratch) {
    DType dtype = job->x->dtype;
    const char *x = job->x->data + row * job->length * ts_dtype_size(dtype);
    int64_t *out = job->out + row * job->width;
    if (job->method == SORT_FEW_LEADING) {
        ts_leading_positions(out, job->width, dtype, x, job->length, job->request.descending);
    } else if (job->method == SORT_WHOLE) {
        ts_sort_positions(out, scratch, dtype, x, job->length, &job->request);
    } else {
        ts_sort_positions(scratch, scratch + job->length, dtype, x, job->length, &job->request);
        for (int64_t i = 0; i < job->width; i++)
            out[i] = scratch[job->ranks ? job->ranks[i] : i];
    }
}

static void sort_task(void *context, int64_t index, int worker) {
    const SortJob *job = context;
    int64_t first = index * job->rows_per_task;
    int64_t end = ts_min(first + job->rows_per_task, job->rows);
    int64_t *scratch = job->scratch + ts_scratch_area(job->tasks, index, worker) * (size_t)job->scratch_length;
    for (int64_t row = first; row < end; row++)
        sort_row(job, row, scratch);
}

static void choose_method(SortJob *job) {
    job->method = SORT_AND_PICK;
    job->scratch_length = 2 * job->length;
    if (job->ranks && job->width > MAX_RANKS) {
        job->request.leading = job->length;
    } else if (job->ranks) {
        job->request.ranks = job->ranks;
        job->request.rank_count = job->width;
    } else if (job->width == job->length) {
        job->method = SORT_WHOLE;
        job->scratch_length = job->length;
    } else if (job->width <= TS_FEW_LEADING && ts_key_is_whole(job->x->dtype)) {
        job->method = SORT_FEW_LEADING;
        job->scratch_length = 0;
    }
}

bool ts_cpu_argsort(const Call *call, Tensor *out) {
    const SortAttrs *attrs = call->attrs;
    const Tensor *x = call->in[0];
    assert(x->contiguous);
    SortJob job = {.x = x,
                   .out = ts_i64_elements(out),
                   .length = ts_dim(x, -1),
                   .width = ts_dim(out, -1),
                   .request = {.descending = attrs->descending, .leading = attrs->leading}};
    if (call->count > 1)
        job.ranks = ts_i64_elements(call->in[1]);
    job.rows = out->size / job.width;
    job.rows_per_task = ts_pieces(TASK_ELEMENTS, job.length);
    job.tasks = ts_pieces(job.rows, job.rows_per_task);
    choose_method(&job);
    job.scratch = ts_alloc_array((size_t)job.scratch_length, (size_t)ts_scratch_areas(job.tasks) * sizeof(int64_t));
    if (!job.scratch)
        return false;
    bool ok = ts_parallel(job.tasks, sort_task, &job);
    ts_free(job.scratch);
    return ok;
}
