// Least squares. As in NumPy, singular values below max(m, n) roundings of the largest count as 0. A real matrix that
// surely has none is solved by its QR factors, and any other by LAPACK's singular value decomposition.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/blocked.h"
#include "tensor/backend/cpu/drivers/linalg/reflections.h"

typedef void RealGelsd(IntRef m, IntRef n, IntRef sides, void *a, IntRef lda, void *b, IntRef ldb, void *s,
                       const double *cutoff, int *rank, void *work, IntRef work_length, int *ints, int *info);
typedef void ComplexGelsd(IntRef m, IntRef n, IntRef sides, void *a, IntRef lda, void *b, IntRef ldb, void *s,
                          const double *cutoff, int *rank, void *work, IntRef work_length, void *reals, int *ints,
                          int *info);

// The solutions take the place of the right-hand sides, so each column has room for both.
static int height_of(const DenseProblem *p) {
    return (int)ts_max(p->m, p->n);
}

static double cutoff_of(const DenseProblem *p) {
    return DBL_EPSILON * height_of(p);
}

static int gelsd(const DenseProblem *p, const DenseWorkspace *space, int work_length) {
    int height = height_of(p);
    int rank;
    int info;
    double cutoff = cutoff_of(p);
    if (ts_is_complex(p->dtype))
        ((ComplexGelsd *)p->routines[0])(&p->m, &p->n, &p->sides, space->a, &p->m, space->b, &height, space->values,
                                         &cutoff, &rank, space->work, &work_length, space->reals, space->ints, &info);
    else
        ((RealGelsd *)p->routines[0])(&p->m, &p->n, &p->sides, space->a, &p->m, space->b, &height, space->values,
                                      &cutoff, &rank, space->work, &work_length, space->ints, &info);
    return info;
}

// A work length of -1 asks the routine for the lengths that it wants.
static void size_for_least_squares(DenseProblem *p) {
    double complex work = 0;
    double reals = 0;
    gelsd(p, &(DenseWorkspace){.work = (char *)&work, .reals = &reals, .ints = &p->ints_length}, -1);
    p->work_length = ts_lapack_wanted(p, &work);
    p->reals_length = (int)reals;
    p->b_length = (int64_t)height_of(p) * p->sides;
}

// LAPACK scales all the right-hand sides together, so one that is not finite is left out and then given NaN.
static DenseOutcome solve_least_squares(const DenseProblem *p, const DenseWorkspace *space, Matrix b,
                                        char *const *results) {
    char *out = results[0];
    if (!ts_dense_finite(p, space->a, (int64_t)p->m * p->n))
        return ts_dense_give_nan(p, out, (int64_t)p->n * p->sides);
    size_t column_bytes = (size_t)height_of(p) * p->bytes;
    bool *finite = (bool *)out; // The result is not written until these flags have been used.
    memset(space->b, 0, (size_t)p->sides * column_bytes);
    for (int64_t j = 0; j < p->sides; j++) {
        char *column = space->b + (size_t)j * column_bytes;
        Matrix side = ts_matrix_transposed(ts_matrix_from(b, 0, j, (int64_t)p->bytes));
        ts_dense_copy(p, column, side, 1, p->m);
        finite[j] = ts_dense_finite(p, column, p->m);
        if (!finite[j])
            memset(column, 0, column_bytes);
    }
    if (ts_interrupt_requested())
        return UNSOLVED;
    if (gelsd(p, space, p->work_length) != 0)
        return NOT_CONVERGED;
    for (int64_t j = 0; j < p->sides; j++)
        if (!finite[j])
            ts_dense_give_nan(p, space->b + (size_t)j * column_bytes, p->n);
    ts_dense_copy(p, out, by_columns(space->b, height_of(p)), p->n, p->sides);
    return SOLVED;
}

// A wide matrix is factored as its transpose.
typedef struct {
    RowBlock given;    // the vectors along the longer side
    RowBlock triangle; // the columns of r
    RowBlock inverse;  // the columns of its inverse
    RowBlock impulse;  // a 1 between zeros, which strides turn into an identity
    RowBlock sides;    // the right-hand sides, and then the solutions of a wide matrix
    Reflections q;
} LeastSquaresBlocks;

static LeastSquaresBlocks lay_out_blocks(RowsLayout *layout) {
    const DenseProblem *p = layout->problem;
    LeastSquaresBlocks blocks;
    blocks.given = ts_reserve_rows(layout, p->k, height_of(p));
    blocks.triangle = ts_reserve_rows(layout, p->k, p->k);
    blocks.inverse = ts_reserve_rows(layout, p->k, p->k);
    blocks.impulse = ts_reserve_rows(layout, 1, p->k + blocks.inverse.pitch);
    blocks.sides = ts_reserve_rows(layout, p->sides, height_of(p));
    blocks.q = ts_reserve_reflections(layout, blocks.given, p->k, 0);
    return blocks;
}

static DenseProblem triangular_problem(const DenseProblem *p, int64_t sides) {
    DenseProblem square = *p;
    square.m = square.n = p->k;
    square.sides = (int)sides;
    return square;
}

static bool is_real(const DenseProblem *p) {
    return !ts_is_complex(p->dtype);
}

static void size_for_reflections(DenseProblem *p) {
    RowsLayout layout = {.problem = p};
    LeastSquaresBlocks blocks = lay_out_blocks(&layout);
    DenseProblem square = triangular_problem(p, p->sides);
    p->a_length = layout.length;
    p->b_length =
        ts_max(ts_substitution_length(&square, p->sides), ts_substitution_length(&square, blocks.inverse.pitch));
}

// Solves with r, which is FORM_UPPER, or with its transpose.
static void solve_triangle(const DenseProblem *p, DenseWorkspace space, RowBlock triangle, MatrixForm form, Matrix b,
                           int64_t sides, char *out) {
    DenseProblem square = triangular_problem(p, sides);
    space.given = form == FORM_UPPER ? ts_block_transposed(triangle) : ts_block_matrix(triangle);
    ts_blocked_solve(&square, &space, form, b, out);
}

// The Frobenius norms of r and its inverse bound the ratio of its singular values. The margin is for their rounding.
static bool has_full_rank(const DenseProblem *p, const DenseWorkspace *space, const LeastSquaresBlocks *blocks) {
    const double margin = 16;
    ts_clear_rows(p, blocks->impulse);
    char *one = ts_block_element(p, blocks->impulse, 0, p->k - 1);
    ts_dense_set(p, one, 0, 1);
    RowBlock inverse = blocks->inverse;
    solve_triangle(p, *space, blocks->triangle, FORM_LOWER, (Matrix){one, -1, 1}, inverse.pitch, inverse.data);
    double condition = sqrt(ts_squares_in_rows(p, blocks->triangle) * ts_squares_in_rows(p, inverse));
    return margin * condition * cutoff_of(p) < 1;
}

static DenseOutcome solve_by_reflections(const DenseProblem *p, const DenseWorkspace *space, Matrix b,
                                         char *const *results) {
    char *out = results[0];
    LeastSquaresBlocks blocks = lay_out_blocks(&(RowsLayout){p, space->a, 0});
    bool is_wide = p->m < p->n;
    RowBlock heads = {blocks.sides.data, blocks.sides.pitch, p->sides, p->m};
    ts_load_rows(p, blocks.given, is_wide ? space->given : ts_matrix_transposed(space->given));
    ts_load_rows(p, heads, ts_matrix_transposed(b));
    if (!ts_rows_are_moderate(p, blocks.given) || !ts_rows_are_moderate(p, blocks.sides))
        return UNSOLVED;
    ts_factor_qr(p, &blocks.q, blocks.given, blocks.triangle);
    if (!has_full_rank(p, space, &blocks))
        return UNSOLVED;
    if (is_wide) {
        solve_triangle(p, *space, blocks.triangle, FORM_LOWER, b, p->sides, out);
        ts_copy_tiles(p, heads, by_columns(out, p->sides));
        ts_multiply_by_q(p, &blocks.q, blocks.sides);
        ts_dense_copy(p, out, ts_block_transposed(blocks.sides), p->n, p->sides);
    } else {
        ts_multiply_by_q_transposed(p, &blocks.q, blocks.sides);
        solve_triangle(p, *space, blocks.triangle, FORM_UPPER, ts_block_transposed(blocks.sides), p->sides, out);
    }
    return SOLVED;
}

bool ts_cpu_least_squares(const Call *call, Tensor *out) {
    static const DenseMethod lapack = {.routines = {{"gelsd"}},
                                       .iterates = true,
                                       .size_workspace = size_for_least_squares,
                                       .solve = solve_least_squares};
    static const DenseMethod method = {.way = BY_REFLECTIONS,
                                       .suits = is_real,
                                       .iterates = true,
                                       .size_workspace = size_for_reflections,
                                       .solve = solve_by_reflections,
                                       .fallback = &lapack};
    return ts_dense_run(&method, call, out, 2);
}
