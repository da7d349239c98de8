// Square systems of equations, and inverses.
#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/backend/primitives/linalg.h"

typedef void Getrs(Flag trans, Int n, Int sides, const void *a, Int lda, const int *pivots, void *b, Int ldb, int *info,
                   size_t);
typedef void Getri(Int n, void *a, Int lda, const int *pivots, void *work, Int work_length, int *info);

enum { GETRI_BLOCK = 64 };

static void plan_general(Problem *p) {
    p->b_length = (int64_t)p->n * p->sides;
    p->ints_length = p->n;
}

// A pivot may be zero for want of any other number in a column of NaN, and that is not a singular matrix.
static Outcome give_up(const Problem *p, const Workspace *space, char *out, int64_t count) {
    const SystemAttrs *system = p->attrs;
    bool singular = system->strict && ts_lapack_finite(p, space->a, (int64_t)p->n * p->n);
    return singular ? SINGULAR : ts_lapack_give_nan(p, out, count);
}

static Outcome solve_general(const Problem *p, const Workspace *space, Matrix b, char *const *results) {
    char *out = results[0];
    int info;
    ((Getrf *)p->routines[0])(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return give_up(p, space, out, p->b_length);
    ts_lapack_copy(p, space->b, ts_matrix_transposed(b), p->sides, p->n);
    ((Getrs *)p->routines[1])("N", &p->n, &p->sides, space->a, &p->n, space->ints, space->b, &p->n, &info, 1);
    ts_lapack_copy(p, out, by_columns(space->b, p->n), p->n, p->sides);
    return SOLVED;
}

// To LAPACK the result's rows are columns, so it solves xᵀ aᵀ = bᵀ there.
static Outcome solve_triangle(const Problem *p, const Workspace *space, Matrix b, char *const *results) {
    char *out = results[0];
    const SystemAttrs *system = p->attrs;
    for (int64_t i = 0; system->strict && i < p->n; i++)
        if (ts_lapack_get(p, space->a, i * p->n + i) == 0)
            return SINGULAR;
    ts_lapack_copy(p, out, b, p->n, p->sides);
    ts_lapack_set(p, space->values, 0, 1);
    ((Trsm *)p->routines[0])("R", system->form == FORM_LOWER ? "L" : "U", "T", "N", &p->sides, &p->n, space->values,
                             space->a, &p->n, out, &p->sides, 1, 1, 1, 1);
    return SOLVED;
}

bool ts_cpu_solve(const Call *call, Tensor *out) {
    static const Method general = {.routines = {{"getrf"}, {"getrs"}}, .plan = plan_general, .solve = solve_general};
    static const Method triangular = {.routines = {{"trsm"}}, .solve = solve_triangle};
    const SystemAttrs *system = call->attrs;
    return ts_lapack_run(system->form == FORM_FULL ? &general : &triangular, call, out, 2);
}

static void plan_inverse(Problem *p) {
    p->ints_length = p->n;
    p->work_length = p->n * GETRI_BLOCK;
}

static Outcome invert(const Problem *p, const Workspace *space, Matrix unused, char *const *results) {
    (void)unused;
    char *out = results[0];
    int info;
    ((Getrf *)p->routines[0])(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return give_up(p, space, out, (int64_t)p->n * p->n);
    ((Getri *)p->routines[1])(&p->n, space->a, &p->n, space->ints, space->work, &p->work_length, &info);
    ts_lapack_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    return SOLVED;
}

bool ts_cpu_inverse(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}, {"getri"}}, .plan = plan_inverse, .solve = invert};
    return ts_lapack_run(&method, call, out, 2);
}
