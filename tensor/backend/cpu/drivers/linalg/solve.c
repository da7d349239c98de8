// Square systems of equations, and inverses.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/guarded.h"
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

static double complex element_of(const LapackProblem *p, Matrix m, int64_t row, int64_t column) {
    return ts_lapack_get(p, ts_matrix_from(m, row, column, (int64_t)p->bytes).data, 0);
}

// Substitution multiplies the solution by the factors, and then divides by the pivots. Those products may have
// overflowed, or underflowed beside a small pivot.
static bool solution_holds(const LapackProblem *p, const LapackWorkspace *space, Matrix b, char *const *results) {
    double least_pivot = ts_least_pivot(p, space->a);
    if (least_pivot == 0)
        return true;
    double largest = ts_largest_part(p, results[0], (int64_t)p->n * p->sides);
    if (isfinite(largest))
        return largest == 0 || least_pivot >= 1 || largest * least_pivot >= ts_least_normal(p);
    for (int64_t i = 0; i < p->n; i++) {
        for (int64_t j = 0; j < p->sides; j++) {
            double complex side = element_of(p, b, i, j);
            if (!isfinite(creal(side)) || !isfinite(cimag(side)))
                return true;
        }
    }
    return false;
}

static LapackOutcome handle_singular(const LapackProblem *p, char *out, int64_t count) {
    const SystemAttrs *system = p->attrs;
    return system->strict ? SINGULAR : ts_lapack_give_nan(p, out, count);
}

static void store_column(const LapackProblem *p, const WideMatrix *a, char *out, int64_t column, int64_t columns) {
    for (int64_t i = 0; i < p->n; i++)
        ts_lapack_set(p, out, i * columns + column, (double complex)a->column[i]);
}

static LapackOutcome solve_wide(const LapackProblem *p, WideMatrix *a, Matrix b, char *const *results) {
    const SystemAttrs *system = p->attrs;
    if (system->form == FORM_FULL)
        ts_wide_factor(a);
    if (ts_wide_has_zero_pivot(a))
        return handle_singular(p, results[0], (int64_t)p->n * p->sides);
    for (int64_t j = 0; j < p->sides; j++) {
        for (int64_t i = 0; i < p->n; i++)
            a->column[i] = element_of(p, b, i, j);
        if (system->form == FORM_FULL)
            ts_wide_solve_factored(a);
        else
            ts_wide_solve_triangle(a, system->form == FORM_LOWER);
        store_column(p, a, results[0], j, p->sides);
    }
    return SOLVED;
}

bool ts_cpu_solve(const Call *call, Tensor *out) {
    static const GuardedMethod general = {
        .lapack = {.routines = {{"getrf"}, {"getrs"}}, .size_workspace = size_for_general, .solve = solve_general},
        .results_hold = solution_holds,
        .solve_wide = solve_wide};
    static const GuardedMethod triangular = {.lapack = {.routines = {{"trsm"}}, .solve = solve_triangle},
                                             .is_triangular = true,
                                             .results_hold = solution_holds,
                                             .solve_wide = solve_wide};
    const SystemAttrs *system = call->attrs;
    return ts_guarded_run(system->form == FORM_FULL ? &general : &triangular, call, out, 2);
}

static void size_for_inverse(LapackProblem *p) {
    p->ints_length = p->n;
    p->u_length = (int64_t)p->n * p->n;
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
    // The guard reads the factors afterwards, so a copy is inverted.
    memcpy(space->u, space->a, (size_t)p->u_length * p->bytes);
    getri(&p->n, space->u, &p->n, space->ints, space->work, &p->work_length, &info);
    ts_lapack_copy(p, out, by_columns(space->u, p->n), p->n, p->n);
    return SOLVED;
}

static bool inverse_holds(const LapackProblem *p, const LapackWorkspace *space, Matrix unused, char *const *results) {
    (void)unused;
    return ts_least_pivot(p, space->a) == 0 || isfinite(ts_largest_part(p, results[0], (int64_t)p->n * p->n));
}

static LapackOutcome solve_inverse_wide(const LapackProblem *p, WideMatrix *a, Matrix unused, char *const *results) {
    (void)unused;
    ts_wide_factor(a);
    if (ts_wide_has_zero_pivot(a))
        return handle_singular(p, results[0], (int64_t)p->n * p->n);
    for (int64_t j = 0; j < p->n; j++) {
        for (int64_t i = 0; i < p->n; i++)
            a->column[i] = i == j;
        ts_wide_solve_factored(a);
        store_column(p, a, results[0], j, p->n);
    }
    return SOLVED;
}

bool ts_cpu_inverse(const Call *call, Tensor *out) {
    static const GuardedMethod method = {
        .lapack = {.routines = {{"getrf"}, {"getri"}}, .size_workspace = size_for_inverse, .solve = solve_inverse},
        .results_hold = inverse_holds,
        .solve_wide = solve_inverse_wide};
    return ts_guarded_run(&method, call, out, 2);
}
