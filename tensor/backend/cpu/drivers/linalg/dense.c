#include "tensor/backend/cpu/drivers/linalg/dense.h"

#include <stdio.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/products/stacks.h"
#include "tensor/backend/cpu/kernels/kernels.h"

enum {
    TASK_WORK = 1 << 17,   // multiplications that are worth a task
    CALL_WORK = 1 << 9,    // what a call costs whatever its size, in multiplications
    LANE_WORK = 1 << 5,    // and what a matrix costs in a lane
    SHARED_WORK = 1 << 24, // from which one matrix keeps all threads busy
    MAX_LANES = 16,
    MAX_ITERATED = 16000, // the largest k whose work space, of up to 8 k² elements, an int can count
    MAX_LENGTH = 1 << 30, // of any side
};

_Thread_local DenseWay ts_last_dense_way;

// One method's pass over the matrices that are still UNSOLVED.
typedef struct {
    const DenseMethod *method;
    const Call *call;
    DenseProblem problem;
    Shape batch;
    int64_t count, per_task, tasks;
    Tensor *out;
    uint8_t *outcomes;
    char *spaces;
    size_t space_bytes;
} DenseJob;

// Some of OpenBLAS's kernels read a little past the end of an array, so each is followed by a spare cache line.
static void *reserve_array(char *block, size_t *used, int64_t count, size_t bytes) {
    size_t start = *used;
    *used += ((size_t)count * bytes / TS_ALIGNMENT + 2) * TS_ALIGNMENT;
    if (!block)
        return NULL;
    return block + start;
}

// Gives the size of a workspace, which is all that it does without a block.
static size_t lay_out_workspace(const DenseProblem *p, char *block, DenseWorkspace *space) {
    size_t used = 0;
    space->a = reserve_array(block, &used, p->a_length, p->bytes);
    space->b = reserve_array(block, &used, p->b_length, p->bytes);
    space->u = reserve_array(block, &used, p->u_length, p->bytes);
    space->v = reserve_array(block, &used, p->v_length, p->bytes);
    space->work = reserve_array(block, &used, p->work_length, p->bytes);
    space->values = reserve_array(block, &used, p->k, p->bytes);
    space->reals = reserve_array(block, &used, p->reals_length, (size_t)ts_dtype_size(ts_real_dtype(p->dtype)));
    space->ints = reserve_array(block, &used, p->ints_length, sizeof(int));
    return used;
}

static void find_results(const DenseJob *job, int64_t position, char **results) {
    assert(ts_result_count(job->out) <= MAX_RESULTS);
    for (int i = 0; i < ts_result_count(job->out); i++) {
        const Tensor *stack = ts_stored_result(job->out, i);
        results[i] = stack->data + (size_t)position * (ts_bytes(stack) / (size_t)job->count);
    }
}

static const Tensor *second_operand(const DenseJob *job) {
    return job->call->in[job->call->count - 1];
}

static void solve_task(void *context, int64_t task, int worker) {
    const DenseJob *job = context;
    const DenseProblem *p = &job->problem;
    DenseWorkspace space;
    lay_out_workspace(p, job->spaces + ts_scratch_area(job->tasks, task, worker) * job->space_bytes, &space);
    int64_t end = ts_min((task + 1) * job->per_task, job->count);
    for (int64_t at = task * job->per_task; at < end && !ts_interrupt_requested(); at++) {
        if (job->outcomes[at] != UNSOLVED)
            continue;
        space.given = ts_batch_matrix(job->call->in[0], &job->batch, at);
        if (p->by_columns)
            ts_dense_copy(p, space.a, ts_matrix_transposed(space.given), p->n, p->m);
        if (ts_interrupt_requested())
            return;
        char *results[MAX_RESULTS];
        find_results(job, at, results);
        Matrix b = ts_batch_matrix(second_operand(job), &job->batch, at);
        job->outcomes[at] = (uint8_t)job->method->solve(p, &space, b, results);
    }
}

// Finds the distances from one matrix to the next in the last axes of the batch, and gives for how many those hold.
static int64_t find_steps(const DenseJob *job, SmallMatrices *matrices) {
    int64_t run = 1;
    for (int axis = job->batch.rank - 1; axis >= 0; axis--) {
        int64_t a_stride = ts_batch_stride(job->call->in[0], &job->batch, axis);
        int64_t b_stride = ts_batch_stride(second_operand(job), &job->batch, axis);
        if (run == 1) {
            matrices->a_step = a_stride;
            matrices->b_step = b_stride;
        }
        bool goes_on = a_stride == run * matrices->a_step && b_stride == run * matrices->b_step;
        if (!goes_on && job->batch.dim[axis] > 1)
            break;
        run *= job->batch.dim[axis];
    }
    return run;
}

static void lanes_task(void *context, int64_t task, int worker) {
    (void)worker;
    const DenseJob *job = context;
    const DenseProblem *p = &job->problem;
    SmallMatrices matrices = {.work = job->method->in_lanes, .n = p->n, .sides = p->sides};
    if (matrices.work == LANES_SOLVE || matrices.work == LANES_INVERSE)
        matrices.system = *(const SystemAttrs *)p->attrs;
    int64_t run = find_steps(job, &matrices);
    int64_t end = ts_min((task + 1) * job->per_task, job->count);
    for (int64_t at = task * job->per_task; at < end; at += matrices.count) {
        matrices.count = ts_min(end - at, run - at % run);
        matrices.a = ts_batch_matrix(job->call->in[0], &job->batch, at);
        matrices.b = ts_batch_matrix(second_operand(job), &job->batch, at);
        char *results[MAX_RESULTS] = {0};
        find_results(job, at, results);
        matrices.results[0] = results[0];
        matrices.results[1] = results[1];
        matrices.outcomes = job->outcomes + at;
        p->loops->solve_small(&matrices);
    }
}

static double work_of_one(const DenseProblem *p) {
    return (double)p->m * p->n * (p->k + p->sides);
}

// The size alone decides, so a matrix has the same results alone as in a stack.
static bool try_lanes(DenseJob *job) {
    const DenseProblem *p = &job->problem;
    if (job->method->in_lanes == LANES_NONE || ts_is_complex(p->dtype))
        return true;
    if (p->n > TS_MAX_LANE_ORDER || p->sides > TS_MAX_LANE_SIDES)
        return true;
    ts_last_dense_way = BY_LANES;
    job->per_task = ts_pieces(TASK_WORK / 2, MAX_LANES * (LANE_WORK + (int64_t)work_of_one(p))) * MAX_LANES;
    return ts_parallel(ts_pieces(job->count, job->per_task), lanes_task, job);
}

static bool report_failure(const DenseJob *job, int64_t position) {
    static const char *const faults[] = {
        [SINGULAR] = "is singular",
        [NOT_POSITIVE_DEFINITE] = "is not positive definite",
        [NOT_CONVERGED] = "could not be decomposed: the iteration did not converge",
    };
    const Tensor *a = job->call->in[0];
    const char *fault = faults[job->outcomes[position]];
    assert(fault);
    if (ts_rank(a) == 2)
        return ts_fail("the matrix of shape %s %s", TS_SHOW(&a->shape), fault);
    Shape index = {.rank = ts_rank(a) - 2};
    for (int axis = index.rank - 1, batch_axis = job->batch.rank - 1; axis >= 0; axis--, batch_axis--) {
        index.dim[axis] = position % job->batch.dim[batch_axis] % a->shape.dim[axis];
        position /= job->batch.dim[batch_axis];
    }
    return ts_fail("the matrix at %s of the shape %s %s", TS_SHOW(&index), TS_SHOW(&a->shape), fault);
}

static const char *routine_stem(const DenseMethod *method, DType dtype, int i) {
    if (ts_is_complex(dtype) && method->routines[i][1])
        return method->routines[i][1];
    return method->routines[i][0];
}

static bool find_routines(const DenseMethod *method, DenseProblem *p, int64_t tasks) {
    static const char prefixes[TS_DTYPE_COUNT] = {[TS_F32] = 's', [TS_F64] = 'd', [TS_C64] = 'c', [TS_C128] = 'z'};
    assert(prefixes[p->dtype]);
    for (int i = 0; i < MAX_ROUTINES && routine_stem(method, p->dtype, i); i++) {
        char name[16];
        snprintf(name, sizeof name, "%c%s_", prefixes[p->dtype], routine_stem(method, p->dtype, i));
        p->routines[i] = ts_blas_function(name, tasks);
        if (!p->routines[i])
            return false;
    }
    return true;
}

static bool fail_too_large(const DenseMethod *method, const Tensor *x) {
    return ts_fail("the shape %s is too large for LAPACK: a %s can have at most %d elements", TS_SHOW(&x->shape),
                   method->iterates ? "matrix" : "side", MAX_LENGTH);
}

static bool describe_problem(const DenseMethod *method, const Call *call, DenseProblem *p) {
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
    *p = (DenseProblem){.dtype = a->dtype,
                        .bytes = (size_t)ts_dtype_size(a->dtype),
                        .attrs = call->attrs,
                        .loops = &ts_kernels->linalg->of[ts_precision_index(ts_real_dtype(a->dtype))],
                        .m = (int)m,
                        .n = (int)n,
                        .k = (int)k,
                        .sides = (int)sides};
    return true;
}

static void cut_into_tasks(DenseJob *job) {
    double work = CALL_WORK + work_of_one(&job->problem);
    job->per_task = 1 + (int64_t)(TASK_WORK / work);
    // Inside the only task, the tasks of a blocked method have all the threads.
    if (!job->problem.by_columns && work >= SHARED_WORK && job->count < ts_threads())
        job->per_task = job->count;
    job->tasks = ts_pieces(job->count, job->per_task);
}

// The job is a copy, in which the method sizes its own workspace.
static bool run_method(DenseJob job) {
    DenseProblem *p = &job.problem;
    bool has_routines = routine_stem(job.method, p->dtype, 0) != NULL;
    p->by_columns = has_routines && job.method->way != BY_REFLECTIONS;
    ts_last_dense_way = p->by_columns ? BY_LAPACK : job.method->way;
    if (p->by_columns)
        p->a_length = (int64_t)p->m * p->n;
    cut_into_tasks(&job);
    if (!find_routines(job.method, p, job.tasks))
        return false;
    if (job.method->size_workspace)
        job.method->size_workspace(p);
    job.space_bytes = lay_out_workspace(p, NULL, &(DenseWorkspace){0});
    char *block = ts_alloc_array((size_t)ts_scratch_areas(job.tasks), job.space_bytes + TS_ALIGNMENT);
    if (!block)
        return false;
    job.spaces = ts_align(block);
    bool ok = has_routines ? ts_blas_parallel(job.tasks, solve_task, &job) : ts_parallel(job.tasks, solve_task, &job);
    ts_free(block);
    return ok;
}

// Only the earliest fault is reported, so that the message does not depend on the order in which threads run.
static bool run_methods(DenseJob *job) {
    if (!try_lanes(job))
        return false;
    for (int64_t at = 0; at < job->count; at++) {
        while (job->outcomes[at] == UNSOLVED) {
            assert(job->method);
            if (!run_method(*job))
                return false;
            job->method = job->method->fallback;
        }
        if (job->outcomes[at] != SOLVED)
            return report_failure(job, at);
    }
    return true;
}

bool ts_dense_run(const DenseMethod *method, const Call *call, Tensor *out, int result_rank) {
    if (call->in[0]->size == 0) {
        for (int i = 0; i < ts_result_count(out); i++)
            memset(ts_stored_result(out, i)->data, 0, ts_bytes(ts_stored_result(out, i)));
        return true;
    }
    DenseJob job = {.method = method, .call = call, .batch = ts_stored_result(out, 0)->shape, .out = out};
    if (!describe_problem(method, call, &job.problem))
        return false;
    if (method->suits && !method->suits(&job.problem))
        job.method = method->fallback;
    job.batch.rank -= result_rank;
    job.count = ts_shape_product(&job.batch, 0, job.batch.rank);
    job.outcomes = ts_alloc_zeroed((size_t)job.count, 1);
    if (!job.outcomes)
        return false;
    bool ok = run_methods(&job);
    ts_free(job.outcomes);
    return ok;
}
