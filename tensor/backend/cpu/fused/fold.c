// One pass of a kernel that ends in a sum, a product, a maximum or a minimum.
//
// A long reduced axis is cut into chunks, whose partial results are reduced in their turn. That keeps sums accurate and
// gives threads their tasks.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/compile/ir/builder.h"
#include "tensor/core/pool.h"

enum { TASK_ELEMENTS = 32 << 10, TASKS_WANTED = 16, MAX_ACCUMULATORS = 2048, MAX_GROUP = 512 };

// The rows of a chunk of columns. Its results are written and read once more, so it must not be too short.
enum { MIN_CHUNK_ROWS = 64, MAX_WIDE_CHUNK_ROWS = 1024 };

// Rows that are folded side by side are first transposed, a tile at a time.
enum { MAX_SHORT_ROW = 16, MIN_SIDE_BY_SIDE = 8, TILE_ROWS = 256, TILE_BYTES = 16 << 10 };

// A unit of work fills some adjacent accumulators: those of `group` outer positions if inner is 1, and otherwise those
// of `width` inner ones.
typedef struct {
    FusedRun run;
    FoldPass *pass;
    const char *direct; // the elements, if they are only read
    FoldExtent extent;
    FoldLoops fold;
    void (*add_in_order)(double *totals, const void *x, int64_t rows, int64_t length); // for columns, or NULL
    DType dtype;
    int bytes, accumulator_bytes;
    bool concludes; // whether the accumulators are totals of floats, which `ending` turns into results
    bool scales;
    bool side_by_side; // whether rows are folded as the columns of their transpose
    FoldEnding ending;
    double start[2];            // the accumulators' first value, with room for a complex one
    int64_t group;              // outer positions in a unit
    int64_t chunk_rows, chunks; // how the reduced axis is cut
    int64_t width, tiles;       // how the inner axis is cut
    int64_t units, units_per_task;
    char *out; // [outer, chunks, inner]; the chunks of a fold that centres have a second such part, for the distances
    int out_bytes;
    Loop store;
} FoldJob;

// A task's frame, and the accumulators of its current unit.
typedef struct {
    FusedFrame *frame;
    void *state; // what the loops get: the accumulators, or for a fold that centres `sums`, which points into them
    CentredSums sums;
    alignas(TS_ALIGNMENT) double accumulators[2 * MAX_ACCUMULATORS];
    alignas(TS_ALIGNMENT) char factors[FUSED_BLOCK_BYTES], scaled[FUSED_BLOCK_BYTES]; // if the pass has a scale
} FoldTask;

static void fill_factors(const FoldJob *job, FoldTask *work) {
    DType real = ts_real_dtype(job->dtype);
    int bytes = ts_dtype_size(real);
    double factor;
    ts_store_f64(real, &factor, job->pass->scale);
    ts_kernels->cast->gather(work->factors, &factor, bytes, 1, 0, FUSED_BLOCK_BYTES / bytes, 0);
}

static const void *scale_block(const FoldJob *job, FoldTask *work, const void *elements, int64_t count) {
    DType real = ts_real_dtype(job->dtype);
    Loop multiply = ts_loop_of(IR_MUL, real, real);
    multiply(work->scaled, elements, work->factors, NULL, count * job->bytes / ts_dtype_size(real));
    return work->scaled;
}

static inline const void *elements_at(const FoldJob *job, FoldTask *work, int64_t start, int64_t count) {
    if (job->direct)
        return job->direct + start * job->bytes;
    const void *elements = ts_fused_block(work->frame, start, count);
    if (job->scales)
        return scale_block(job, work, elements, count);
    return elements;
}

// Moves on to the accumulators of later rows or columns.
static void advance(const FoldJob *job, FoldTask *work, int64_t rows) {
    if (!job->pass->centres) {
        work->state = (char *)work->state + rows * job->accumulator_bytes;
        return;
    }
    work->sums.squares += rows;
    work->sums.distances += rows;
    work->sums.centres = (const char *)work->sums.centres + rows * job->bytes;
}

static void fold_side_by_side(const FoldJob *job, char *accumulators, const char *elements, int64_t rows,
                              int64_t length) {
    alignas(TS_ALIGNMENT) char tile[TILE_BYTES];
    for (int64_t top = 0; top < rows; top += TILE_ROWS) {
        int64_t height = ts_min(TILE_ROWS, rows - top);
        int64_t span = TILE_BYTES / (height * job->bytes);
        for (int64_t first = 0; first < length; first += span) {
            int64_t count = ts_min(span, length - first);
            ts_kernels->cast->gather(tile, elements + (top * length + first) * job->bytes, job->bytes, count, 1, height,
                                     length);
            job->fold.columns(accumulators + top * job->accumulator_bytes, tile, count, height, height);
        }
    }
}

static void fold_block_of_rows(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t length) {
    const char *elements = elements_at(job, work, start, rows * length);
    if (job->side_by_side && rows >= MIN_SIDE_BY_SIDE)
        fold_side_by_side(job, work->state, elements, rows, length);
    else
        job->fold.rows(work->state, elements, rows, length);
}

static void fold_rows(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t length) {
    if (job->direct) {
        fold_block_of_rows(job, work, start, rows, length);
        return;
    }
    // Several rows may fit in a block together, or one may need many blocks.
    int64_t block = job->run.code->block;
    int64_t rows_in_block = ts_max(1, block / ts_max(length, 1));
    for (int64_t row = 0; row < rows; row += rows_in_block) {
        int64_t height = ts_min(rows_in_block, rows - row);
        for (int64_t done = 0; done < length; done += block)
            fold_block_of_rows(job, work, start + row * length + done, height, ts_min(block, length - done));
        advance(job, work, height);
    }
}

static void fold_block_of_columns(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t width) {
    const void *elements = elements_at(job, work, start, rows * width);
    if (job->add_in_order)
        job->add_in_order(work->state, elements, rows, width);
    else
        job->fold.columns(work->state, elements, rows, width, job->extent.inner);
}

// A unit of wide columns has many elements. If it is one of several tasks, an interrupt fails them all.
static bool is_abandoned(const FoldJob *job) {
    return job->units > job->units_per_task && ts_interrupt_requested();
}

// A block is consecutive elements, so it holds either several whole rows or a part of one.
static void fold_columns(const FoldJob *job, FoldTask *work, int64_t start, int64_t rows, int64_t width) {
    int64_t inner = job->extent.inner;
    int64_t block = job->run.code->block;
    if (job->direct || inner <= block) {
        int64_t step = job->direct ? rows : block / inner;
        for (int64_t row = 0; row < rows && !is_abandoned(job); row += step)
            fold_block_of_columns(job, work, start + row * inner, ts_min(step, rows - row), width);
        return;
    }
    for (int64_t row = 0; row < rows && !is_abandoned(job); row++) {
        for (int64_t column = 0; column < width; column += block) {
            fold_block_of_columns(job, work, start + row * inner + column, 1, ts_min(block, width - column));
            advance(job, work, ts_min(block, width - column));
        }
        advance(job, work, -width);
    }
}

// A complex total counts as two real ones.
static inline void conclude(const FoldJob *job, double *totals, const double *distances, int64_t count) {
    int64_t reals = count * job->accumulator_bytes / (int)sizeof(double);
    unsigned faults = ts_kernels->reduce->conclude(totals, distances, reals, &job->ending);
    if (faults)
        job->pass->faults |= faults;
}

// The second half of the accumulators, for a fold that centres. Otherwise NULL.
static double *distances_of(const FoldJob *job, FoldTask *work) {
    return job->pass->centres ? work->accumulators + MAX_ACCUMULATORS : NULL;
}

// `position` is that of the first among the results.
static void start_unit(const FoldJob *job, FoldTask *work, int64_t position, int64_t count) {
    assert(count <= MAX_ACCUMULATORS);
    ts_kernels->cast->gather(work->accumulators, job->start, job->accumulator_bytes, 1, 0, count, 0);
    work->state = work->accumulators;
    double *distances = distances_of(job, work);
    if (!distances)
        return;
    memset(distances, 0, (size_t)count * sizeof *distances);
    work->sums = (CentredSums){work->accumulators, distances, job->pass->centres + position * job->bytes};
    work->state = &work->sums;
}

// `position` is that of the first among the results, or among the partial results of chunks.
static void store_unit(const FoldJob *job, FoldTask *work, int64_t position, int64_t count) {
    const double *distances = distances_of(job, work);
    if (job->chunks == 1 && job->concludes)
        conclude(job, work->accumulators, distances, count);
    job->store(job->out + position * job->out_bytes, work->accumulators, NULL, NULL, count);
    if (job->chunks > 1 && distances) {
        position += job->extent.outer * job->chunks * job->extent.inner;
        job->store(job->out + position * job->out_bytes, distances, NULL, NULL, count);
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
    start_unit(job, work, outer * extent.inner + column, count);
    if (extent.inner == 1)
        fold_rows(job, work, start, count, rows);
    else
        fold_columns(job, work, start, rows, count);
    store_unit(job, work, (outer * job->chunks + chunk) * extent.inner + column, count);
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
    if (job->scales)
        fill_factors(job, &work);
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
    if (ts_fold_adds(fold))
        return 0;
    switch (fold) {
    case FOLD_PROD: return 1;
    case FOLD_MIN: return INFINITY;
    default: return accumulator == TS_BOOL ? 0 : -INFINITY;
    }
}

static void set_start(FoldJob *job, FoldId fold, DType accumulator) {
    ts_store_f64(accumulator, job->start, identity_of(fold, accumulator));
    job->accumulator_bytes = ts_dtype_size(accumulator);
}

static void set_ending(FoldJob *job) {
    FoldId fold = job->pass->fold;
    job->concludes = ts_fold_adds(fold) && ts_is_inexact(job->dtype);
    double length = (double)job->extent.length;
    job->ending = (FoldEnding){.length = length,
                               .divisor = job->pass->divisor,
                               .least = length * ts_least_safe_square(ts_real_dtype(job->dtype)),
                               .squares = ts_fold_squares(fold),
                               .root = ts_fold_takes_root(fold)};
}

// A short row fills few lanes of a vector. Nor can a product of floats use them, since in another order it might
// overflow. Sums of floats have loops of their own for short rows.
static bool folds_side_by_side(FoldId fold, DType dtype, int64_t length) {
    if (ts_is_inexact(dtype) && ts_fold_adds(fold))
        return false;
    return length <= MAX_SHORT_ROW || (fold == FOLD_PROD && ts_is_inexact(dtype));
}

static void divide_work(FoldJob *job) {
    FoldExtent extent = job->extent;
    int64_t length = ts_max(extent.length, 1);
    job->group = 1;
    job->chunks = 1;
    job->tiles = 1;
    job->units = 1;
    job->units_per_task = 1;
    job->width = ts_even_share(extent.inner, MAX_ACCUMULATORS, TS_ALIGNMENT);
    job->chunk_rows = length;
    if (extent.outer == 1 && job->width == extent.inner && job->run.code->size <= TASK_ELEMENTS)
        return;
    if (extent.inner == 1)
        job->group = ts_even_share(extent.outer, ts_clamp(TASK_ELEMENTS / length, 1, MAX_GROUP), 1);
    job->tiles = ts_pieces(extent.inner, job->width);
    int64_t shared = ts_clamp(length * extent.outer * job->tiles / TASKS_WANTED, MIN_CHUNK_ROWS, MAX_WIDE_CHUNK_ROWS);
    job->chunk_rows = ts_even_share(length, ts_max(shared, TASK_ELEMENTS / job->width), MIN_CHUNK_ROWS);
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

// Here a unit is `width` adjacent results.
static void native_sums_task(void *context, int64_t task, int worker) {
    (void)worker;
    const FoldJob *job = context;
    alignas(TS_ALIGNMENT) double totals[MAX_GROUP];
    for (int64_t unit = task * job->units_per_task; unit < end_unit(job, task); unit++) {
        int64_t first = unit * job->width;
        int64_t count = ts_min(job->width, job->extent.outer * job->extent.inner - first);
        job->run.native->entry(job->run.addresses, first, first + count, totals);
        conclude(job, totals, NULL, count);
        job->store(job->out + first * job->out_bytes, totals, NULL, NULL, count);
    }
}

static bool run_native_sums(FoldJob *job, Tensor *out) {
    assert(job->pass->fold == FOLD_SUM);
    job->out = out->data;
    job->out_bytes = ts_dtype_size(out->dtype);
    job->store = ts_kernels->cast->cast[TS_F64][out->dtype];
    job->width = MAX_GROUP - MAX_GROUP % job->run.native->columns;
    job->units = ts_pieces(out->size, job->width);
    job->units_per_task = ts_pieces(TASK_ELEMENTS, job->width * job->extent.length);
    return ts_parallel(ts_pieces(job->units, job->units_per_task), native_sums_task, job);
}

// Reduces the middle axis of the chunks' results, by a kernel that only loads them. Not inlined, for its large
// stack frame.
__attribute__((noinline)) static bool fold_partials(Tensor *partials, FoldId fold, Tensor *out) {
    IrBuilder builder;
    ts_ir_begin(&builder, &partials->shape);
    ts_ir_load(&builder, partials);
    ts_ir_reduce(&builder, fold, ts_fold_axes(1, 2), out);
    FusedStorage storage;
    FusedRun run = {ts_fused_lower(&builder.kernel, &storage), &partials->data, NULL};
    return ts_fused_fold_pass(run, &(FoldPass){.fold = fold, .divisor = 1, .scale = 1}, out);
}

static void store_totals(const FoldJob *job, Tensor *totals, Tensor *out) {
    if (job->concludes) {
        double *first = (void *)totals->data;
        conclude(job, first, job->pass->centres ? first + out->size : NULL, out->size);
    }
    ts_kernels->cast->cast[totals->dtype][out->dtype](out->data, totals->data, NULL, NULL, out->size);
}

static bool run_chunks(FoldJob *job, DType accumulator, Tensor *out) {
    int64_t outer = job->extent.outer;
    if (job->pass->centres)
        outer *= 2;
    FoldId combining = ts_fold_adds(job->pass->fold) ? FOLD_SUM : job->pass->fold;
    Tensor *partials = ts_new(ts_strong(accumulator), TS_SHAPE(outer, job->chunks, job->extent.inner));
    Tensor *totals = ts_new(ts_strong(accumulator), TS_SHAPE(outer, job->extent.inner));
    bool ok = partials && totals && run_units(job, accumulator, partials) && fold_partials(partials, combining, totals);
    if (ok)
        store_totals(job, totals, out);
    ts_release(partials);
    ts_release(totals);
    return ok;
}

bool ts_fused_fold_pass(FusedRun run, FoldPass *pass, Tensor *out) {
    assert(ts_fold_centres(pass->fold) == (pass->centres != NULL));
    const Executable *code = run.code;
    const FusedValue *last = &code->values[code->count - 1];
    FoldJob job;
    job.run = run;
    job.pass = pass;
    job.scales = pass->scale != 1;
    job.direct = job.scales ? NULL : ts_fused_direct(run);
    job.extent = code->extent;
    job.fold = ts_kernels->reduce->fold[last->dtype][pass->fold];
    job.add_in_order = NULL;
    if (pass->fold == FOLD_SUM && code->count > 1 && code->extent.length <= MAX_ORDERED_COLUMN)
        job.add_in_order = ts_kernels->reduce->add_in_order[last->dtype];
    job.side_by_side = folds_side_by_side(pass->fold, last->dtype, code->extent.length);
    job.dtype = last->dtype;
    job.bytes = last->bytes;
    DType accumulator = ts_accumulator_dtype(pass->fold, last->dtype);
    set_start(&job, pass->fold, accumulator);
    set_ending(&job);
    if (run.native && run.native->adds) {
        if (!job.scales)
            return run_native_sums(&job, out);
        job.run.native = NULL;
    }
    divide_work(&job);
    if (job.chunks == 1)
        return run_units(&job, accumulator, out);
    return run_chunks(&job, accumulator, out);
}
