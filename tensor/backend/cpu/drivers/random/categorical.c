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
} CategoricalJob;

static void tabulate(double *table, const void *weights, DType dtype, int64_t rows, int64_t classes) {
    ts_kernels->cast->cast[dtype][TS_F64](table, weights, NULL, NULL, rows * classes);
    for (int64_t r = 0; r < rows; r++, table += classes)
        for (int64_t c = 1; c < classes; c++)
            table[c] += table[c - 1];
}

// With few draws this makes them, and otherwise it fills in the rows of the table.
static void rows_task(void *context, int64_t task, int worker) {
    const CategoricalJob *job = context;
    DType dtype = job->weights->dtype;
    int64_t first = task * job->task_rows;
    int64_t rows = ts_min(job->task_rows, job->rows - first);
    char *scratch = job->scratch + (size_t)worker * job->scratch_bytes;
    const void *weights = job->weights->data + first * job->classes * ts_dtype_size(dtype);
    if (job->logarithms) {
        ts_kernels->softmax->of[ts_precision_index(dtype)].softmax(scratch + job->sums_bytes, weights, rows,
                                                                   job->classes);
        weights = scratch + job->sums_bytes;
    }
    if (job->table) {
        tabulate(job->table + first * job->classes, weights, dtype, rows, job->classes);
        return;
    }
    for (int64_t at = first; at < job->draws * job->rows; at += job->rows)
        ts_kernels->random->choose[ts_precision_index(dtype)](job->out + at, weights, job->uniforms + at, rows,
                                                              job->classes, (double *)scratch);
}

// The first class whose running sum exceeds the fraction of the total, or reaches the total if rounding leaves none.
static int64_t search_table(const double *sums, int64_t classes, double fraction) {
    double total = sums[classes - 1];
    double target = fraction * total;
    if (target >= total)
        target = nextafter(total, 0);
    int64_t low = 0;
    for (int64_t span = classes; span > 1; span -= span / 2)
        low += (sums[low + span / 2 - 1] <= target) * (span / 2);
    return low;
}

static void draws_task(void *context, int64_t task, int worker) {
    (void)worker;
    const CategoricalJob *job = context;
    int64_t first = task * TASK_DRAWS;
    int64_t end = ts_min(first + TASK_DRAWS, job->draws * job->rows);
    int64_t row = first % job->rows;
    for (int64_t i = first; i < end; i++) {
        job->out[i] = search_table(job->table + row * job->classes, job->classes, job->uniforms[i]);
        row++;
        if (row == job->rows)
            row = 0;
    }
}

static bool choose_classes(CategoricalJob *job) {
    int64_t row_tasks = ts_pieces(job->rows, job->task_rows);
    if (job->draws <= FEW_DRAWS)
        return ts_parallel(row_tasks, rows_task, job);
    job->table = ts_alloc_array((size_t)job->weights->size, sizeof(double));
    if (!job->table)
        return false;
    bool ok = ts_parallel(row_tasks, rows_task, job);
    if (ok)
        ok = ts_parallel(ts_pieces(job->draws * job->rows, TASK_DRAWS), draws_task, job);
    ts_free(job->table);
    return ok;
}

bool ts_cpu_categorical(const Call *call, Tensor *out) {
    const Tensor *weights = call->in[0];
    int64_t classes = ts_dim(weights, -1);
    int64_t rows = weights->size / classes;
    assert(weights->contiguous && out->size % rows == 0);
    CategoricalJob job = {
        .weights = weights,
        .logarithms = *(const bool *)call->attrs,
        .rows = rows,
        .classes = classes,
        .draws = out->size / rows,
        .task_rows = ts_clamp(TASK_WEIGHTS / classes, 1, rows),
        .uniforms = ts_f64_elements(call->in[1]),
        .out = ts_i64_elements(out),
        .sums_bytes = (size_t)ts_whole_lines(ts_pieces(classes, CHOICE_GROUP) * (int64_t)sizeof(double)),
    };
    job.scratch_bytes = job.sums_bytes;
    if (job.logarithms)
        job.scratch_bytes += (size_t)ts_whole_lines(job.task_rows * classes * ts_dtype_size(weights->dtype));

    void *block = ts_alloc_array((size_t)ts_threads(), job.scratch_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.scratch = ts_align(block);
    bool ok = choose_classes(&job);
    ts_free(block);
    return ok;
}
