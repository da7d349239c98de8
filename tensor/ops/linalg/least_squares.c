// Least squares, by the singular value decomposition.
//
// As in NumPy, it is always computed in double precision, and singular values below max(m, n) roundings of the largest
// count as 0. In single precision that rule would drop much of a tall matrix.
#include <float.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/ops/linalg/rules.h"

typedef void RealGelsd(Int m, Int n, Int sides, void *a, Int lda, void *b, Int ldb, void *s, const double *cutoff,
                       int *rank, void *work, Int work_length, int *ints, int *info);
typedef void ComplexGelsd(Int m, Int n, Int sides, void *a, Int lda, void *b, Int ldb, void *s, const double *cutoff,
                          int *rank, void *work, Int work_length, void *reals, int *ints, int *info);

// The solutions take the place of the right-hand sides, so each column has room for both.
static int height_of(const Problem *p) {
    return p->m > p->n ? p->m : p->n;
}

static int gelsd(const Problem *p, const Workspace *space, int work_length) {
    int height = height_of(p), rank, info;
    double cutoff = DBL_EPSILON * height;
    if (ts_is_complex(p->dtype))
        ((ComplexGelsd *)p->routines[0])(&p->m, &p->n, &p->sides, space->a, &p->m, space->b, &height, space->values,
                                         &cutoff, &rank, space->work, &work_length, space->reals, space->ints, &info);
    else
        ((RealGelsd *)p->routines[0])(&p->m, &p->n, &p->sides, space->a, &p->m, space->b, &height, space->values,
                                      &cutoff, &rank, space->work, &work_length, space->ints, &info);
    return info;
}

static void plan_least_squares(Problem *p) {
    double complex work = 0;
    double reals = 0;
    gelsd(p, &(Workspace){.work = (char *)&work, .reals = &reals, .ints = &p->ints_length}, -1);
    p->work_length = ts_lapack_wanted(p, &work);
    p->reals_length = (int)reals;
    p->b_length = (int64_t)height_of(p) * p->sides;
}

// LAPACK scales all the right-hand sides together, so one that is not finite is left out and then given NaN.
static Outcome solve_least_squares(const Problem *p, const Workspace *space, Matrix b, char *out) {
    if (!ts_lapack_finite(p, space->a, (int64_t)p->m * p->n))
        return ts_lapack_give_nan(p, out, (int64_t)p->n * p->sides);
    size_t column_bytes = (size_t)height_of(p) * p->bytes;
    bool *finite = (bool *)out;
    memset(space->b, 0, (size_t)p->sides * column_bytes);
    for (int64_t j = 0; j < p->sides; j++) {
        char *column = space->b + (size_t)j * column_bytes;
        ts_lapack_copy(p, column, (Matrix){(const char *)b.data + j * b.column * (int64_t)p->bytes, 0, b.row}, 1, p->m);
        if (!(finite[j] = ts_lapack_finite(p, column, p->m)))
            memset(column, 0, column_bytes);
    }
    if (gelsd(p, space, p->work_length) != 0)
        return NOT_CONVERGED;
    for (int64_t j = 0; j < p->sides; j++)
        if (!finite[j])
            ts_lapack_give_nan(p, space->b + (size_t)j * column_bytes, p->n);
    ts_lapack_copy(p, out, by_columns(space->b, height_of(p)), p->n, p->sides);
    return SOLVED;
}

static bool run_least_squares(const Call *call, Tensor *out) {
    static const Method method = {
        .routines = {{"gelsd"}}, .iterates = true, .plan = plan_least_squares, .solve = solve_least_squares};
    return ts_lapack_run(&method, call, out, 2);
}

// The derivative of the pseudo-inverse at constant rank has three terms. The second vanishes if the equations can be
// met, and the third if the solution is unique.
static bool reverse_least_squares(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    Tensor *a = ts_input(x, 0), *ah = tmp_adjoint(a), *db = ts_tmp(ts_least_squares(ah, dx));
    if (wanted[0]) {
        Tensor *residual = tmp_sub(ts_input(x, 1), tmp_matmul(a, x)), *free_part = tmp_sub(dx, tmp_matmul(ah, db));
        Tensor *second = tmp_matmul(residual, tmp_adjoint(ts_tmp(ts_least_squares(a, db))));
        Tensor *third = tmp_matmul(ts_tmp(ts_least_squares(ah, x)), tmp_adjoint(free_part));
        if (!(gradients[0] = ts_sub(tmp_add(second, third), tmp_matmul(db, tmp_adjoint(x)))))
            return false;
    }
    return !wanted[1] || (gradients[1] = ts_retain(db));
}

TS_OP(least_squares_op) = {
    .name = "lstsq",
    .promotion = PROMOTE_COMMON,
    .infer = ts_infer_solution,
    .fallible = true,
    .run = run_least_squares,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse_all = reverse_least_squares,
    .batch = ts_batch_stacks,
};

Tensor *ts_least_squares(Tensor *a, Tensor *b) {
    ElementType type;
    if (!a || !b || !ts_common_type((Tensor *[]){a, b}, 2, &type))
        return NULL;
    type = type.dtype == TS_STR ? ts_strong(TS_F64) : ts_inexact_type(type); // Converting text gives the right error.
    DType wide = ts_is_complex(type.dtype) ? TS_C128 : TS_F64;
    TmpMark mark = ts_tmp_mark();
    Tensor *wide_a = ts_tmp(ts_cast(a, wide)), *wide_b = ts_tmp(ts_cast(b, wide));
    return ts_tmp_end(mark, ts_convert(ts_tmp(ts_apply_solver(&least_squares_op, NULL, wide_a, wide_b)), type));
}
