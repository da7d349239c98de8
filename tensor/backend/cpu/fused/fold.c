// Running a fused pass that ends in a reduction.
//
// The pass's elements are seen as [outer, length, inner], to be reduced along the middle axis. A long middle axis is
// cut into chunks, whose partial results are reduced in their turn. That keeps sums accurate and gives threads their
// tasks.
#include <math.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 32 << 10, FEWEST_CHUNK_ROWS = 1024, MOST_ACCUMULATORS = FUSED_BLOCK_BYTES / sizeof(float) };

typedef struct {
    int64_t outer, length, inner;
} Extent;

// A unit of work fills some adjacent accumulators: those of `group` outer positions if inner is 1, and otherwise those
// of `width` inner ones.
typedef struct {
    const Fused *pass;
    const char *direct; // the elements, if the pass only reads them
    Extent extent;
    Fold fold;
    int bytes, accumulator_bytes;
    double start[2];
    int64_t group, chunk_rows, chunks, width, tiles, units, units_per_task;
    char *out; // [outer, chunks, inner]
    int out_bytes;
    Loop store;
} Job;

// A task's frame, and the accumulators of its current unit.
typedef struct {
    FusedFrame *frame;
    alignas(TS_ALIGNMENT) double accumulators[2 * MOST_ACCUMULATORS];
} Work;

static const void *elements(const Job *job, Work *work, int64_t start, int64_t count) {
    return job->direct ? job->direct + start * job->bytes : ts_fused_block(job->pass, work->frame, start, count);
}

static void fold_rows(const Job *job, Work *work, int64_t start, int64_t rows, int64_t length) {
    int64_t step = job->direct || rows > 1 ? length : job->pass->block;
    for (int64_t done = 0; done < length; done += step) {
        int64_t count = ts_min(step, length - done);
        job->fold.rows(work->accumulators, elements(job, work, start + done, rows * count), rows, count);
    }
}

static void fold_columns(const Job *job, Work *work, int64_t start, int64_t rows, int64_t width) {
    int64_t inner = job->extent.inner, step = job->direct ? rows : width == inner ? job->pass->block / inner : 1;
    for (int64_t row = 0; row < rows; row += step) {
        int64_t count = ts_min(step, rows - row);
        job->fold.columns(work->accumulators, elements(job, work, start + row * inner, count * width), count, width,
                          inner);
    }
}

static void fold_unit(const Job *job, Work *work, int64_t outer, int64_t chunk, int64_t column) {
    Extent extent = job->extent;
    int64_t row = chunk * job->chunk_rows, rows = ts_min(job->chunk_rows, extent.length - row);
    int64_t start = (outer * extent.length + row) * extent.inner + column;
    int64_t count =
        extent.inner == 1 ? ts_min(job->group, extent.outer - outer) : ts_min(job->width, extent.inner - column);
    ts_kernels->cast->gather(work->accumulators, job->start, job->accumulator_bytes, 1, 0, count, 0);
    if (extent.inner == 1)
        fold_rows(job, work, start, count, rows);
    else
        fold_columns(job, work, start, rows, count);
    char *out = job->out + ((outer * job->chunks + chunk) * extent.inner + column) * job->out_bytes;
    job->store(out, work->accumulators, NULL, NULL, count);
}

// For units that are not cut into tiles. Past the last unit, it is the end of the pass.
static int64_t first_element(const Job *job, int64_t unit) {
    if (unit == job->units)
        return job->pass->size;
    return (unit / job->chunks * job->group * job->extent.length + unit % job->chunks * job->chunk_rows) *
           job->extent.inner;
}

static int64_t end_unit(const Job *job, int64_t task) {
    return ts_min(job->units, (task + 1) * job->units_per_task);
}

static void fold_units(const void *context, int64_t task, FusedFrame *frame) {
    const Job *job = context;
    Work work;
    work.frame = frame;
    for (int64_t unit = task * job->units_per_task; unit < end_unit(job, task); unit++) {
        int64_t line = unit / job->tiles;
        fold_unit(job, &work, line / job->chunks * job->group, line % job->chunks, unit % job->tiles * job->width);
    }
}

static void fold_task(void *context, int64_t task, int worker) {
    (void)worker;
    const Job *job = context;
    ts_fused_enter(job->pass, job->tiles == 1 ? first_element(job, end_unit(job, task)) : 0, fold_units, job, task);
}

static void set_start(Job *job, FoldId fold, DType accumulator) {
    double start = fold == FOLD_SUM ? 0 : fold == FOLD_PROD ? 1 : fold == FOLD_MIN ? INFINITY : -INFINITY;
    ts_store_f64(accumulator, job->start, accumulator == TS_BOOL ? start > 0 : start);
    job->accumulator_bytes = ts_dtype_size(accumulator);
}

static void divide(Job *job) {
    Extent extent = job->extent;
    int64_t block = job->pass->block, length = ts_max(extent.length, 1);
    job->group = job->chunks = job->tiles = job->units = job->units_per_task = 1;
    job->width = ts_min(extent.inner, block);
    job->chunk_rows = length;
    if (extent.outer == 1 && extent.inner <= block && job->pass->size <= TASK_ELEMENTS)
        return;
    if (extent.inner == 1)
        job->group = ts_max(1, block / length);
    job->tiles = ts_pieces(extent.inner, job->width);
    job->chunk_rows = ts_min(length, ts_max(FEWEST_CHUNK_ROWS, TASK_ELEMENTS / job->width));
    job->chunks = ts_pieces(length, job->chunk_rows);
    job->units = ts_pieces(extent.outer, job->group) * job->chunks * job->tiles;
    job->units_per_task = ts_pieces(TASK_ELEMENTS, job->group * job->chunk_rows * job->width);
}

static bool run(Job *job, DType accumulator, Tensor *out) {
    job->out = out->data;
    job->out_bytes = ts_dtype_size(out->dtype);
    job->store = ts_kernels->cast->cast[accumulator][out->dtype];
    if (job->units > job->units_per_task)
        return ts_parallel(ts_pieces(job->units, job->units_per_task), fold_task, job);
    fold_task(job, 0, 0);
    return true;
}

static bool fold_partials(const Tensor *partials, FoldId fold, Tensor *out) {
    FusedBuilder builder;
    ts_fused_begin(&builder, partials);
    ts_fused_input(&builder, partials);
    return ts_fused_fold(ts_fused_finish(&builder), &partials->shape, fold, (FoldAxes){1, 2}, out);
}

bool ts_fused_fold(const Fused *pass, const Shape *shape, FoldId fold, FoldAxes axes, Tensor *out) {
    if (out->size == 0)
        return true;
    const FusedValue *last = &pass->values[pass->count - 1];
    Extent extent = {ts_shape_product(shape, 0, axes.first), ts_shape_product(shape, axes.first, axes.end),
                     ts_shape_product(shape, axes.end, shape->rank)};
    Job job;
    job.pass = pass;
    job.direct = last->kind == FUSED_CONTIGUOUS ? last->tensor->data : NULL;
    job.extent = extent;
    job.fold = ts_kernels->reduce->fold[last->dtype][fold];
    job.bytes = last->bytes;
    DType accumulator = ts_accumulator_dtype(fold, last->dtype);
    set_start(&job, fold, accumulator);
    divide(&job);
    if (job.chunks == 1)
        return run(&job, accumulator, out);

    Tensor *partials = ts_new(ts_strong(accumulator), TS_SHAPE(extent.outer, job.chunks, extent.inner));
    bool ok = partials && run(&job, accumulator, partials) && fold_partials(partials, fold, out);
    ts_release(partials);
    return ok;
}

bool ts_fused_reduce(const Fused *pass, const Shape *shape, const Call *call, Tensor *out) {
    if (call->op->fold)
        return ts_fused_fold(pass, shape, call->op->fold, *(const FoldAxes *)call->attrs, out);
    return out->size == 0 || call->op->run_on_pass(pass, call->attrs, out);
}
