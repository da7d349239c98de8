// Cross-entropy with class ids, and its gradient. Neither builds the one-hot labels.
#include <inttypes.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/rows.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

typedef struct {
    const Tensor *logits, *ids, *weights; // the weights are NULL going forward
    char *out;
} LossJob;

static void loss_task(void *context, int64_t index, int worker) {
    (void)worker;
    const LossJob *job = context;
    const SoftmaxLoops *loops = &ts_kernels->softmax->of[ts_precision_index(job->logits->dtype)];
    int64_t classes = ts_dim(job->logits, -1);
    int64_t bytes = ts_dtype_size(job->logits->dtype);
    int64_t first = index * ts_rows_per_task(classes);
    int64_t rows = ts_min(ts_rows_per_task(classes), job->ids->size - first);
    const char *x = ts_row(job->logits, first, classes);
    const int64_t *ids = ts_i64_elements(job->ids) + first;
    if (job->weights) {
        int64_t step = ts_rank(job->weights) > 0; // A single weight serves every row.
        const char *weights = ts_row(job->weights, first, step);
        loops->cross_entropy_grad(job->out + first * classes * bytes, x, ids, weights, step, rows, classes);
    } else {
        loops->cross_entropy(job->out + first * bytes, x, ids, rows, classes);
    }
}

static bool run_rows(LossJob job) {
    int64_t classes = ts_dim(job.logits, -1);
    assert(job.logits->size == job.ids->size * classes);
    return ts_parallel(ts_pieces(job.ids->size, ts_rows_per_task(classes)), loss_task, &job);
}

bool ts_cpu_check_labels(const Call *call) {
    const Tensor *labels = call->in[1];
    const int64_t *ids = ts_i64_elements(labels);
    int64_t classes = ts_dim(call->in[0], -1);
    for (int64_t i = 0; i < labels->size; i++)
        if (ids[i] < 0 || ids[i] >= classes)
            return ts_fail("label %" PRId64 ", at position %" PRId64 ", is out of range for %" PRId64 " classes",
                           ids[i], i, classes);
    return true;
}

bool ts_cpu_cross_entropy_grad(const Call *call, Tensor *out) {
    const Tensor *weights = call->in[2];
    assert(weights->dtype == out->dtype && (ts_rank(weights) == 0 || weights->size == call->in[1]->size));
    return run_rows((LossJob){.logits = call->in[0], .ids = call->in[1], .weights = weights, .out = out->data});
}

bool ts_cpu_cross_entropy(const Call *call, Tensor *out) {
    LossJob job = {.logits = call->in[0], .ids = call->in[1], .out = out->data};
    LossReduction reduction = *(const LossReduction *)call->attrs;
    if (reduction == TS_LOSS_EACH)
        return run_rows(job);

    Tensor *losses = ts_new(ts_type(out), TS_SHAPE(job.ids->size));
    if (!losses)
        return false;
    job.out = losses->data;
    FoldAxes axes = ts_fold_axes(0, 1);
    if (reduction == TS_LOSS_MEAN)
        axes.divisor = (double)losses->size;
    bool ok = run_rows(job) && ts_cpu_backend.fold(&ts_cpu_backend, FOLD_SUM, axes, losses, out);
    ts_release(losses);
    return ok;
}
