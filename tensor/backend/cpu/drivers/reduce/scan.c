// Running sums and products. The tensor is seen as [outer, length, inner], and a lane runs along the middle axis.
#include "tensor/backend/cpu/kernels/scan.h"

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/reduce/chunks.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/primitives/reduce.h"

enum {
    TASK_ELEMENTS = 1 << 15,
    MIN_TASK_ROWS = 4,       // if there are enough for all threads
    MIN_SHARED_COLUMNS = 64, // that a thread takes
    MIN_BLOCKED_LENGTH = 64, // a shorter row is summed a term at a time
    BLOCK = 1 << 13,         // terms of a row
    BLOCKS_PER_THREAD = 4,   // in a round, so that they are still in its cache for the second pass
    MAX_ROUND = 256,         // blocks
};

typedef struct {
    ScanBundle lane; // the first
    ScanLoops loops;
    BlockSum block_sum;
    int64_t outer, inner, bytes;
    int64_t bundle_width; // of columns
} ScanJob;

// ---- Bundles

static void scan_rows(void *context, int64_t first, int64_t end) {
    const ScanJob *job = context;
    ScanBundle bundle = job->lane;
    bundle.start += first * bundle.length;
    bundle.width = end - first;
    job->loops.rows(&bundle);
}

static void scan_columns(void *context, int64_t first, int64_t end) {
    const ScanJob *job = context;
    int64_t across = ts_pieces(job->inner, job->bundle_width);
    for (int64_t i = first; i < end; i++) {
        int64_t column = i % across * job->bundle_width;
        ScanBundle bundle = job->lane;
        bundle.start += i / across * bundle.length * job->inner + column;
        bundle.width = ts_min(job->bundle_width, job->inner - column);
        job->loops.columns(&bundle);
    }
}

static bool scan_bundles(ScanJob *job) {
    int64_t length = job->lane.length;
    if (job->inner == 1) {
        int64_t least_rows = ts_clamp(job->outer / ts_threads(), 1, MIN_TASK_ROWS);
        return ts_each_chunk(job->outer, ts_pieces(TASK_ELEMENTS, length * least_rows) * least_rows, scan_rows, job);
    }
    int64_t across = ts_pieces(job->inner, TS_MAX_COLUMNS);
    if (job->outer < ts_threads() && length * job->inner > TASK_ELEMENTS)
        across = ts_pieces(across, ts_threads()) * ts_threads();
    job->bundle_width = ts_min(job->inner, ts_pieces(job->inner, across * MIN_SHARED_COLUMNS) * MIN_SHARED_COLUMNS);
    int64_t bundles = job->outer * ts_pieces(job->inner, job->bundle_width);
    return ts_each_chunk(bundles, ts_pieces(TASK_ELEMENTS, length * job->bundle_width), scan_columns, job);
}

// ---- Sums of rows, in blocks
//
// A block's results come from its own terms and from the total of the blocks before it. One thread finds that total as
// it goes. Several threads first find the totals of a round of blocks, and then their results, with the same bits.

// Sums the block of a row that starts at term `first`. Without `before`, it finds only the total.
static bool sum_block(const ScanJob *job, int64_t row, int64_t first, const PartialSum *before, PartialSum *total) {
    int64_t offset = (row * job->lane.length + first) * job->bytes;
    const char *terms = (const char *)job->lane.terms + offset;
    int64_t count = ts_min(BLOCK, job->lane.length - first);
    if (!before)
        return job->block_sum(NULL, total, terms, count, &TS_EMPTY_SUM);
    return job->block_sum((char *)job->lane.out + offset, total, terms, count, before);
}

// It gives false if the row has to be summed a term at a time.
static bool sum_row_alone(const ScanJob *job, int64_t row) {
    PartialSum sum = TS_EMPTY_SUM;
    for (int64_t first = 0; first < job->lane.length && !ts_interrupt_requested(); first += BLOCK) {
        PartialSum total;
        if (!sum_block(job, row, first, &sum, &total))
            return false;
        sum = ts_add_block(sum, total);
    }
    return true;
}

static void sum_rows(void *context, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row++)
        if (!sum_row_alone(context, row))
            scan_rows(context, row, row + 1);
}

typedef struct {
    const ScanJob *job;
    int64_t row, first;
    PartialSum sums[MAX_ROUND]; // the total of each block, and then that of all before it
    atomic_bool has_huge_term;
} SumRound;

static void total_task(void *context, int64_t index, int worker) {
    (void)worker;
    SumRound *round = context;
    if (!sum_block(round->job, round->row, round->first + index * BLOCK, NULL, &round->sums[index]))
        round->has_huge_term = true;
}

static void results_task(void *context, int64_t index, int worker) {
    (void)worker;
    const SumRound *round = context;
    PartialSum total;
    sum_block(round->job, round->row, round->first + index * BLOCK, &round->sums[index], &total);
}

static bool sum_row_together(ScanJob *job, int64_t row) {
    SumRound round = {.job = job, .row = row};
    int64_t most = ts_min(BLOCKS_PER_THREAD * ts_threads(), MAX_ROUND);
    PartialSum sum = TS_EMPTY_SUM;
    for (; round.first < job->lane.length; round.first += most * BLOCK) {
        int64_t blocks = ts_min(most, ts_pieces(job->lane.length - round.first, BLOCK));
        if (!ts_parallel(blocks, total_task, &round))
            return false;
        if (round.has_huge_term) {
            scan_rows(job, row, row + 1);
            break;
        }
        for (int64_t i = 0; i < blocks; i++) {
            PartialSum total = round.sums[i];
            round.sums[i] = sum;
            sum = ts_add_block(sum, total);
        }
        if (!ts_parallel(blocks, results_task, &round))
            return false;
    }
    return ts_keep_going();
}

static bool sum_in_blocks(ScanJob *job) {
    if (job->outer >= ts_threads() || job->lane.length < 2 * TASK_ELEMENTS)
        return ts_each_chunk(job->outer, ts_pieces(TASK_ELEMENTS, job->lane.length), sum_rows, job);
    for (int64_t row = 0; row < job->outer; row++)
        if (!sum_row_together(job, row))
            return false;
    return true;
}

// ---- Overflow

typedef struct {
    const ScanJob *job;
    atomic_bool has_wrapped;
} OverflowCheck;

// Repeats the steps that made some results of a forward sum or product of integers.
static void check_steps(void *context, int64_t first, int64_t end) {
    OverflowCheck *check = context;
    const int64_t *terms = check->job->lane.terms;
    const int64_t *factors = check->job->lane.factors;
    const int64_t *y = check->job->lane.out;
    const int64_t inner = check->job->inner;
    const int64_t slab = check->job->lane.length * inner;
    bool has_wrapped = false;
    for (int64_t start = first - first % slab; start < end; start += slab) {
        for (int64_t i = ts_max(first, start + inner); i < ts_min(end, start + slab); i++) {
            int64_t result;
            if (terms)
                has_wrapped |= __builtin_add_overflow(y[i - inner], terms[i], &result);
            else
                has_wrapped |= __builtin_mul_overflow(y[i - inner], factors[i], &result);
        }
    }
    if (has_wrapped)
        check->has_wrapped = true;
}

static bool check_overflow(const ScanJob *job, int64_t size) {
    assert(job->lane.step > 0 && !(job->lane.terms && job->lane.factors));
    OverflowCheck check = {.job = job};
    if (!ts_each_chunk(size, TS_CHUNK, check_steps, &check))
        return false;
    if (check.has_wrapped)
        return ts_fail("integer overflow: the running %s does not fit i64; use floats",
                       job->lane.terms ? "sum" : "product");
    return true;
}

// ---- The driver

static ScanJob describe_job(const Call *call, Tensor *out) {
    const ScanAttrs *scan = call->attrs;
    assert(call->count == scan->has_factors + scan->has_terms);
    ScanJob job = {.lane = {.out = out->data, .length = ts_dim(out, scan->axis)},
                   .loops = ts_kernels->scan->recurrence[out->dtype],
                   .outer = ts_shape_product(&out->shape, 0, scan->axis),
                   .inner = ts_shape_product(&out->shape, scan->axis + 1, ts_rank(out)),
                   .bytes = ts_dtype_size(out->dtype)};
    if (scan->has_factors)
        job.lane.factors = call->in[0]->data;
    if (scan->has_terms)
        job.lane.terms = call->in[call->count - 1]->data;
    if (!scan->has_factors && ts_real_dtype(out->dtype) == TS_F64) {
        job.loops = ts_kernels->scan->split_sum;
        if (ts_is_complex(out->dtype)) // The parts add up as two lanes.
            job.inner *= 2;
    }
    job.lane.step = job.inner;
    if (scan->backwards) {
        job.lane.start = (job.lane.length - 1) * job.inner;
        job.lane.step = -job.inner;
    }
    if (!scan->has_factors && job.lane.step == 1 && job.lane.length >= MIN_BLOCKED_LENGTH)
        job.block_sum = ts_kernels->scan->block_sum[out->dtype];
    return job;
}

bool ts_cpu_scan(const Call *call, Tensor *out) {
    ScanJob job = describe_job(call, out);
    assert(job.loops.rows);
    bool ok = job.block_sum ? sum_in_blocks(&job) : scan_bundles(&job);
    return ok && (!ts_is_weak_integer(out) || check_overflow(&job, out->size));
}
