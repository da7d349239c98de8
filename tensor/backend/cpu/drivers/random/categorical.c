// Drawing from categorical distributions, by inverting their running sums.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/random.h"
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/core/pool.h"

enum {
    TASK_WEIGHTS = 8192, // whole rows, at least one, with about this many weights make a task
    TASK_DRAWS = 8192,
    FEW_DRAWS = 8, // up to this many per row, searching the weights again is cheaper than tabulating their sums
};

typedef struct {
    const Tensor *weights;
    bool logarithms;
    int64_t rows, classes, draws; // `draws` for each row
    int64_t task_rows;
    const double *uniforms;
    int64_t *out;
    char *scratch; // for each worker, the sums of a row's groups and then a task's weights
    size_t sums_bytes, scratch_bytes;
    double *table; // the running sums of every row, if there are many draws
} Choices;

static void tabulate(double *table, const void *weights, DType dtype, int64_t rows, int64_t classes) {
    ts_kernels->cast->cast[dtype][TS_F64](table, weights, NULL, NULL, rows * classes);
    for (int64_t r = 0; r < rows; r++, table += classes)
        for (int64_t c = 1; c < classes; c++)
            table[c] += table[c - 1];
}

static void process_rows(void *context, int64_t task, int worker) {
    const Choices *job = context;
    DType dtype = job->weights->dtype;
    int64_t first = task * job->task_rows, rows = ts_min(job->task_rows, job->rows - first);
    char *scratch = job->scratch + (size_t)worker * job->scratch_bytes;
    const void *weights = job->weights->data + first * job->classes * ts_dtype_size(dtype);
    if (job->logarithms) {
        ts_kernels->softmax->of[dtype == TS_F64].softmax(scratch + job->sums_bytes, weights, rows, job->classes);
        weights = scratch + job->sums_bytes;
    }
    if (job->table) {
        tabulate(job->table + first * job->classes, weights, dtype, rows, job->classes);
        return;
    }
    for (int64_t at = first; at < job->draws * job->rows; at += job->rows)
        ts_kernels->random->choose[dtype == TS_F64](job->out + at, weights, job->uniforms + at, rows, job->classes,
                                                    (double *)scratch);
}

// The first class whose running sum exceeds the fraction of the total, or reaches the total if rounding leaves none.
static int64_t search_table(const double *sums, int64_t classes, double fraction) {
    double total = sums[classes - 1], target = fraction * total;
    if (target >= total)
        target = nextafter(total, 0);
    int64_t low = 0;
    for (int64_t span = classes; span > 1; span -= span / 2)
        low += (sums[low + span / 2 - 1] <= target) * (span / 2);
    return low;
}

static void search_draws(void *context, int64_t task, int worker) {
    (void)worker;
    const Choices *job = context;
    int64_t first = task * TASK_DRAWS, end = ts_min(first + TASK_DRAWS, job->draws * job->rows);
    for (int64_t i = first, row = first % job->rows; i < end; i++, row = row + 1 < job->rows ? row + 1 : 0)
        job->out[i] = search_table(job->table + row * job->classes, job->classes, job->uniforms[i]);
}

static size_t whole_lines(int64_t bytes) {
    return (size_t)ts_pieces(bytes, TS_ALIGNMENT) * TS_ALIGNMENT;
}

bool ts_cpu_categorical(const Call *call, Tensor *out) {
    const Tensor *weights = call->in[0];
    int64_t classes = ts_dim(weights, -1), rows = weights->size / classes;
    Choices job = {
        .weights = weights,
        .logarithms = *(const bool *)call->attrs,
        .rows = rows,
        .classes = classes,
        .draws = out->size / rows,
        .task_rows = ts_min(rows, ts_max(1, TASK_WEIGHTS / classes)),
        .uniforms = (const double *)call->in[1]->data,
        .out = (int64_t *)out->data,
        .sums_bytes = whole_lines(ts_pieces(classes, CHOICE_GROUP) * (int64_t)sizeof(double)),
    };
    job.scratch_bytes = job.sums_bytes;
    if (job.logarithms)
        job.scratch_bytes += whole_lines(job.task_rows * classes * ts_dtype_size(weights->dtype));

    void *block = ts_alloc_array((size_t)ts_threads(), job.scratch_bytes + TS_ALIGNMENT);
    bool ok = block && (job.draws <= FEW_DRAWS || (job.table = ts_alloc_array((size_t)weights->size, sizeof(double))));
    if (ok) {
        job.scratch = ts_align(block);
        ok = ts_parallel(ts_pieces(rows, job.task_rows), process_rows, &job) &&
             (!job.table || ts_parallel(ts_pieces(out->size, TASK_DRAWS), search_draws, &job));
    }
    ts_free(job.table);
    ts_free(block);
    return ok;
}
