// Reducing bags of rows of a table, and limiting the norms of rows.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/kernels/bag.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 128 << 10 };

static bool check_ids(const Tensor *ids, int64_t rows) {
    const int64_t *id = (const void *)ids->data;
    for (int64_t k = 0; k < ids->size; k++)
        if ((uint64_t)id[k] >= (uint64_t)rows)
            return ts_fail("id %" PRId64 " is out of range for a table of %" PRId64 " rows", id[k], rows);
    return true;
}

bool ts_cpu_check_bags(const Call *call) {
    const int64_t *bounds = (const void *)call->in[BAG_BOUNDS]->data;
    int64_t bags = call->in[BAG_BOUNDS]->size - 1, count = call->in[BAG_IDS]->size;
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

// What the limit multiplies a row by, which has been converted to doubles.
static double limit_factor(NormLimit limit, const double *row, int64_t width) {
    const double guard = 1e-7; // PyTorch's
    if (limit.most == INFINITY)
        return 1;
    double total = 0, order = limit.order;
    for (int64_t i = 0; i < width; i++) {
        double size = fabs(row[i]);
        total = order == INFINITY ? fmax(total, size)
                                  : total + (order == 2   ? size * size
                                             : order == 1 ? size
                                                          : pow(size, order));
    }
    double norm = order == INFINITY ? total : pow(total, 1 / order);
    return norm > limit.most ? limit.most / (norm + guard) : 1;
}

typedef struct {
    const BagAttrs *attrs;
    DType dtype;
    Lookups lookups;
    const int64_t *bounds;
    int64_t bags, bags_per_task;
    Tensor *out;
    bool finds_winners;
    double *scratch; // two rows for each worker, or NULL where the tuned kernel serves
} Job;

static double divisor_of(const Job *job, int64_t start, int64_t end) {
    if (job->attrs->mode != BAG_MEAN)
        return 1;
    int64_t count = end - start;
    for (int64_t k = start; job->attrs->padding != NO_ROW && k < end; k++)
        count -= job->lookups.ids[k] == job->attrs->padding;
    return (double)ts_max(count, 1);
}

// The first of equal rows wins, and so does the first NaN.
static void take_greater(double *best, const double *row, double factor, int64_t width, bool first, int64_t *winners,
                         int64_t position) {
    for (int64_t i = 0; i < width; i++) {
        double value = row[i] * factor;
        if (first || value > best[i] || (isnan(value) && !isnan(best[i]))) {
            best[i] = value;
            if (winners)
                winners[i] = position + i;
        }
    }
}

// Every option and dtype, in double precision.
static void reduce_generally(const Job *job, int64_t bag, double *total, char *out) {
    const Lookups *lookups = &job->lookups;
    int64_t width = lookups->width, bytes = ts_dtype_size(job->dtype), start = job->bounds[bag],
            end = job->bounds[bag + 1];
    int64_t *winners = job->finds_winners ? (void *)out : NULL;
    double *row = total + width, divisor = divisor_of(job, start, end);
    memset(total, 0, (size_t)width * sizeof *total);
    for (int64_t i = 0; winners && i < width; i++)
        winners[i] = NO_ROW;
    bool first = true;
    for (int64_t k = start; k < end; k++) {
        int64_t position = lookups->ids[k] * width;
        if (lookups->ids[k] == lookups->skipped)
            continue;
        ts_kernels->cast->cast[job->dtype][TS_F64](row, (const char *)lookups->table + position * bytes, NULL, NULL,
                                                   width);
        double factor = limit_factor(job->attrs->limit, row, width);
        if (lookups->weights)
            factor *= ts_load_f64(job->dtype, (const char *)lookups->weights + k * bytes);
        if (job->attrs->mode == BAG_MAX)
            take_greater(total, row, factor, width, first, winners, position);
        else
            ts_kernels->bag->of[1].add_scaled(total, row, factor / divisor, width);
        first = false;
    }
    if (!winners)
        ts_kernels->cast->cast[TS_F64][job->dtype](out, total, NULL, NULL, width);
}

static void reduce_task(void *context, int64_t task, int worker) {
    const Job *job = context;
    int64_t width = job->lookups.width, end = ts_min(job->bags, (task + 1) * job->bags_per_task);
    for (int64_t bag = task * job->bags_per_task; bag < end; bag++) {
        char *out = job->out->data + bag * width * ts_dtype_size(job->out->dtype);
        int64_t from = job->bounds[bag], to = job->bounds[bag + 1];
        if (job->scratch)
            reduce_generally(job, bag, job->scratch + 2 * width * worker, out);
        else
            ts_kernels->bag->of[job->dtype == TS_F64].sum_rows(out, &job->lookups, from, to, divisor_of(job, from, to));
    }
}

static bool run(const Call *call, Tensor *out, bool finds_winners) {
    const BagAttrs *attrs = call->attrs;
    const Tensor *table = call->in[BAG_TABLE], *ids = call->in[BAG_IDS];
    int64_t width = ts_dim(table, 1), bags = ts_dim(out, 0);
    Job job = {.attrs = attrs,
               .dtype = table->dtype,
               .lookups = {table->data, width, (const void *)ids->data,
                           call->count > BAG_WEIGHTS ? call->in[BAG_WEIGHTS]->data : NULL, ids->size, attrs->padding},
               .bounds = (const void *)call->in[BAG_BOUNDS]->data,
               .bags = bags,
               .bags_per_task = ts_pieces(ts_pieces(TASK_ELEMENTS, width), ids->size / bags + 1),
               .out = out,
               .finds_winners = finds_winners};
    bool tuned = attrs->mode != BAG_MAX && attrs->limit.most == INFINITY && !ts_is_half(table->dtype);
    if (!tuned && !(job.scratch = ts_alloc_array((size_t)width, (size_t)ts_threads() * 2 * sizeof(double))))
        return false;
    bool ok = ts_parallel(ts_pieces(bags, job.bags_per_task), reduce_task, &job);
    ts_free(job.scratch);
    return ok;
}

bool ts_cpu_embedding_bag(const Call *call, Tensor *out) {
    return run(call, out, false);
}

bool ts_cpu_bag_winners(const Call *call, Tensor *out) {
    return run(call, out, true);
}

bool ts_cpu_check_table_ids(const Call *call) {
    return check_ids(call->in[1], ts_dim(call->in[0], 0));
}

// A row that is met again is within the limit by then.
bool ts_cpu_renorm(const Call *call, Tensor *out) {
    int64_t width = ts_dim(out, 1);
    double *row = ts_alloc_array((size_t)width, sizeof *row);
    if (!row)
        return false;
    ts_cpu_start_update(call, out);
    for (int64_t k = 0; k < call->in[1]->size; k++) {
        char *place = ts_element(out, ts_load_i64(TS_I64, ts_element(call->in[1], k)) * width);
        ts_kernels->cast->cast[out->dtype][TS_F64](row, place, NULL, NULL, width);
        double factor = limit_factor(*(const NormLimit *)call->attrs, row, width);
        for (int64_t i = 0; i < width; i++)
            row[i] *= factor;
        ts_kernels->cast->cast[TS_F64][out->dtype](place, row, NULL, NULL, width);
    }
    ts_free(row);
    return true;
}
