// Square systems of equations, and inverses.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/backend/primitives/linalg.h"

typedef void Getrs(FlagRef trans, IntRef n, IntRef sides, const void *a, IntRef lda, const int *pivots, void *b,
                   IntRef ldb, int *info, size_t);
typedef void Getri(IntRef n, void *a, IntRef lda, const int *pivots, void *work, IntRef work_length, int *info);

enum { GETRI_BLOCK = 64 };

static void size_for_general(LapackProblem *p) {
    p->b_length = (int64_t)p->n * p->sides;
    p->ints_length = p->n;
}

// A zero pivot makes a singular matrix only if the factors are finite: in a column of NaN, LAPACK may choose a 0.
static LapackOutcome handle_zero_pivot(const LapackProblem *p, const LapackWorkspace *space, char *out, int64_t count) {
    const SystemAttrs *system = p->attrs;
    if (system->strict && ts_lapack_finite(p, space->a, (int64_t)p->n * p->n))
        return SINGULAR;
    return ts_lapack_give_nan(p, out, count);
}

static LapackOutcome solve_general(const LapackProblem *p, const LapackWorkspace *space, Matrix b,
                                   char *const *results) {
    char *out = results[0];
    int info;
    Getrf *getrf = (Getrf *)p->routines[0];
    getrf(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return handle_zero_pivot(p, space, out, p->b_length);
    ts_lapack_copy(p, space->b, ts_matrix_transposed(b), p->sides, p->n);
    Getrs *getrs = (Getrs *)p->routines[1];
    getrs("N", &p->n, &p->sides, space->a, &p->n, space->ints, space->b, &p->n, &info, 1);
    ts_lapack_copy(p, out, by_columns(space->b, p->n), p->n, p->sides);
    return SOLVED;
}

// To LAPACK the result's rows are columns, so it solves xᵀ aᵀ = bᵀ there.
static LapackOutcome solve_triangle(const LapackProblem *p, const LapackWorkspace *space, Matrix b,
                                    char *const *results) {
    char *out = results[0];
    const SystemAttrs *system = p->attrs;
    for (int64_t i = 0; system->strict && i < p->n; i++)
        if (ts_lapack_get(p, space->a, i * p->n + i) == 0)
            return SINGULAR;
    ts_lapack_copy(p, out, b, p->n, p->sides);
    ts_lapack_set(p, space->values, 0, 1);
    Trsm *trsm = (Trsm *)p->routines[0];
    const char *triangle = system->form == FORM_LOWER ? "L" : "U";
    trsm("R", triangle, "T", "N", &p->sides, &p->n, space->values, space->a, &p->n, out, &p->sides, 1, 1, 1, 1);
    return SOLVED;
}

bool ts_cpu_solve(const Call *call, Tensor *out) {
    static const LapackMethod general = {
        .routines = {{"getrf"}, {"getrs"}}, .size_workspace = size_for_general, .solve = solve_general};
    static const LapackMethod triangular = {.routines = {{"trsm"}}, .solve = solve_triangle};
    const SystemAttrs *system = call->attrs;
    if (system->form == FORM_FULL)
        return ts_lapack_run(&general, call, out, 2);
    return ts_lapack_run(&triangular, call, out, 2);
}

static void size_for_inverse(LapackProblem *p) {
    p->ints_length = p->n;
    p->work_length = p->n * GETRI_BLOCK;
}

static LapackOutcome solve_inverse(const LapackProblem *p, const LapackWorkspace *space, Matrix unused,
                                   char *const *results) {
    (void)unused;
    char *out = results[0];
    int info;
    Getrf *getrf = (Getrf *)p->routines[0];
    getrf(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return handle_zero_pivot(p, space, out, (int64_t)p->n * p->n);
    Getri *getri = (Getri *)p->routines[1];
    getri(&p->n, space->a, &p->n, space->ints, space->work, &p->work_length, &info);
    ts_lapack_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    return SOLVED;
}

bool ts_cpu_inverse(const Call *call, Tensor *out) {
    static const LapackMethod method = {
        .routines = {{"getrf"}, {"getri"}}, .size_workspace = size_for_inverse, .solve = solve_inverse};
    return ts_lapack_run(&method, call, out, 2);
}
