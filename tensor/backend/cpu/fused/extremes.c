// Running a kernel that ends in argmax or argmin.
//
// A block holds several short rows, or a piece of a long one. The extremes of the pieces are then searched in turn.
#include <string.h>

#include "tensor/backend/cpu/fused/fused.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/core/pool.h"

enum { TASK_BLOCKS = 64, TASK_ELEMENTS = 1 << 16 };

// A longer row is searched in pieces, on all threads.
enum { MAX_WHOLE_ROW = 2 * TASK_ELEMENTS };

typedef struct {
    FusedRun run;
    DType dtype;
    bool greatest;
    int64_t rows, length;
    int64_t group, pieces, blocks; // rows in a block, blocks in a row, and blocks in all
    int64_t *positions;            // [rows, pieces], each within its piece
    char *extremes;                // the elements there, if there are several pieces
} ArgmaxJob;

static int64_t block_start(const ArgmaxJob *job, int64_t block) {
    if (block >= job->blocks)
        return job->run.code->size;
    int64_t first_row = block / job->pieces * job->group;
    return first_row * job->length + block % job->pieces * job->run.code->block;
}

static void search_blocks(const void *context, int64_t task, FusedFrame *frame) {
    const ArgmaxJob *job = context;
    int64_t bytes = ts_dtype_size(job->dtype);
    for (int64_t block = task * TASK_BLOCKS; block < ts_min(job->blocks, (task + 1) * TASK_BLOCKS); block++) {
        int64_t start = block_start(job, block);
        int64_t count = block_start(job, block + 1) - start;
        int64_t rows = ts_pieces(count, job->length);
        int64_t length = ts_min(count, job->length);
        int64_t *positions = job->positions + block * job->group;
        const char *elements = ts_fused_block(frame, start, count);
        ts_kernels->reduce->arg_extreme[job->dtype](positions, elements, rows, length, job->greatest);
        if (job->extremes)
            memcpy(job->extremes + block * bytes, elements + *positions * bytes, (size_t)bytes);
    }
}

static void search_task(void *context, int64_t task, int worker) {
    (void)worker;
    const ArgmaxJob *job = context;
    ts_fused_enter(job->run, block_start(job, (task + 1) * TASK_BLOCKS), search_blocks, job, task);
}

static bool search_all_blocks(ArgmaxJob *job) {
    return ts_parallel(ts_pieces(job->blocks, TASK_BLOCKS), search_task, job);
}

// Chooses among the extremes of each row's pieces, and makes that a position in the row.
static void combine_pieces(const ArgmaxJob *job, int64_t *out) {
    ts_kernels->reduce->arg_extreme[job->dtype](out, job->extremes, job->rows, job->pieces, job->greatest);
    for (int64_t row = 0; row < job->rows; row++) {
        int64_t piece = out[row];
        out[row] = piece * job->run.code->block + job->positions[row * job->pieces + piece];
    }
}

static bool search_in_pieces(ArgmaxJob *job, int64_t *out) {
    job->positions = ts_alloc_array((size_t)job->blocks, sizeof *job->positions);
    job->extremes = ts_alloc_array((size_t)job->blocks, (size_t)ts_dtype_size(job->dtype));
    bool ok = job->positions && job->extremes;
    if (ok)
        ok = search_all_blocks(job);
    if (ok)
        combine_pieces(job, out);
    ts_free(job->positions);
    ts_free(job->extremes);
    return ok;
}

// Elements that lie ready in memory need no blocks: `group` whole rows make a task.
static void search_rows(void *context, int64_t task, int worker) {
    (void)worker;
    const ArgmaxJob *job = context;
    int64_t first = task * job->group;
    int64_t rows = ts_min(job->group, job->rows - first);
    const char *elements = ts_fused_direct(job->run) + first * job->length * ts_dtype_size(job->dtype);
    ts_kernels->reduce->arg_extreme[job->dtype](job->positions + first, elements, rows, job->length, job->greatest);
}

static bool search_directly(ArgmaxJob *job) {
    if (job->run.code->size <= TASK_ELEMENTS) {
        job->group = job->rows;
        search_rows(job, 0, 0);
        return true;
    }
    job->group = ts_pieces(TASK_ELEMENTS, job->length);
    return ts_parallel(ts_pieces(job->rows, job->group), search_rows, job);
}

bool ts_fused_extremes(FusedRun run, Tensor *out) {
    const Executable *code = run.code;
    assert(code->extent.inner == 1 && code->extent.length > 0);
    int64_t *positions = (void *)out->data;
    ArgmaxJob job = {.run = run,
                     .dtype = code->values[code->count - 1].dtype,
                     .greatest = code->fold == FOLD_ARGMAX,
                     .rows = code->extent.outer,
                     .length = code->extent.length,
                     .positions = positions};
    if (ts_fused_direct(run) && job.length <= MAX_WHOLE_ROW)
        return search_directly(&job);
    job.group = ts_max(1, code->block / job.length);
    job.pieces = ts_pieces(job.length, code->block);
    job.blocks = ts_pieces(job.rows, job.group) * job.pieces;
    if (job.pieces == 1)
        return search_all_blocks(&job);
    return search_in_pieces(&job, positions);
}
