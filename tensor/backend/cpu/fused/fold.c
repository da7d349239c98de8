// Running a kernel that ends in a sum, a product, a maximum or a minimum.
//
// A long reduced axis is cut into chunks, whose partial results are reduced in their turn. That keeps sums accurate and
// gives threads their tasks.
#include <math.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/compile/ir/builder.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 32 << 10, MIN_CHUNK_ROWS = 1024, MAX_ACCUMULATORS = FUSED_BLOCK_BYTES / sizeof(float) };

// A unit of work fills some adjacent accumulators: those of `group` outer positions if inner is 1, and otherwise those
// of `width` inner ones.
typedef struct {
    FusedRun run;
    const char *direct; // the elements, if the kernel only reads them
    FoldExtent extent;
    FoldLoops fold;
    int bytes, accumulator_bytes;
    double start[2];            // the accumulators' first value, with room for a complex one
    int64_t group;              // outer positions in a unit
    int64_t chunk_rows, chunks; // how the reduced axis is cut
    int64_t width, tiles;       // how the inner axis is cut
    int64_t units, units_per_task;
    char *out; // [outer, chunks, inner]
    int out_bytes;
    Loop store;
} FoldJob;

// A task's frame, and the accumulators of its current unit.
typedef struct {
    FusedFrame *frame;
    alignas(TS_ALIGNMENT) double accumulators[2 * MAX_ACCUMULATORS];
} FoldTask;

static const void *elements_at(const FoldJob *job, FoldTask *work, int64_t start, int64_t count) {
    if (job->direct)
        return job->direct + start * job->bytes;
    return ts_fused_block(work->frame, start, count);
}

static void fold_rows(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t length) {
    // Several rows fit in a block together. A single one may need many blocks.
    int64_t step = length;
    if (!job->direct && rows == 1)
        step = job->run.code->block;
    for (int64_t done = 0; done < length; done += step) {
        int64_t count = ts_min(step, length - done);
        job->fold.rows(work->accumulators, elements_at(job, work, start + done, rows * count), rows, count);
    }
}

static void fold_columns(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t width) {
    // A block is consecutive elements, so it can hold several rows only if they are whole.
    int64_t inner = job->extent.inner;
    int64_t step = 1;
    if (job->direct)
        step = rows;
    else if (width == inner)
        step = job->run.code->block / inner;
    for (int64_t row = 0; row < rows; row += step) {
        int64_t count = ts_min(step, rows - row);
        const void *elements = elements_at(job, work, start + row * inner, count * width);
        job->fold.columns(work->accumulators, elements, count, width, inner);
    }
}

static void fold_unit(const FoldJob *job, FoldTask *work, int64_t outer, int64_t chunk, int64_t column) {
    FoldExtent extent = job->extent;
    int64_t row = chunk * job->chunk_rows;
    int64_t rows = ts_min(job->chunk_rows, extent.length - row);
    int64_t start = (outer * extent.length + row) * extent.inner + column;
    int64_t count = ts_min(job->width, extent.inner - column);
    if (extent.inner == 1)
        count = ts_min(job->group, extent.outer - outer);
    assert((size_t)(count * job->accumulator_bytes) <= sizeof work->accumulators);
    ts_kernels->cast->gather(work->accumulators, job->start, job->accumulator_bytes, 1, 0, count, 0);
    if (extent.inner == 1)
        fold_rows(job, work, start, count, rows);
    else
        fold_columns(job, work, start, rows, count);
    char *out = job->out + ((outer * job->chunks + chunk) * extent.inner + column) * job->out_bytes;
    job->store(out, work->accumulators, NULL, NULL, count);
}

// For units that are not cut into tiles. Past the last unit, it is the end of the elements.
static int64_t first_element(const FoldJob *job, int64_t unit) {
    if (unit == job->units)
        return job->run.code->size;
    int64_t outer = unit / job->chunks * job->group;
    int64_t row = unit % job->chunks * job->chunk_rows;
    return (outer * job->extent.length + row) * job->extent.inner;
}

static int64_t end_unit(const FoldJob *job, int64_t task) {
    return ts_min(job->units, (task + 1) * job->units_per_task);
}

static void fold_units(const void *context, int64_t task, FusedFrame *frame) {
    const FoldJob *job = context;
    FoldTask work;
    work.frame = frame;
    for (int64_t unit = task * job->units_per_task; unit < end_unit(job, task); unit++) {
        int64_t line = unit / job->tiles;
        fold_unit(job, &work, line / job->chunks * job->group, line % job->chunks, unit % job->tiles * job->width);
    }
}

static void fold_task(void *context, int64_t task, int worker) {
    (void)worker;
    const FoldJob *job = context;
    int64_t end = 0;
    if (job->tiles == 1)
        end = first_element(job, end_unit(job, task));
    ts_fused_enter(job->run, end, fold_units, job, task);
}

// An infinity becomes the extreme of an integer dtype when it is stored.
static double identity_of(FoldId fold, DType accumulator) {
    switch (fold) {
    case FOLD_SUM: return 0;
    case FOLD_PROD: return 1;
    case FOLD_MIN: return INFINITY;
    default: return accumulator == TS_BOOL ? 0 : -INFINITY;
    }
}

static void set_start(FoldJob *job, FoldId fold, DType accumulator) {
    ts_store_f64(accumulator, job->start, identity_of(fold, accumulator));
    job->accumulator_bytes = ts_dtype_size(accumulator);
}

static void divide_work(FoldJob *job) {
    FoldExtent extent = job->extent;
    int64_t block = job->run.code->block;
    int64_t length = ts_max(extent.length, 1);
    job->group = 1;
    job->chunks = 1;
    job->tiles = 1;
    job->units = 1;
    job->units_per_task = 1;
    job->width = ts_min(extent.inner, block);
    job->chunk_rows = length;
    if (extent.outer == 1 && extent.inner <= block && job->run.code->size <= TASK_ELEMENTS)
        return;
    if (extent.inner == 1)
        job->group = ts_max(1, block / length);
    job->tiles = ts_pieces(extent.inner, job->width);
    job->chunk_rows = ts_min(length, ts_max(MIN_CHUNK_ROWS, TASK_ELEMENTS / job->width));
    job->chunks = ts_pieces(length, job->chunk_rows);
    job->units = ts_pieces(extent.outer, job->group) * job->chunks * job->tiles;
    job->units_per_task = ts_pieces(TASK_ELEMENTS, job->group * job->chunk_rows * job->width);
}

static bool run_units(FoldJob *job, DType accumulator, Tensor *out) {
    job->out = out->data;
    job->out_bytes = ts_dtype_size(out->dtype);
    job->store = ts_kernels->cast->cast[accumulator][out->dtype];
    if (job->units > job->units_per_task)
        return ts_parallel(ts_pieces(job->units, job->units_per_task), fold_task, job);
    fold_task(job, 0, 0);
    return true;
}

// Reduces the middle axis of the chunks' results, by a kernel that only loads them. Not inlined, for its large
// stack frame.
__attribute__((noinline)) static bool fold_partials(Tensor *partials, FoldId fold, Tensor *out) {
    IrBuilder builder;
    ts_ir_begin(&builder, &partials->shape);
    ts_ir_load(&builder, partials);
    ts_ir_reduce(&builder, fold, (FoldAxes){1, 2}, out);
    FusedStorage storage;
    FusedRun run = {ts_fused_lower(&builder.kernel, &storage), &partials->data};
    return ts_fused_fold(run, out);
}

bool ts_fused_fold(FusedRun run, Tensor *out) {
    const Executable *code = run.code;
    const FusedValue *last = &code->values[code->count - 1];
    FoldJob job;
    job.run = run;
    job.direct = ts_fused_direct(run);
    job.extent = code->extent;
    job.fold = ts_kernels->reduce->fold[last->dtype][code->fold];
    job.bytes = last->bytes;
    DType accumulator = ts_accumulator_dtype(code->fold, last->dtype);
    set_start(&job, code->fold, accumulator);
    divide_work(&job);
    if (job.chunks == 1)
        return run_units(&job, accumulator, out);

    Tensor *partials = ts_new(ts_strong(accumulator), TS_SHAPE(job.extent.outer, job.chunks, job.extent.inner));
    if (!partials)
        return false;
    bool ok = run_units(&job, accumulator, partials);
    if (ok)
        ok = fold_partials(partials, code->fold, out);
    ts_release(partials);
    return ok;
}
