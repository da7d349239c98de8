// Sorting. The operation finds only positions, along the last axis. Values are then gathered,
// which gives them their gradients.
#include "tensor/ops/reduce/sort.h"

#include <inttypes.h>

#include "tensor/backend/cpu/kernels/order.h"
#include "tensor/core/pool.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/view.h"

enum {
    SORT_TASK = 1 << 12, // elements
    MOST_RANKS = 64,     // for more, a whole sort is no slower than a selection
};

// The result has the first `leading` places of the sorted order or, if there is a second input, the places in that
// vector.
typedef struct {
    int64_t leading;
    int64_t descending;
} Order;

static bool order_infer(const Call *call, TensorType *out) {
    out->type.dtype = TS_I64;
    out->shape.dim[out->shape.rank - 1] = call->count > 1 ? call->in[1]->size : ((const Order *)call->attrs)->leading;
    return true;
}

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

static bool order_run(const Call *call, Tensor *out) {
    const Order *order = call->attrs;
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
    if (job.ranks && width > MOST_RANKS) {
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

static Tensor *order_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (call->count == 1 || !batched[1])
        return ts_apply(call->op, call->in, call->count, call->attrs);
    TmpMark mark = ts_tmp_mark();
    Tensor *sorted = ts_tmp(ts_argsort(call->in[0], -1, ((const Order *)call->attrs)->descending));
    Tensor *ranks = ts_tmp(ts_batched_input(call, batched, 1, ts_rank(y)));
    return ts_tmp_end(mark, ts_take_along(batched[0] ? sorted : ts_tmp(ts_expand_dims(sorted, 0)), ranks, -1));
}

TS_OP(order_op) = {
    .name = "argsort",
    .attrs_size = sizeof(Order),
    .infer = order_infer,
    .run = order_run,
    .batch = order_batch,
};

Tensor *ts_argsort_first(Tensor *x, int64_t count, bool descending) {
    return TS_APPLY(&order_op, (&(Order){count, descending}), x);
}

Tensor *ts_argsort_at(Tensor *x, Tensor *ranks) {
    return TS_APPLY(&order_op, &(Order){0}, x, ranks);
}

Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending) {
    int along;
    if (!x || !ts_axis(axis, ts_rank(x), &along))
        return NULL;
    if (along == ts_rank(x) - 1)
        return ts_argsort_first(x, ts_dim(x, along), descending);
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort_first(ts_tmp(ts_move_axis(x, along, -1)), ts_dim(x, along), descending));
    return ts_tmp_end(mark, ts_move_axis(order, -1, along));
}

Tensor *ts_sort(Tensor *x, int64_t axis, bool descending) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, ts_take_along(x, ts_tmp(ts_argsort(x, axis, descending)), axis));
}

Tensor *ts_top_positions(Tensor *x, int64_t k) {
    if (!x)
        return NULL;
    if (ts_rank(x) == 0 || k < 0 || k > ts_dim(x, -1))
        return ts_fail_null("cannot take %" PRId64 " from the last axis of a tensor of shape %s", k,
                            TS_SHOW(&x->shape));
    return ts_argsort_first(x, k, true);
}
