// Least squares, by the singular value decomposition. As in NumPy, singular values below max(m, n) roundings of the
// largest count as 0.
#include <float.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/dense.h"

typedef void RealGelsd(IntRef m, IntRef n, IntRef sides, void *a, IntRef lda, void *b, IntRef ldb, void *s,
                       const double *cutoff, int *rank, void *work, IntRef work_length, int *ints, int *info);
typedef void ComplexGelsd(IntRef m, IntRef n, IntRef sides, void *a, IntRef lda, void *b, IntRef ldb, void *s,
                          const double *cutoff, int *rank, void *work, IntRef work_length, void *reals, int *ints,
                          int *info);

// The solutions take the place of the right-hand sides, so each column has room for both.
static int height_of(const DenseProblem *p) {
    return (int)ts_max(p->m, p->n);
}

static int gelsd(const DenseProblem *p, const DenseWorkspace *space, int work_length) {
    int height = height_of(p);
    int rank;
    int info;
    double cutoff = DBL_EPSILON * height;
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
    if (gelsd(p, space, p->work_length) != 0)
        return NOT_CONVERGED;
    for (int64_t j = 0; j < p->sides; j++)
        if (!finite[j])
            ts_dense_give_nan(p, space->b + (size_t)j * column_bytes, p->n);
    ts_dense_copy(p, out, by_columns(space->b, height_of(p)), p->n, p->sides);
    return SOLVED;
}

bool ts_cpu_least_squares(const Call *call, Tensor *out) {
    static const DenseMethod method = {.routines = {{"gelsd"}},
                                       .iterates = true,
                                       .size_workspace = size_for_least_squares,
                                       .solve = solve_least_squares};
    return ts_dense_run(&method, call, out, 2);
}
