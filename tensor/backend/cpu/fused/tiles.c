// Running a pipeline. Each tile is a task, which runs all the stages in its thread's scratch memory.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/gemm.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/walk.h"
#include "tensor/compile/ir/pipeline.h"
#include "tensor/core/pool.h"

typedef struct {
    Executable *code; // NULL unless the stage is a kernel
    NativeKernel native;
} ReadyStage;

typedef struct {
    const Pipeline *pipeline;
    Tensor *const *inputs;
    const Tensor *outputs;
    ReadyStage *stages;
    Tensor *scratch;
    int64_t tiles; // at each position on the outer axes

    // If the last stage folds the rows: the pass that is being made, and the results of the tiles.
    const FoldPass *pass;
    Tensor *partials;
    atomic_int failed_worker; // plus 1
} PipelineRun;

typedef struct {
    int64_t number, outer[PIPELINE_MAX_AXIS];
    int64_t first_row, end_row;
    char *scratch;
} Tile;

static char *address_of(const PipelineRun *run, const Tile *tile, const Place *place, int64_t row) {
    if (place->kind == PLACE_SCRATCH)
        return tile->scratch + (place->offset + (row - tile->first_row) * place->row_stride);
    const Tensor *tensor = place->kind == PLACE_INPUT ? run->inputs[place->index] : ts_part(run->outputs, place->index);
    int64_t offset = place->offset + row * place->row_stride;
    for (int axis = 0; axis < run->pipeline->axis; axis++)
        offset += tile->outer[axis] * place->outer_strides[axis];
    return tensor->data + offset;
}

static void copy_rows(const IrKernel *kernel, char *const *addresses, int64_t rows) {
    IndexWalk walk;
    walk.mode = WALK_WRITE;
    walk.dtype = kernel->values[0].dtype;
    walk.part = addresses[0];
    walk.whole = addresses[1];
    walk.start = walk.key_count = walk.rank = 0;
    for (int i = 0; i < kernel->space.rank; i++) {
        WalkAxis *axis = ts_walk_next_axis(&walk);
        axis->length = i == 0 ? rows : kernel->space.dim[i];
        axis->stride[WALK_PART] = ts_ir_strides(kernel, 0)[i];
        axis->stride[WALK_WHOLE] = ts_ir_strides(kernel, 1)[i];
        ts_walk_push_axis(&walk);
    }
    ts_walk_finish(&walk);
    ts_walk(&walk, 0, walk.runs);
}

static Storage storage_of_input(const IrKernel *kernel, int input) {
    const IrValue *value = kernel->values;
    while (value->opcode != IR_LOAD || value->operands[0] != input)
        value++;
    return ts_storage_of(value->dtype);
}

static void multiply_rows(const IrKernel *kernel, char *const *addresses, int64_t rows) {
    const int64_t *a = ts_ir_strides(kernel, 0);
    const int64_t *b = ts_ir_strides(kernel, 1);
    Gemm gemm = {.m = rows,
                 .k = kernel->space.dim[1],
                 .n = kernel->space.dim[2],
                 .a = {addresses[0], a[0], a[1]},
                 .b = {addresses[1], b[1], b[2]},
                 .c = addresses[2],
                 .c_row = kernel->space.dim[2],
                 .a_storage = storage_of_input(kernel, 0),
                 .b_storage = storage_of_input(kernel, 1)};
    ts_kernels->gemm->multiply[kernel->reduction.dtype](&gemm);
}

static bool run_kernel(const PipelineRun *run, const Tile *tile, size_t index, char *const *addresses, int64_t rows) {
    const Stage *stage = &run->pipeline->stages[index];
    const ReadyStage *ready = &run->stages[index];
    int64_t most_rows = stage->kernel->space.dim[0];
    Executable code = *ready->code;
    code.size = code.size / most_rows * rows;
    FusedRun fused = {&code, addresses, ready->native.entry ? &ready->native : NULL};
    if (code.fold == FOLD_NONE)
        return ts_fused_map(fused, true);
    if (!ts_stage_folds_rows(stage)) {
        code.extent.outer = code.extent.outer / most_rows * rows;
        DType dtype = stage->kernel->reduction.dtype;
        Tensor out =
            ts_borrowed_vector(dtype, addresses[stage->place_count - 1], code.extent.outer * code.extent.inner);
        return ts_fused_reduce(fused, &out);
    }
    code.extent.length = code.extent.length / most_rows * rows;
    DType dtype = run->partials->dtype;
    char *elements = run->partials->data + tile->number * code.extent.inner * ts_dtype_size(dtype);
    Tensor partial = ts_borrowed_vector(dtype, elements, code.extent.inner);
    return ts_fused_fold_pass(fused, &(FoldPass){.fold = code.fold, .divisor = 1, .scale = run->pass->scale}, &partial);
}

static bool run_stage(const PipelineRun *run, const Tile *tile, size_t index) {
    const Stage *stage = &run->pipeline->stages[index];
    int64_t first = ts_max(tile->first_row + stage->reach.before, stage->first_row);
    int64_t rows = ts_min(tile->end_row + stage->reach.after, stage->end_row) - first;
    if (rows <= 0)
        return true;
    char *addresses[IR_MAX_VALUES + 1];
    int count = stage->place_count - ts_stage_folds_rows(stage);
    assert(stage->kind == STAGE_KERNEL || count == (stage->kind == STAGE_COPY ? 2 : 3));
    for (int i = 0; i < count; i++)
        addresses[i] = address_of(run, tile, &stage->places[i], first);
    if (stage->kind == STAGE_KERNEL)
        return run_kernel(run, tile, index, addresses, rows);
    if (stage->kind == STAGE_PRODUCT)
        multiply_rows(stage->kernel, addresses, rows);
    else
        copy_rows(stage->kernel, addresses, rows);
    return true;
}

static void run_tile(void *context, int64_t task, int worker) {
    PipelineRun *run = context;
    const Pipeline *pipeline = run->pipeline;
    // A worker has a greater number only if it was handed this run as a task, and it then does all the tiles itself.
    size_t place = (size_t)(worker % ts_dim(run->scratch, 0));
    Tile tile = {.number = task, .scratch = run->scratch->data + place * pipeline->scratch_bytes};
    tile.first_row = task % run->tiles * pipeline->tile_rows;
    tile.end_row = ts_min(tile.first_row + pipeline->tile_rows, pipeline->rows);
    int64_t position = task / run->tiles;
    for (int axis = pipeline->axis - 1; axis >= 0; axis--) {
        tile.outer[axis] = position % pipeline->outer[axis];
        position /= pipeline->outer[axis];
    }
    for (size_t i = 0; i < pipeline->stage_count && !run->failed_worker; i++)
        if (!run_stage(run, &tile, i))
            run->failed_worker = worker + 1;
}

// A stage fails only if it is interrupted or lacks memory. The message of another thread does not reach this one.
static bool run_tiles(PipelineRun *run) {
    if (!ts_parallel_among((int)ts_dim(run->scratch, 0), ts_pipeline_outer_size(run->pipeline) * run->tiles, run_tile,
                           run))
        return false;
    if (run->failed_worker > 1)
        return ts_fail_as(TS_NO_MEMORY, "out of memory: a thread has no room for the totals of a reduction");
    return run->failed_worker == 0;
}

static bool fold_tiles(void *context, FoldPass *pass, Tensor *out) {
    PipelineRun *run = context;
    run->pass = pass;
    if (!run_tiles(run))
        return false;
    FusedValue load;
    Executable code = ts_fused_lower_fold(pass->fold, ts_fold_axes(1, 2), run->partials, &load);
    FoldPass last = {.fold = pass->fold, .divisor = pass->divisor, .scale = 1};
    bool ok = ts_fused_fold_pass((FusedRun){&code, &run->partials->data, NULL}, &last, out);
    pass->faults = last.faults;
    return ok;
}

static bool run_and_fold(PipelineRun *run) {
    const Pipeline *pipeline = run->pipeline;
    const Executable *code = run->stages[pipeline->stage_count - 1].code;
    Tensor *out = ts_part(run->outputs, ts_result_count(run->outputs) - 1);
    int64_t kept = out->size / code->extent.inner;
    int64_t folded = ts_pipeline_outer_size(pipeline) * run->tiles / kept;
    DType accumulator = ts_accumulator_dtype(code->fold, out->dtype);
    run->partials = ts_new(ts_strong(accumulator), TS_SHAPE(kept, folded, code->extent.inner));
    bool ok = run->partials && ts_fused_fold_by(code, fold_tiles, run, out);
    ts_release(run->partials);
    return ok;
}

// Not inlined, for its large stack frame.
__attribute__((noinline)) static bool prepare_stages(PipelineRun *run) {
    const Pipeline *pipeline = run->pipeline;
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        const Stage *stage = &pipeline->stages[i];
        if (stage->kind != STAGE_KERNEL)
            continue;
        FusedStorage storage;
        run->stages[i].code = ts_fused_copy(ts_fused_lower(stage->kernel, &storage));
        if (!run->stages[i].code)
            return false;
        run->stages[i].native = ts_native_kernel(stage->kernel, ts_pipeline_outer_size(pipeline) * run->tiles, false);
    }
    return true;
}

// Each has scratch memory, of which they may together take half of what is left.
static int64_t count_workers(const PipelineRun *run) {
    const Pipeline *pipeline = run->pipeline;
    int64_t workers = ts_min(ts_threads(), ts_pipeline_outer_size(pipeline) * run->tiles);
    size_t affordable = ts_cpu_backend.spare_bytes(&ts_cpu_backend) / 2 / (pipeline->scratch_bytes + 1);
    return affordable < (size_t)workers ? ts_max((int64_t)affordable, 1) : workers;
}

bool ts_cpu_pipeline(const Call *call, Tensor *out) {
    const Pipeline *pipeline = ((const PipelineAttrs *)call->attrs)->pipeline;
    PipelineRun run = {.pipeline = pipeline, .inputs = call->in, .outputs = out};
    run.tiles = ts_pieces(pipeline->rows, pipeline->tile_rows);
    run.stages = ts_alloc_zeroed(pipeline->stage_count, sizeof *run.stages);
    if (!run.stages)
        return false;
    run.scratch = ts_new(ts_strong(TS_U8), TS_SHAPE(count_workers(&run), (int64_t)pipeline->scratch_bytes));
    bool ok = run.scratch && prepare_stages(&run);
    if (ok)
        ok = ts_stage_folds_rows(&pipeline->stages[pipeline->stage_count - 1]) ? run_and_fold(&run) : run_tiles(&run);
    for (size_t i = 0; i < pipeline->stage_count; i++) {
        ts_free(run.stages[i].code);
        ts_native_release(run.stages[i].native.unit);
    }
    ts_release(run.scratch);
    ts_free(run.stages);
    return ok;
}
