// Attention and its gradients, a block of queries at a time, so that the weights are never held whole. The operands
// are f32 or f64, and are read where they lie. In f32, the keys and the values may have 16 bits.
//
// A masked pair of a query and a key has the weight 0, which leaves it out of a product unless the other factor is NaN
// or infinite. So where masking gives a result that is not finite, it is made again by products that skip those pairs.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/drivers/products/tiled_gemm.h"
#include "tensor/backend/cpu/kernels/clear.h"
#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/backend/cpu/kernels/reduce.h"
#include "tensor/backend/cpu/kernels/softmax.h"
#include "tensor/backend/primitives/nn.h"
#include "tensor/core/pool.h"

// A block's weights should stay in cache, and it needs enough queries to pay for packing the keys.
enum { BLOCK_BYTES = 256 << 10, MIN_QUERIES = 24, MAX_QUERIES = 96, QUERY_UNIT = 6 };

// The multiply-adds that are worth a task.
enum { TASK_WORK = 1 << 16 };

// The gradients of one head are summed in parts if there are fewer heads than this.
enum { ENOUGH_TASKS = 8 };

// The longest side of a product between two looks at the interrupt flag. After an interrupt every loop ends early, and
// the results are dropped.
enum { SLICE_LENGTH = 4096 };

enum { GRADIENTS = ATTENTION_DY };

typedef struct {
    const Attention *in;
    Tensor *out; // the result, or the tuple of gradients
    DType dtype;
    Shape batch;
    int64_t heads, queries, keys, width, value_width, bytes;
    int64_t block_queries, blocks; // of each head
    int64_t heads_per_task, parts; // each part of a head is a task
    char *scratch;
    char *partial_sums[GRADIENTS]; // of all parts but the first
    char *masked_scores;           // a row of scores that are all -inf
    int64_t weights_bytes;
} AttentionJob;

// Rows of one of the operands.
typedef struct {
    Matrix matrix;
    Storage storage;
} OperandRows;

// Some queries of one head, and the keys that any of them may see.
typedef struct {
    int64_t head, first, queries, keys;
    OperandRows q, k, v;
    bool skips_masked; // whether its products leave the masked pairs out, which is slower
} QueryBlock;

static Matrix rows_of(const AttentionJob *job, const Tensor *x, int64_t head, int64_t first) {
    return ts_matrix_from(ts_batch_matrix(x, &job->batch, head), first, 0, ts_dtype_size(x->dtype));
}

static OperandRows operand_rows(const AttentionJob *job, const Tensor *x, int64_t head, int64_t first) {
    return (OperandRows){rows_of(job, x, head, first), ts_storage_of(x->dtype)};
}

static OperandRows rows_from(const AttentionJob *job, OperandRows x, int64_t first) {
    return (OperandRows){ts_matrix_from(x.matrix, first, 0, ts_stored_bytes(x.storage, job->bytes)), x.storage};
}

static OperandRows as_columns(OperandRows x) {
    return (OperandRows){ts_matrix_transposed(x.matrix), x.storage};
}

static int64_t visible_keys(const AttentionJob *job, int64_t query) {
    if (!job->in->causal)
        return job->keys;
    int64_t later_queries = job->queries - 1 - query;
    return ts_max(0, job->keys - later_queries);
}

static QueryBlock block_at(const AttentionJob *job, int64_t head, int64_t index) {
    const Attention *in = job->in;
    int64_t first = index * job->block_queries;
    int64_t queries = ts_min(job->block_queries, job->queries - first);
    return (QueryBlock){.head = head,
                        .first = first,
                        .queries = queries,
                        .keys = visible_keys(job, first + queries - 1),
                        .q = operand_rows(job, in->q, head, first),
                        .k = operand_rows(job, in->k, head, 0),
                        .v = operand_rows(job, in->v, head, 0)};
}

static void multiply_in_slices(const AttentionJob *job, const Gemm *whole) {
    for (int64_t i = 0; i < whole->m; i += SLICE_LENGTH) {
        for (int64_t j = 0; j < whole->n; j += SLICE_LENGTH) {
            for (int64_t p = 0; p < whole->k && !ts_interrupt_requested(); p += SLICE_LENGTH) {
                Gemm slice = *whole;
                ts_move_factors(&slice, i, j, p, job->bytes);
                slice.m = ts_min(SLICE_LENGTH, whole->m - i);
                slice.n = ts_min(SLICE_LENGTH, whole->n - j);
                slice.k = ts_min(SLICE_LENGTH, whole->k - p);
                slice.c = (char *)whole->c + (i * whole->c_row + j) * job->bytes;
                slice.accumulate |= p > 0;
                ts_kernels->gemm->multiply[job->dtype](&slice);
            }
        }
    }
}

// For a contiguous result, and lengths that may be 0.
static void multiply(const AttentionJob *job, int64_t m, int64_t n, int64_t k, Matrix a, OperandRows b, char *c,
                     bool accumulate) {
    Gemm g = {m, n, k, a, b.matrix, c, n, .accumulate = accumulate, .b_storage = b.storage};
    multiply_in_slices(job, &g);
    if (k == 0 && !accumulate)
        memset(c, 0, (size_t)(m * n * job->bytes));
}

static const SoftmaxLoops *softmax_loops(const AttentionJob *job) {
    return &ts_kernels->softmax->of[ts_precision_index(job->dtype)];
}

// Sets the scores that the mask's first row excludes to -inf. Gives how many there are up to the last that is left.
static int64_t apply_mask(const AttentionJob *job, char *scores, int64_t count, Matrix mask) {
    const uint8_t *kept = mask.data;
    while (count > 0 && !kept[(count - 1) * mask.column])
        count--;
    if (mask.column == 1) {
        Loop where = ts_kernels->elementwise->loop[job->dtype][IR_WHERE];
        where(scores, kept, scores, job->masked_scores, count);
        return count;
    }
    for (int64_t j = 0; j < count; j++)
        if (!kept[j * mask.column])
            memcpy(scores + j * job->bytes, job->masked_scores, (size_t)job->bytes);
    return count;
}

static Matrix compute_weights(const AttentionJob *job, const QueryBlock *b, char *weights) {
    multiply(job, b->queries, b->keys, job->width, b->q.matrix, as_columns(b->k), weights, false);
    Matrix mask = {0};
    if (job->in->mask)
        mask = rows_of(job, job->in->mask, b->head, b->first);
    for (int64_t i = 0; i < b->queries && !ts_interrupt_requested(); i++) {
        char *row = weights + i * b->keys * job->bytes;
        int64_t count = visible_keys(job, b->first + i);
        if (job->in->mask)
            count = apply_mask(job, row, count, ts_matrix_from(mask, i, 0, 1));
        if (count > 0)
            softmax_loops(job)->softmax(row, row, 1, count);
        memset(row + count * job->bytes, 0, (size_t)((b->keys - count) * job->bytes));
    }
    return (Matrix){weights, b->keys, 1};
}

static bool attends(const AttentionJob *job, Matrix mask, int64_t key) {
    return !job->in->mask || ((const uint8_t *)mask.data)[key * mask.column];
}

// Consecutive keys that consecutive queries of a block all attend to.
typedef struct {
    int64_t query, queries, key, keys;
} Patch;

// Moves on to the next patch, from a zeroed one to the first. Together they cover the pairs that are not masked.
static bool next_patch(const AttentionJob *job, const QueryBlock *b, Patch *patch) {
    int64_t key = patch->key + patch->keys;
    for (; patch->query < b->queries && !ts_interrupt_requested(); patch->query += patch->queries, key = 0) {
        Matrix mask = {0};
        if (job->in->mask)
            mask = rows_of(job, job->in->mask, b->head, b->first + patch->query);
        bool rows_are_alike = !job->in->causal && mask.row == 0;
        patch->queries = rows_are_alike ? b->queries : 1;
        int64_t end = visible_keys(job, b->first + patch->query);
        while (key < end && !attends(job, mask, key))
            key++;
        patch->key = key;
        while (key < end && attends(job, mask, key))
            key++;
        patch->keys = key - patch->key;
        if (patch->keys > 0)
            return true;
    }
    return false;
}

// Sets `out` to pairs @ x, where `pairs` has a row for each query of the block and a column for each key.
static void sum_over_keys(const AttentionJob *job, const QueryBlock *b, Matrix pairs, OperandRows x, int64_t width,
                          char *out) {
    if (!b->skips_masked) {
        multiply(job, b->queries, width, b->keys, pairs, x, out, false);
        return;
    }
    memset(out, 0, (size_t)(b->queries * width * job->bytes));
    for (Patch p = {0}; next_patch(job, b, &p);)
        multiply(job, p.queries, width, p.keys, ts_matrix_from(pairs, p.query, p.key, job->bytes),
                 rows_from(job, x, p.key), out + p.query * width * job->bytes, true);
}

// Adds pairsᵀ @ x to `out`.
static void add_over_queries(const AttentionJob *job, const QueryBlock *b, Matrix pairs, OperandRows x, int64_t width,
                             char *out) {
    Matrix by_key = ts_matrix_transposed(pairs);
    if (!b->skips_masked) {
        multiply(job, b->keys, width, b->queries, by_key, x, out, true);
        return;
    }
    for (Patch p = {0}; next_patch(job, b, &p);)
        multiply(job, p.keys, width, p.queries, ts_matrix_from(by_key, p.key, p.query, job->bytes),
                 rows_from(job, x, p.query), out + p.key * width * job->bytes, true);
}

static void clear_masked(const AttentionJob *job, const QueryBlock *b, char *pairs) {
    for (int64_t i = 0; i < b->queries && !ts_interrupt_requested(); i++) {
        Matrix mask = {0};
        if (job->in->mask)
            mask = rows_of(job, job->in->mask, b->head, b->first + i);
        int64_t end = visible_keys(job, b->first + i);
        for (int64_t j = 0; j < b->keys; j++)
            if (j >= end || !attends(job, mask, j))
                memset(pairs + (i * b->keys + j) * job->bytes, 0, (size_t)job->bytes);
    }
}

// Whether a masked pair may have spoilt some results. A sum that overflows only costs time.
static bool may_have_leaked(const AttentionJob *job, const char *results, int64_t count) {
    if (count == 0 || (!job->in->causal && !job->in->mask) || ts_interrupt_requested())
        return false;
    return !ts_has_finite_sum(job->dtype, results, count);
}

static void forward_block(const AttentionJob *job, QueryBlock *b, char *scratch) {
    char *out = job->out->data + (b->head * job->queries + b->first) * job->value_width * job->bytes;
    Matrix weights = compute_weights(job, b, scratch);
    sum_over_keys(job, b, weights, b->v, job->value_width, out);
    b->skips_masked = may_have_leaked(job, out, b->queries * job->value_width);
    if (b->skips_masked)
        sum_over_keys(job, b, weights, b->v, job->value_width, out);
}

// With weights w and ds = softmax_grad(w, dy vᵀ), dq is ds k. The block adds dsᵀ q to dk, and wᵀ dy to dv.
static void backward_block(const AttentionJob *job, const QueryBlock *b, char *scratch, char *const *gradients) {
    char *dq = gradients[ATTENTION_Q] + b->first * job->width * job->bytes;
    char *scores = scratch + job->weights_bytes;
    Matrix weights = compute_weights(job, b, scratch);
    Matrix d_scores = {scores, b->keys, 1};
    OperandRows dy = operand_rows(job, job->in->dy, b->head, b->first);
    add_over_queries(job, b, weights, dy, job->value_width, gradients[ATTENTION_V]);
    multiply(job, b->queries, b->keys, job->value_width, dy.matrix, as_columns(b->v), scores, false);
    if (b->skips_masked)
        clear_masked(job, b, scores);
    for (int64_t i = 0; i < b->queries && !ts_interrupt_requested(); i++) {
        char *row = scores + i * b->keys * job->bytes;
        softmax_loops(job)->softmax_grad(row, ts_matrix_from(weights, i, 0, job->bytes).data, row, 1, b->keys);
    }
    sum_over_keys(job, b, d_scores, b->k, job->width, dq);
    add_over_queries(job, b, d_scores, b->q, job->width, gradients[ATTENTION_K]);
}

static bool has_gradient(const AttentionJob *job, int64_t head, int64_t query) {
    Matrix dy = rows_of(job, job->in->dy, head, query);
    for (int64_t j = 0; j < job->value_width; j++)
        if (ts_load_f64(job->dtype, ts_matrix_from(dy, 0, j, job->bytes).data) != 0)
            return true;
    return false;
}

// Goes back through each stretch of a block's queries that have gradients. The others, such as those of padding, pass
// nothing on, even if they or their results are NaN.
static void backward_used_queries(const AttentionJob *job, QueryBlock block, char *scratch, char *const *gradients) {
    int64_t end = block.first + block.queries;
    for (int64_t first = block.first; first < end; first++) {
        int64_t last = first;
        while (last < end && has_gradient(job, block.head, last))
            last++;
        QueryBlock used = block;
        used.first = first;
        used.queries = last - first;
        used.q = rows_from(job, block.q, first - block.first);
        if (used.queries > 0)
            backward_block(job, &used, scratch, gradients);
        first = last;
    }
}

// Clears and finds the sums that one part of a head adds its gradients to.
static void start_gradients(const AttentionJob *job, int64_t head, int64_t part, char **gradients) {
    for (int i = 0; i < GRADIENTS; i++) {
        const Tensor *total = ts_part(job->out, i);
        size_t head_bytes = ts_bytes(total) / (size_t)job->heads;
        char *sums = total->data;
        if (part > 0)
            sums = job->partial_sums[i] + (size_t)(part - 1) * ts_bytes(total);
        gradients[i] = sums + (size_t)head * head_bytes;
        ts_clear_until_interrupt(gradients[i], (int64_t)head_bytes);
    }
}

// A part takes every so many blocks, since under a causal mask the later ones are more work.
static void forward_part(const AttentionJob *job, int64_t head, int64_t part, char *scratch) {
    for (int64_t at = part; at < job->blocks && !ts_interrupt_requested(); at += job->parts) {
        QueryBlock block = block_at(job, head, at);
        forward_block(job, &block, scratch);
    }
}

// Gives whether a masked pair may have spoilt the gradients.
static bool backward_part(const AttentionJob *job, int64_t head, int64_t part, char *scratch, bool skips_masked) {
    char *gradients[GRADIENTS];
    start_gradients(job, head, part, gradients);
    for (int64_t at = part; at < job->blocks && !ts_interrupt_requested(); at += job->parts) {
        QueryBlock block = block_at(job, head, at);
        block.skips_masked = skips_masked;
        if (block.keys > 0 && skips_masked)
            backward_used_queries(job, block, scratch, gradients);
        else if (block.keys > 0)
            backward_block(job, &block, scratch, gradients);
    }
    for (int i = 0; i < GRADIENTS; i++)
        if (may_have_leaked(job, gradients[i], ts_part(job->out, i)->size / job->heads))
            return true;
    return false;
}

static void attention_task(void *context, int64_t index, int worker) {
    const AttentionJob *job = context;
    int64_t part = index % job->parts;
    int64_t first = index / job->parts * job->heads_per_task;
    char *scratch = job->scratch + 2 * worker * job->weights_bytes;
    for (int64_t head = first; head < ts_min(first + job->heads_per_task, job->heads); head++) {
        if (!job->in->dy)
            forward_part(job, head, part, scratch);
        else if (backward_part(job, head, part, scratch, false))
            backward_part(job, head, part, scratch, true);
    }
}

static void divide_work(AttentionJob *job) {
    int64_t keys = ts_max(job->keys, 1);
    int64_t queries = ts_max(job->queries, 1);
    int64_t most = ts_clamp(BLOCK_BYTES / job->bytes / keys, MIN_QUERIES, MAX_QUERIES);
    int64_t evenly = ts_even_piece(queries, most);
    job->block_queries = ts_min(queries, ts_pieces(evenly, QUERY_UNIT) * QUERY_UNIT);
    job->blocks = ts_pieces(job->queries, job->block_queries);
    // Going forward the blocks are independent. Going back, each part needs its own sums, so there are few.
    job->parts = ts_max(1, job->blocks);
    if (job->in->dy)
        job->parts = ts_min(job->parts, ts_pieces(ENOUGH_TASKS, job->heads));
    double work =
        (double)ts_max(queries, TS_GEMM_FEW_ROWS) * (double)keys * (double)(job->width + job->value_width + 1);
    job->heads_per_task = (int64_t)(TASK_WORK / work) + 1;
}

static AttentionJob job_of(const Attention *attention, Tensor *out) {
    const Tensor *first = ts_stored_result(out, 0);
    assert(attention->q->dtype == first->dtype && ts_is_factor_for(attention->k, first->dtype) &&
           ts_is_factor_for(attention->v, first->dtype));
    assert(!attention->mask || attention->mask->dtype == TS_BOOL);
    AttentionJob job = {.in = attention,
                        .out = out,
                        .dtype = first->dtype,
                        .queries = ts_dim(attention->q, -2),
                        .keys = ts_dim(attention->k, -2),
                        .width = ts_dim(attention->q, -1),
                        .value_width = ts_dim(attention->v, -1),
                        .bytes = ts_dtype_size(first->dtype)};
    ts_batch_shape(&first->shape, &job.batch);
    job.heads = ts_shape_product(&job.batch, 0, job.batch.rank);
    divide_work(&job);
    return job;
}

// Each worker has room for a block's weights and for their gradient. The masked scores come after those.
static bool run_tasks(AttentionJob *job) {
    int64_t rows = 2 * job->block_queries * ts_threads();
    int64_t row_bytes = ts_whole_lines(job->keys * job->bytes);
    void *scratch = ts_alloc_array((size_t)rows + 1, (size_t)row_bytes + TS_ALIGNMENT);
    if (!scratch)
        return false;
    job->scratch = ts_align(scratch);
    job->weights_bytes = job->block_queries * row_bytes;
    job->masked_scores = job->scratch + rows * row_bytes;
    if (job->in->mask)
        for (int64_t j = 0; j < job->keys; j++)
            ts_store_f64(job->dtype, job->masked_scores + j * job->bytes, -INFINITY);
    bool ok = ts_parallel(ts_pieces(job->heads, job->heads_per_task) * job->parts, attention_task, job);
    ts_free(scratch);
    return ok;
}

bool ts_cpu_attention(const Call *call, Tensor *out) {
    Attention attention = ts_attention_of(call);
    AttentionJob job = job_of(&attention, out);
    return run_tasks(&job);
}

static bool run_in_parts(AttentionJob *job) {
    int64_t extra_parts = job->parts - 1;
    for (int i = 0; i < GRADIENTS; i++) {
        job->partial_sums[i] = ts_alloc_array((size_t)extra_parts, ts_bytes(ts_part(job->out, i)));
        if (!job->partial_sums[i])
            return false;
    }
    if (!run_tasks(job))
        return false;
    for (int i = 0; i < GRADIENTS; i++) {
        Tensor *total = ts_part(job->out, i);
        if (!ts_add_partial_sums(job->dtype, total->data, job->partial_sums[i], extra_parts, total->size))
            return false;
    }
    return true;
}

bool ts_cpu_attention_grad(const Call *call, Tensor *out) {
    Attention attention = ts_attention_of(call);
    AttentionJob job = job_of(&attention, out);
    bool ok = run_in_parts(&job);
    for (int i = 0; i < GRADIENTS; i++)
        ts_free(job.partial_sums[i]);
    return ok;
}
