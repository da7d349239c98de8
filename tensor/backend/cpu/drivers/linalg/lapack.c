#include "tensor/backend/cpu/drivers/linalg/lapack.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"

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

void ts_lapack_copy(const LapackProblem *problem, char *to, Matrix from, int64_t rows, int64_t columns) {
    if (problem->bytes == sizeof(float))
        copy_tiles(to, from, rows, columns, sizeof(float));
    else if (problem->bytes == sizeof(double))
        copy_tiles(to, from, rows, columns, sizeof(double));
    else
        copy_tiles(to, from, rows, columns, sizeof(double complex));
}

double complex ts_lapack_get(const LapackProblem *problem, const char *data, int64_t position) {
    const void *element = data + (size_t)position * problem->bytes;
    switch (problem->dtype) {
    case TS_F32: return *(const float *)element;
    case TS_F64: return *(const double *)element;
    case TS_C64: return *(const float complex *)element;
    default: return *(const double complex *)element;
    }
}

void ts_lapack_set(const LapackProblem *problem, char *data, int64_t position, double complex value) {
    void *element = data + (size_t)position * problem->bytes;
    switch (problem->dtype) {
    case TS_F32: *(float *)element = (float)creal(value); break;
    case TS_F64: *(double *)element = creal(value); break;
    case TS_C64: *(float complex *)element = (float complex)value; break;
    default: *(double complex *)element = value; break;
    }
}

void ts_lapack_keep_lower(const LapackProblem *problem, char *data, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < ts_min(rows, columns); i++)
        memset(data + (size_t)(i * columns + i + 1) * problem->bytes, 0, (size_t)(columns - i - 1) * problem->bytes);
}

bool ts_lapack_finite(const LapackProblem *problem, const char *data, int64_t count) {
    double largest = ts_real_dtype(problem->dtype) == TS_F32 ? FLT_MAX : DBL_MAX;
    for (int64_t i = 0; i < count; i++) {
        double complex x = ts_lapack_get(problem, data, i);
        if (!(fabs(creal(x)) + fabs(cimag(x)) <= largest))
            return false;
    }
    return true;
}

LapackOutcome ts_lapack_give_nan(const LapackProblem *problem, char *out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        ts_lapack_set(problem, out, i, NAN * (1 + I));
    return SOLVED;
}

// The answer is a float, which may have been rounded down.
int ts_lapack_wanted(const LapackProblem *problem, const void *answer) {
    double length = creal(ts_lapack_get(problem, answer, 0));
    return (int)fmin(fmax(length * (1 + 0x1p-22) + 1, 1), INT_MAX);
}

typedef struct {
    const LapackMethod *method;
    const Call *call;
    LapackProblem problem;
    Shape batch;
    int64_t count, per_task, tasks;
    Tensor *out;
    char *spaces;
    size_t space_bytes;
    _Atomic int64_t failure; // the first matrix that failed, times OUTCOMES, plus its outcome
} LapackJob;

// Some of OpenBLAS's kernels read a little past the end of an array, so each is followed by a spare cache line.
static void *reserve_array(char *block, size_t *used, int64_t count, size_t bytes) {
    size_t start = *used;
    *used += ((size_t)count * bytes / TS_ALIGNMENT + 2) * TS_ALIGNMENT;
    if (!block)
        return NULL;
    return block + start;
}

// Gives the size of a workspace, which is all that it does without a block.
static size_t lay_out_workspace(const LapackProblem *p, char *block, LapackWorkspace *space) {
    size_t used = 0;
    space->a = reserve_array(block, &used, (int64_t)p->m * p->n, p->bytes);
    space->b = reserve_array(block, &used, p->b_length, p->bytes);
    space->u = reserve_array(block, &used, p->u_length, p->bytes);
    space->v = reserve_array(block, &used, p->v_length, p->bytes);
    space->work = reserve_array(block, &used, p->work_length, p->bytes);
    space->values = reserve_array(block, &used, p->k, p->bytes);
    space->reals = reserve_array(block, &used, p->reals_length, (size_t)ts_dtype_size(ts_real_dtype(p->dtype)));
    space->ints = reserve_array(block, &used, p->ints_length, sizeof(int));
    return used;
}

// The earliest is kept, so that the message does not depend on the order in which threads run.
static void note_failure(LapackJob *job, int64_t failure) {
    int64_t known = atomic_load(&job->failure);
    while (failure < known && !atomic_compare_exchange_weak(&job->failure, &known, failure))
        continue;
}

static void find_results(const LapackJob *job, int64_t position, char **results) {
    assert(ts_result_count(job->out) <= MAX_RESULTS);
    for (int i = 0; i < ts_result_count(job->out); i++) {
        const Tensor *stack = ts_stored_result(job->out, i);
        results[i] = stack->data + (size_t)position * (ts_bytes(stack) / (size_t)job->count);
    }
}

static void solve_task(void *context, int64_t task, int worker) {
    LapackJob *job = context;
    const LapackProblem *p = &job->problem;
    LapackWorkspace space;
    lay_out_workspace(p, job->spaces + ts_scratch_area(job->tasks, task, worker) * job->space_bytes, &space);
    for (int64_t at = task * job->per_task; at < ts_min((task + 1) * job->per_task, job->count); at++) {
        Matrix a = ts_batch_matrix(job->call->in[0], &job->batch, at);
        Matrix b = ts_batch_matrix(job->call->in[job->call->count - 1], &job->batch, at);
        ts_lapack_copy(p, space.a, ts_matrix_transposed(a), p->n, p->m);
        char *results[MAX_RESULTS];
        find_results(job, at, results);
        LapackOutcome outcome = job->method->solve(p, &space, b, results);
        if (outcome != SOLVED) {
            note_failure(job, at * OUTCOMES + outcome);
            return;
        }
    }
}

static bool report_failure(const LapackJob *job) {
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
    for (int axis = index.rank - 1, batch_axis = job->batch.rank - 1; axis >= 0; axis--, batch_axis--) {
        index.dim[axis] = position % job->batch.dim[batch_axis] % a->shape.dim[axis];
        position /= job->batch.dim[batch_axis];
    }
    return ts_fail("the matrix at %s of the shape %s %s", TS_SHOW(&index), TS_SHOW(&a->shape), fault);
}

static bool find_routines(const LapackMethod *method, LapackProblem *p, int64_t tasks) {
    static const char prefixes[TS_DTYPE_COUNT] = {[TS_F32] = 's', [TS_F64] = 'd', [TS_C64] = 'c', [TS_C128] = 'z'};
    assert(prefixes[p->dtype]);
    for (int i = 0; i < MAX_ROUTINES && method->routines[i][0]; i++) {
        const char *stem = method->routines[i][0];
        if (ts_is_complex(p->dtype) && method->routines[i][1])
            stem = method->routines[i][1];
        char name[16];
        snprintf(name, sizeof name, "%c%s_", prefixes[p->dtype], stem);
        p->routines[i] = ts_blas_function(name, tasks);
        if (!p->routines[i])
            return false;
    }
    return true;
}

static bool fail_too_large(const LapackMethod *method, const Tensor *x) {
    return ts_fail("the shape %s is too large for LAPACK: a %s can have at most %d elements", TS_SHOW(&x->shape),
                   method->iterates ? "matrix" : "side", MAX_LENGTH);
}

static bool describe_problem(const LapackMethod *method, const Call *call, LapackProblem *p) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[call->count - 1];
    int64_t m = ts_dim(a, -2);
    int64_t n = ts_dim(a, -1);
    int64_t k = ts_min(m, n);
    int64_t sides = call->count > 1 ? ts_dim(b, -1) : 0;
    assert(a->dtype == b->dtype && k > 0);
    if (method->iterates && k > MAX_ITERATED)
        return ts_fail("the shape %s is too large for LAPACK: its shorter side can be at most %d", TS_SHOW(&a->shape),
                       MAX_ITERATED);
    if (ts_max(m, n) > MAX_LENGTH || (method->iterates && m * n > MAX_LENGTH))
        return fail_too_large(method, a);
    if (sides > MAX_LENGTH || (method->iterates && k * sides > MAX_LENGTH))
        return fail_too_large(method, b);
    *p = (LapackProblem){.dtype = a->dtype,
                         .bytes = (size_t)ts_dtype_size(a->dtype),
                         .attrs = call->attrs,
                         .m = (int)m,
                         .n = (int)n,
                         .k = (int)k,
                         .sides = (int)sides};
    return true;
}

bool ts_lapack_run(const LapackMethod *method, const Call *call, Tensor *out, int result_rank) {
    if (call->in[0]->size == 0) {
        for (int i = 0; i < ts_result_count(out); i++)
            memset(ts_stored_result(out, i)->data, 0, ts_bytes(ts_stored_result(out, i)));
        return true;
    }
    LapackJob job = {
        .method = method, .call = call, .batch = ts_stored_result(out, 0)->shape, .out = out, .failure = INT64_MAX};
    LapackProblem *p = &job.problem;
    if (!describe_problem(method, call, p))
        return false;
    job.batch.rank -= result_rank;
    job.count = ts_shape_product(&job.batch, 0, job.batch.rank);
    double work = CALL_WORK + (double)p->m * p->n * (p->k + p->sides);
    job.per_task = 1 + (int64_t)(TASK_WORK / work);
    job.tasks = ts_pieces(job.count, job.per_task);
    if (!find_routines(method, p, job.tasks))
        return false;
    if (method->size_workspace)
        method->size_workspace(p);
    job.space_bytes = lay_out_workspace(p, NULL, &(LapackWorkspace){0});
    char *block = ts_alloc_array((size_t)ts_scratch_areas(job.tasks), job.space_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.spaces = ts_align(block);
    bool ok = ts_blas_parallel(job.tasks, solve_task, &job);
    ts_free(block);
    if (ok && job.failure != INT64_MAX)
        return report_failure(&job);
    return ok;
}
