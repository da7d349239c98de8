// Reducing bags of rows of a table, and limiting the norms of rows.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/index/keys.h"
#include "tensor/backend/cpu/drivers/nn/row_sums.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

enum {
    TASK_ELEMENTS = 128 << 10,
    ROW_ELEMENTS = 16,        // finding a row costs about as much as adding this many
    MAX_KERNEL_BAG = 1 << 22, // the most elements whose maximum is found without a look at the interrupt
};

static bool check_ids(const Tensor *ids, int64_t rows) {
    const int64_t *id = ts_i64_elements(ids);
    if (ts_all_within(id, TS_I64, ids->size, 0, rows))
        return true;
    if (!ts_keep_going())
        return false;
    for (int64_t k = 0; k < ids->size; k++)
        if ((uint64_t)id[k] >= (uint64_t)rows)
            return ts_fail("id %" PRId64 " is out of range for a table of %" PRId64 " rows", id[k], rows);
    return true;
}

bool ts_cpu_check_bags(const Call *call) {
    const int64_t *bounds = ts_i64_elements(call->in[BAG_BOUNDS]);
    int64_t bags = call->in[BAG_BOUNDS]->size - 1;
    int64_t count = call->in[BAG_IDS]->size;
    if (bounds[0] != 0)
        return ts_fail("the first offset must be 0, but is %" PRId64, bounds[0]);
    for (int64_t bag = 0; bag <= bags; bag++) {
        if (bounds[bag] > count)
            return ts_fail("offset %" PRId64 " is past the end of the input, which has %" PRId64 " ids", bounds[bag],
                           count);
        if (bag > 0 && bounds[bag] < bounds[bag - 1])
            return ts_fail("the offsets must not decrease, but %" PRId64 " follows %" PRId64, bounds[bag],
                           bounds[bag - 1]);
    }
    if (bounds[bags] != count)
        return ts_fail("with include_last_offset, the last offset must be the input's length, %" PRId64
                       ", but is %" PRId64,
                       count, bounds[bags]);
    return check_ids(call->in[BAG_IDS], ts_dim(call->in[BAG_TABLE], 0));
}

// The row is divided by its greatest element first, so that no power overflows or vanishes.
static double norm_of(const double *row, int64_t width, double order) {
    double greatest = 0;
    for (int64_t i = 0; i < width; i++)
        greatest = fmax(greatest, fabs(row[i]));
    if (order == INFINITY || greatest == 0 || isinf(greatest))
        return greatest;
    double total = 0;
    for (int64_t i = 0; i < width; i++) {
        double size = fabs(row[i]) / greatest;
        if (order == 2)
            total += size * size;
        else if (order == 1)
            total += size;
        else
            total += pow(size, order);
    }
    return greatest * pow(total, 1 / order);
}

// What the limit multiplies a row by, which has been converted to doubles.
static double limit_factor(NormLimit limit, const double *row, int64_t width) {
    const double guard = 1e-7; // PyTorch's
    if (limit.max_norm == INFINITY)
        return 1;
    double norm = norm_of(row, width, limit.order);
    if (norm > limit.max_norm)
        return limit.max_norm / (norm + guard);
    return 1;
}

typedef struct {
    const BagAttrs *attrs;
    DType dtype;
    Lookups lookups;
    const int64_t *bounds;
    int64_t bags, bags_per_task;
    Tensor *out;
    bool finds_argmax;
    bool tuned; // the kernel serves
    RowSums sums;
    double *scratch; // three rows for each worker
} BagJob;

static double divisor_of(const BagJob *job, int64_t start, int64_t end) {
    if (job->attrs->mode != BAG_MEAN)
        return 1;
    int64_t count = end - start;
    for (int64_t k = start; job->attrs->padding != NO_ROW && k < end; k++)
        count -= job->lookups.ids[k] == job->attrs->padding;
    return (double)ts_max(count, 1);
}

// Keeps the greater of each pair. Of equal elements the first stays, and so does the first NaN.
static void take_greater(double *best, const double *row, double factor, int64_t width, bool first, int64_t *argmax,
                         int64_t position) {
    for (int64_t i = 0; i < width; i++) {
        double value = row[i] * factor;
        if (first || value > best[i] || (isnan(value) && !isnan(best[i]))) {
            best[i] = value;
            if (argmax)
                argmax[i] = position + i;
        }
    }
}

// The weights of 16-bit rows are f32.
static double weight_at(const BagJob *job, int64_t k) {
    if (job->dtype == TS_F64)
        return ((const double *)job->lookups.weights)[k];
    return ((const float *)job->lookups.weights)[k];
}

// The row is used up.
static void add_scaled(const Totals *totals, double *row, double factor, int64_t width) {
    for (int64_t i = 0; factor != 1 && i < width; i++)
        row[i] *= factor;
    ts_totals_add(totals, 0, (Run){TS_F64, (char *)row, width, 1});
}

// Every option and dtype, in double precision.
static void reduce_generally(const BagJob *job, int64_t bag, int worker, char *out) {
    const Lookups *lookups = &job->lookups;
    int64_t width = lookups->width;
    int64_t bytes = ts_dtype_size(job->dtype);
    int64_t start = job->bounds[bag];
    int64_t end = job->bounds[bag + 1];
    double *row = job->scratch + 3 * width * worker;
    Totals totals = {.sums = row + width, .errors = row + 2 * width, .reals = 1};
    double divisor = divisor_of(job, start, end);
    memset(totals.sums, 0, 2 * (size_t)width * sizeof(double));
    int64_t *argmax = NULL;
    if (job->finds_argmax) {
        argmax = (void *)out;
        for (int64_t i = 0; i < width; i++)
            argmax[i] = NO_ROW;
    }
    Loop to_f64 = ts_kernels->cast->cast[job->dtype][TS_F64];
    bool first = true;
    for (int64_t k = start; k < end && !ts_interrupt_requested(); k++) {
        int64_t position = lookups->ids[k] * width;
        if (lookups->ids[k] == lookups->skipped)
            continue;
        to_f64(row, (const char *)lookups->table + position * bytes, NULL, NULL, width);
        double factor = limit_factor(job->attrs->limit, row, width);
        if (lookups->weights)
            factor *= weight_at(job, k);
        if (job->attrs->mode == BAG_MAX)
            take_greater(totals.sums, row, factor, width, first, argmax, position);
        else
            add_scaled(&totals, row, factor / divisor, width);
        first = false;
    }
    if (!argmax)
        ts_totals_store(&totals, 0, (Run){job->dtype, out, width, 1}, 1);
}

// Gives false for a bag that is left to the general way.
static bool reduce_by_kernel(const BagJob *job, int64_t bag, int worker, char *out) {
    int64_t width = job->lookups.width;
    int64_t start = job->bounds[bag];
    int64_t end = job->bounds[bag + 1];
    DType working = job->sums.dtype;
    void *result = out;
    if (job->finds_argmax || working != job->dtype)
        result = job->scratch + 3 * width * worker;
    if (job->attrs->mode != BAG_MAX)
        ts_sum_rows(&job->sums, worker, result, &job->lookups, start, end, divisor_of(job, start, end));
    else if (end - start <= MAX_KERNEL_BAG / width)
        ts_kernels->bag->of[ts_precision_index(working)].max_rows(result, job->finds_argmax ? (void *)out : NULL,
                                                                  &job->lookups, start, end);
    else
        return false;
    if (job->finds_argmax || working == job->dtype)
        return true;
    ts_kernels->cast->cast[working][job->dtype](out, result, NULL, NULL, width);
    return ts_has_finite_sum(working, result, width);
}

// The general way also redoes a bag whose sum may have overflowed on the way.
static void reduce_task(void *context, int64_t task, int worker) {
    const BagJob *job = context;
    int64_t width = job->lookups.width;
    int64_t row_bytes = width * ts_dtype_size(job->out->dtype);
    int64_t first = task * job->bags_per_task;
    int64_t end = ts_min(job->bags, first + job->bags_per_task);
    char *rows = job->out->data;
    for (int64_t bag = first; bag < end; bag++)
        if (!job->tuned || !reduce_by_kernel(job, bag, worker, rows + bag * row_bytes))
            reduce_generally(job, bag, worker, rows + bag * row_bytes);
    bool is_untested = job->tuned && job->attrs->mode != BAG_MAX && job->sums.dtype == job->dtype;
    if (!is_untested || ts_has_finite_sum(job->dtype, rows + first * row_bytes, (end - first) * width))
        return;
    for (int64_t bag = first; bag < end; bag++)
        if (!ts_has_finite_sum(job->dtype, rows + bag * row_bytes, width))
            reduce_generally(job, bag, worker, rows + bag * row_bytes);
}

static bool reduce_bags(const Call *call, Tensor *out, bool finds_argmax) {
    const BagAttrs *attrs = call->attrs;
    const Tensor *table = call->in[BAG_TABLE];
    const Tensor *ids = call->in[BAG_IDS];
    int64_t width = ts_dim(table, 1);
    int64_t bags = ts_dim(out, 0);
    assert(table->contiguous && ts_is_float(table->dtype) && call->in[BAG_BOUNDS]->size == bags + 1);
    assert(!finds_argmax || attrs->mode == BAG_MAX);
    int64_t rows_per_bag = ids->size / bags + 1;
    BagJob job = {.attrs = attrs,
                  .dtype = table->dtype,
                  .lookups = {.table = table->data,
                              .dtype = table->dtype,
                              .width = width,
                              .ids = ts_i64_elements(ids),
                              .weights = ts_optional_elements(call, BAG_WEIGHTS),
                              .count = ids->size,
                              .skipped = attrs->padding},
                  .bounds = ts_i64_elements(call->in[BAG_BOUNDS]),
                  .bags = bags,
                  .bags_per_task = ts_pieces(ts_pieces(TASK_ELEMENTS, width + ROW_ELEMENTS), rows_per_bag),
                  .out = out,
                  .finds_argmax = finds_argmax};
    job.tuned = attrs->limit.max_norm == INFINITY;
    DType working = ts_is_half(table->dtype) ? TS_F32 : table->dtype;
    job.scratch = ts_alloc_array((size_t)width, (size_t)ts_threads() * 3 * sizeof(double));
    bool ok = job.scratch && ts_row_sums_open(&job.sums, working, width);
    if (ok)
        ok = ts_parallel(ts_pieces(bags, job.bags_per_task), reduce_task, &job);
    ts_row_sums_close(&job.sums);
    ts_free(job.scratch);
    return ok;
}

bool ts_cpu_embedding_bag(const Call *call, Tensor *out) {
    return reduce_bags(call, out, false);
}

bool ts_cpu_bag_argmax(const Call *call, Tensor *out) {
    return reduce_bags(call, out, true);
}

bool ts_cpu_check_table_ids(const Call *call) {
    return check_ids(call->in[1], ts_dim(call->in[0], 0));
}

// An id may repeat. Its row is within the limit by the second time, and is left as it is.
bool ts_cpu_renorm(const Call *call, Tensor *out) {
    const NormLimit *limit = call->attrs;
    const int64_t *ids = ts_i64_elements(call->in[1]);
    int64_t width = ts_dim(out, 1);
    if (!ts_cpu_start_update(call, out))
        return false;
    double *row = ts_alloc_array((size_t)width, sizeof *row);
    if (!row)
        return false;
    bool in_place = out->data == call->in[0]->data;
    for (int64_t k = 0; k < call->in[1]->size && (in_place || !ts_interrupt_requested()); k++) {
        char *place = ts_element(out, ids[k] * width);
        ts_kernels->cast->cast[out->dtype][TS_F64](row, place, NULL, NULL, width);
        double factor = limit_factor(*limit, row, width);
        for (int64_t i = 0; i < width; i++)
            row[i] *= factor;
        ts_kernels->cast->cast[TS_F64][out->dtype](place, row, NULL, NULL, width);
    }
    ts_free(row);
    return in_place || ts_keep_going();
}
