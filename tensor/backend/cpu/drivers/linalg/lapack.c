#include "tensor/backend/cpu/drivers/linalg/lapack.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/core/pool.h"

enum {
    TILE = 32,            // the side of the squares in which a matrix is copied
    TASK_WORK = 1 << 17,  // multiplications that are worth a task
    CALL_WORK = 1 << 9,   // what a call costs whatever its size, in multiplications
    MAX_ITERATED = 16000, // the largest k whose work space, of up to 8 k² elements, an int can count
    MAX_LENGTH = 1 << 30, // of any side
    OUTCOMES = NOT_CONVERGED + 1,
};

static inline void copy_tiles(char *to, Matrix from, int64_t rows, int64_t columns, int64_t bytes) {
    for (int64_t top = 0; top < rows; top += TILE)
        for (int64_t left = 0; left < columns; left += TILE)
            for (int64_t i = top; i < ts_min(top + TILE, rows); i++)
                for (int64_t j = left; j < ts_min(left + TILE, columns); j++)
                    memcpy(to + (i * columns + j) * bytes,
                           (const char *)from.data + (i * from.row + j * from.column) * bytes, (size_t)bytes);
}

void ts_lapack_copy(const Problem *problem, char *to, Matrix from, int64_t rows, int64_t columns) {
    if (problem->bytes == sizeof(float))
        copy_tiles(to, from, rows, columns, sizeof(float));
    else if (problem->bytes == sizeof(double))
        copy_tiles(to, from, rows, columns, sizeof(double));
    else
        copy_tiles(to, from, rows, columns, sizeof(double complex));
}

double complex ts_lapack_get(const Problem *problem, const char *data, int64_t position) {
    const void *element = data + (size_t)position * problem->bytes;
    if (ts_is_complex(problem->dtype))
        return problem->dtype == TS_C64 ? *(const float complex *)element : *(const double complex *)element;
    return problem->dtype == TS_F32 ? *(const float *)element : *(const double *)element;
}

void ts_lapack_set(const Problem *problem, char *data, int64_t position, double complex value) {
    void *element = data + (size_t)position * problem->bytes;
    if (problem->dtype == TS_F32)
        *(float *)element = (float)creal(value);
    else if (problem->dtype == TS_F64)
        *(double *)element = creal(value);
    else if (problem->dtype == TS_C64)
        *(float complex *)element = (float complex)value;
    else
        *(double complex *)element = value;
}

void ts_lapack_keep_lower(const Problem *problem, char *data, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < ts_min(rows, columns); i++)
        memset(data + (size_t)(i * columns + i + 1) * problem->bytes, 0, (size_t)(columns - i - 1) * problem->bytes);
}

bool ts_lapack_finite(const Problem *problem, const char *data, int64_t count) {
    double largest = ts_real_dtype(problem->dtype) == TS_F32 ? FLT_MAX : DBL_MAX;
    for (int64_t i = 0; i < count; i++) {
        double complex x = ts_lapack_get(problem, data, i);
        if (!(fabs(creal(x)) + fabs(cimag(x)) <= largest))
            return false;
    }
    return true;
}

Outcome ts_lapack_give_nan(const Problem *problem, char *out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ts_lapack_set(problem, out, i, NAN * (1 + I));
    return SOLVED;
}

// The answer is a float, which may have been rounded down.
int ts_lapack_wanted(const Problem *problem, const void *answer) {
    double length = creal(ts_lapack_get(problem, answer, 0));
    return (int)fmin(fmax(length * (1 + 0x1p-22) + 1, 1), INT_MAX);
}

typedef struct {
    const Method *method;
    const Call *call;
    Problem problem;
    Shape batch;
    int64_t count, per_task;
    Tensor *out;
    char *spaces;
    size_t space_bytes;
    bool space_per_task;     // rather than per thread, because there are fewer of those
    _Atomic int64_t failure; // the first matrix that failed, times OUTCOMES, plus its outcome
} Job;

// Some of OpenBLAS's kernels read a little past the end of an array, so each is followed by a spare cache line.
static void *carve(char *block, size_t *used, int64_t count, size_t bytes) {
    size_t start = *used;
    *used += ((size_t)count * bytes / TS_ALIGNMENT + 2) * TS_ALIGNMENT;
    return block ? block + start : NULL;
}

// Gives the size of a workspace, which is all that it does without a block.
static size_t lay_out(const Problem *p, char *block, Workspace *space) {
    size_t used = 0;
    space->a = carve(block, &used, (int64_t)p->m * p->n, p->bytes);
    space->b = carve(block, &used, p->b_length, p->bytes);
    space->u = carve(block, &used, p->u_length, p->bytes);
    space->v = carve(block, &used, p->v_length, p->bytes);
    space->work = carve(block, &used, p->work_length, p->bytes);
    space->values = carve(block, &used, p->k, p->bytes);
    space->reals = carve(block, &used, p->reals_length, (size_t)ts_dtype_size(ts_real_dtype(p->dtype)));
    space->ints = carve(block, &used, p->ints_length, sizeof(int));
    return used;
}

static void note_failure(Job *job, int64_t failure) {
    int64_t known = atomic_load(&job->failure);
    while (failure < known && !atomic_compare_exchange_weak(&job->failure, &known, failure))
        continue;
}

static void find_results(const Job *job, int64_t position, char **results) {
    assert(ts_result_count(job->out) <= MAX_RESULTS);
    for (int i = 0; i < ts_result_count(job->out); i++) {
        const Tensor *stack = ts_stored_result(job->out, i);
        results[i] = stack->data + (size_t)position * (ts_bytes(stack) / (size_t)job->count);
    }
}

static void solve_some(void *context, int64_t task, int worker) {
    Job *job = context;
    const Problem *p = &job->problem;
    Workspace space;
    lay_out(p, job->spaces + (size_t)(job->space_per_task ? task : worker) * job->space_bytes, &space);
    for (int64_t at = task * job->per_task; at < ts_min((task + 1) * job->per_task, job->count); at++) {
        Matrix a = ts_batch_matrix(job->call->in[0], &job->batch, at);
        Matrix b = ts_batch_matrix(job->call->in[job->call->count - 1], &job->batch, at);
        ts_lapack_copy(p, space.a, ts_matrix_transposed(a), p->n, p->m);
        char *results[MAX_RESULTS];
        find_results(job, at, results);
        Outcome outcome = job->method->solve(p, &space, b, results);
        if (outcome != SOLVED) {
            note_failure(job, at * OUTCOMES + outcome);
            return;
        }
    }
}

static bool report_failure(const Job *job) {
    static const char *const faults[OUTCOMES] = {
        [SINGULAR] = "is singular",
        [NOT_POSITIVE_DEFINITE] = "is not positive definite",
        [NOT_CONVERGED] = "could not be decomposed: the iteration did not converge",
    };
    const Tensor *a = job->call->in[0];
    int64_t position = job->failure / OUTCOMES;
    const char *fault = faults[job->failure % OUTCOMES];
    if (ts_rank(a) == 2)
        return ts_fail("the matrix of shape %s %s", TS_SHOW(&a->shape), fault);
    Shape index = {.rank = ts_rank(a) - 2};
    for (int axis = index.rank - 1, wide = job->batch.rank - 1; axis >= 0; axis--, wide--) {
        index.dim[axis] = position % job->batch.dim[wide] % a->shape.dim[axis];
        position /= job->batch.dim[wide];
    }
    return ts_fail("the matrix at %s of the shape %s %s", TS_SHOW(&index), TS_SHOW(&a->shape), fault);
}

static bool find_routines(const Method *method, Problem *p, int callers) {
    const char *prefix = p->dtype == TS_F32 ? "s" : p->dtype == TS_F64 ? "d" : p->dtype == TS_C64 ? "c" : "z";
    for (int i = 0; i < MAX_ROUTINES && method->routines[i][0]; i++) {
        const char *const *names = method->routines[i];
        char name[16];
        snprintf(name, sizeof name, "%s%s_", prefix, names[ts_is_complex(p->dtype) && names[1]]);
        if (!(p->routines[i] = ts_blas_function(name, callers)))
            return false;
    }
    return true;
}

static bool fail_too_large(const Method *method, const Tensor *x) {
    return ts_fail("the shape %s is too large for LAPACK: a %s can have at most %d elements", TS_SHOW(&x->shape),
                   method->iterates ? "matrix" : "side", MAX_LENGTH);
}

static bool describe(const Method *method, const Call *call, Problem *p) {
    const Tensor *a = call->in[0], *b = call->in[call->count - 1];
    int64_t m = ts_dim(a, -2), n = ts_dim(a, -1), k = ts_min(m, n), sides = call->count > 1 ? ts_dim(b, -1) : 0;
    if (method->iterates && k > MAX_ITERATED)
        return ts_fail("the shape %s is too large for LAPACK: its shorter side can be at most %d", TS_SHOW(&a->shape),
                       MAX_ITERATED);
    if (ts_max(m, n) > MAX_LENGTH || (method->iterates && m * n > MAX_LENGTH))
        return fail_too_large(method, a);
    if (sides > MAX_LENGTH || (method->iterates && k * sides > MAX_LENGTH))
        return fail_too_large(method, b);
    *p = (Problem){.dtype = a->dtype,
                   .bytes = (size_t)ts_dtype_size(a->dtype),
                   .attrs = call->attrs,
                   .m = (int)m,
                   .n = (int)n,
                   .k = (int)k,
                   .sides = (int)sides};
    return true;
}

bool ts_lapack_run(const Method *method, const Call *call, Tensor *out, int result_rank) {
    if (call->in[0]->size == 0) {
        for (int i = 0; i < ts_result_count(out); i++)
            memset(ts_stored_result(out, i)->data, 0, ts_bytes(ts_stored_result(out, i)));
        return true;
    }
    Job job = {
        .method = method, .call = call, .batch = ts_stored_result(out, 0)->shape, .out = out, .failure = INT64_MAX};
    Problem *p = &job.problem;
    if (!describe(method, call, p))
        return false;
    job.batch.rank -= result_rank;
    job.count = ts_shape_product(&job.batch, 0, job.batch.rank);
    job.per_task = 1 + (int64_t)(TASK_WORK / (CALL_WORK + (double)p->m * p->n * (p->k + p->sides)));
    int64_t tasks = ts_pieces(job.count, job.per_task);
    int callers = (int)ts_min(tasks, ts_threads());
    if (!find_routines(method, p, callers))
        return false;
    if (method->plan)
        method->plan(p);
    job.space_per_task = tasks == callers;
    job.space_bytes = lay_out(p, NULL, &(Workspace){0});
    char *block = ts_alloc_array((size_t)callers, job.space_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.spaces = ts_align(block);
    bool ok = ts_parallel(tasks, solve_some, &job);
    ts_free(block);
    return ok && (job.failure == INT64_MAX || report_failure(&job));
}
