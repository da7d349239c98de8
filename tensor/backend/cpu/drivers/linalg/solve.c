// Square systems of equations, and inverses.
#include <math.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/blocked.h"
#include "tensor/backend/cpu/drivers/linalg/guarded.h"
#include "tensor/backend/cpu/drivers/linalg/wide.h"

typedef void Getrs(FlagRef trans, IntRef n, IntRef sides, const void *a, IntRef lda, const int *pivots, void *b,
                   IntRef ldb, int *info, size_t);
typedef void Getri(IntRef n, void *a, IntRef lda, const int *pivots, void *work, IntRef work_length, int *info);

enum { GETRI_BLOCK = 64 };

static MatrixForm form_of(const DenseProblem *p) {
    return (MatrixForm)((const SystemAttrs *)p->attrs)->form;
}

static DenseOutcome handle_singular(const DenseProblem *p, char *out, int64_t count) {
    const SystemAttrs *system = p->attrs;
    return system->strict ? SINGULAR : ts_dense_give_nan(p, out, count);
}

// A zero pivot makes a singular matrix only if that is finite: in a column of NaN, the pivot may be a 0.
static DenseOutcome handle_zero_pivot(const DenseProblem *p, const DenseWorkspace *space, char *out, int64_t count) {
    if (ts_is_finite_where_read(p, space->given, FORM_FULL))
        return handle_singular(p, out, count);
    return ts_dense_give_nan(p, out, count);
}

// For results that fail a check. If the matrix is not finite, long doubles would do no better.
static DenseOutcome doubt(const DenseProblem *p, const DenseWorkspace *space) {
    return ts_is_finite_where_read(p, space->given, form_of(p)) ? UNSOLVED : SOLVED;
}

// Substitution multiplies the solution by the factors, and then divides by the pivots. Those products may have
// overflowed, or underflowed beside a small pivot.
static bool solution_holds(const DenseProblem *p, double least_pivot, Matrix b, const char *solution) {
    double largest = ts_largest_part(p, solution, (int64_t)p->n * p->sides);
    if (isfinite(largest))
        return largest == 0 || least_pivot >= 1 || largest * least_pivot >= ts_least_normal(p);
    for (int64_t i = 0; i < p->n; i++) {
        for (int64_t j = 0; j < p->sides && !ts_interrupt_requested(); j++) {
            double complex side = ts_dense_at(p, b, i, j);
            if (!isfinite(creal(side)) || !isfinite(cimag(side)))
                return true;
        }
    }
    return false;
}

static void size_for_general(DenseProblem *p) {
    p->b_length = p->by_columns ? (int64_t)p->n * p->sides : ts_substitution_length(p, p->sides);
    ts_size_for_lu(p);
}

static DenseOutcome solve_general(const DenseProblem *p, const DenseWorkspace *space, Matrix b, char *const *results) {
    char *out = results[0];
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    double least_pivot = ts_least_pivot(p, space);
    if (least_pivot == 0)
        return handle_zero_pivot(p, space, out, (int64_t)p->n * p->sides);
    if (p->by_columns) {
        int info;
        ts_dense_copy(p, space->b, ts_matrix_transposed(b), p->sides, p->n);
        Getrs *getrs = (Getrs *)p->routines[1];
        getrs("N", &p->n, &p->sides, space->a, &p->n, space->ints, space->b, &p->n, &info, 1);
        ts_dense_copy(p, out, by_columns(space->b, p->n), p->n, p->sides);
    } else {
        ts_blocked_solve(p, space, FORM_FULL, b, out);
    }
    return solution_holds(p, least_pivot, b, out) ? SOLVED : doubt(p, space);
}

// A real triangle is read where it lies.
static void size_for_triangle(DenseProblem *p) {
    if (!p->by_columns)
        p->b_length = ts_substitution_length(p, p->sides);
}

static DenseOutcome solve_triangle(const DenseProblem *p, const DenseWorkspace *space, Matrix b, char *const *results) {
    char *out = results[0];
    double least_pivot = ts_least_on_diagonal(p, space->given);
    if (least_pivot == 0)
        return handle_singular(p, out, (int64_t)p->n * p->sides);
    if (p->by_columns) {
        // To LAPACK the result's rows are columns, so it solves xᵀ aᵀ = bᵀ there.
        ts_dense_copy(p, out, b, p->n, p->sides);
        ts_dense_set(p, space->values, 0, 1);
        Trsm *trsm = (Trsm *)p->routines[0];
        const char *triangle = form_of(p) == FORM_LOWER ? "L" : "U";
        trsm("R", triangle, "T", "N", &p->sides, &p->n, space->values, space->a, &p->n, out, &p->sides, 1, 1, 1, 1);
    } else {
        ts_blocked_solve(p, space, form_of(p), b, out);
    }
    if (ts_diagonal_holds(p, space->given) && solution_holds(p, least_pivot, b, out))
        return SOLVED;
    return doubt(p, space);
}

// Without right-hand sides, it solves for the identity.
static DenseOutcome solve_wide(const DenseProblem *p, const DenseWorkspace *space, Matrix b, char *const *results) {
    bool inverts = p->sides == 0;
    int64_t sides = inverts ? p->n : p->sides;
    WideMatrix a = ts_widened(p, space);
    if (form_of(p) == FORM_FULL)
        ts_wide_factor(&a);
    if (ts_wide_has_zero_pivot(&a))
        return handle_singular(p, results[0], p->n * sides);
    for (int64_t j = 0; j < sides && !ts_interrupt_requested(); j++) {
        for (int64_t i = 0; i < p->n; i++)
            a.column[i] = inverts ? i == j : ts_dense_at(p, b, i, j);
        if (form_of(p) == FORM_FULL)
            ts_wide_solve_factored(&a);
        else
            ts_wide_solve_triangle(&a, form_of(p) == FORM_LOWER);
        for (int64_t i = 0; i < p->n; i++)
            ts_dense_set(p, results[0], i * sides + j, (double complex)a.column[i]);
    }
    return SOLVED;
}

static const DenseMethod wide_method = {
    .way = BY_LONG_DOUBLES, .size_workspace = ts_size_for_wide, .solve = solve_wide};

bool ts_cpu_solve(const Call *call, Tensor *out) {
    static const DenseMethod general = {.in_lanes = LANES_SOLVE,
                                        .routines = {{NULL, "getrf"}, {NULL, "getrs"}},
                                        .size_workspace = size_for_general,
                                        .solve = solve_general,
                                        .fallback = &wide_method};
    static const DenseMethod triangular = {.in_lanes = LANES_SOLVE,
                                           .routines = {{NULL, "trsm"}},
                                           .size_workspace = size_for_triangle,
                                           .solve = solve_triangle,
                                           .fallback = &wide_method};
    assert(out->size > 0);
    const SystemAttrs *system = call->attrs;
    return ts_dense_run(system->form == FORM_FULL ? &general : &triangular, call, out, 2);
}

static void size_for_inverse(DenseProblem *p) {
    ts_size_for_lu(p);
    if (p->by_columns)
        p->work_length = p->n * GETRI_BLOCK;
    else
        p->b_length = ts_substitution_length(p, p->n);
}

static DenseOutcome solve_inverse(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                  char *const *results) {
    (void)unused;
    char *out = results[0];
    int64_t count = (int64_t)p->n * p->n;
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    if (ts_least_pivot(p, space) == 0)
        return handle_zero_pivot(p, space, out, count);
    if (p->by_columns) {
        int info;
        Getri *getri = (Getri *)p->routines[1];
        getri(&p->n, space->a, &p->n, space->ints, space->work, &p->work_length, &info);
        ts_dense_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    } else {
        ts_blocked_inverse(p, space, out);
    }
    return isfinite(ts_largest_part(p, out, count)) ? SOLVED : doubt(p, space);
}

bool ts_cpu_inverse(const Call *call, Tensor *out) {
    static const DenseMethod method = {.in_lanes = LANES_INVERSE,
                                       .routines = {{NULL, "getrf"}, {NULL, "getri"}},
                                       .size_workspace = size_for_inverse,
                                       .solve = solve_inverse,
                                       .fallback = &wide_method};
    return ts_dense_run(&method, call, out, 2);
}
