// Eigenvalues and singular values, with their vectors.
#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/shape/create.h"

typedef void Syevd(Flag job, Flag uplo, Int n, void *a, Int lda, void *w, void *work, Int work_length, int *ints,
                   Int ints_length, int *info, size_t, size_t);
typedef void Heevd(Flag job, Flag uplo, Int n, void *a, Int lda, void *w, void *work, Int work_length, void *reals,
                   Int reals_length, int *ints, Int ints_length, int *info, size_t, size_t);
typedef void RealGesdd(Flag job, Int m, Int n, void *a, Int lda, void *s, void *u, Int ldu, void *vt, Int ldvt,
                       void *work, Int work_length, int *ints, int *info, size_t);
typedef void ComplexGesdd(Flag job, Int m, Int n, void *a, Int lda, void *s, void *u, Int ldu, void *vt, Int ldvt,
                          void *work, Int work_length, void *reals, int *ints, int *info, size_t);

// The first row of either operation's result holds the values, which are real.
static char *write_values(const Problem *p, const Workspace *space, char *out) {
    DType real = ts_real_dtype(p->dtype);
    for (int64_t i = 0; i < p->k; i++)
        ts_lapack_set(p, out, i, ts_load_f64(real, space->values + i * ts_dtype_size(real)));
    return out + (size_t)p->k * p->bytes;
}

static Tensor *tmp_values(Tensor *packed) {
    return tmp_real(ts_tmp(ts_select(packed, -2, 0)));
}

static Tensor *tmp_vectors(Tensor *packed, int64_t rows_before, int64_t rows) {
    return ts_tmp(ts_slice(packed, -2, 1 + rows_before, rows, 1));
}

// x / divisor, but 0 where x is. So vectors that are not used add nothing to a gradient, even if they have no
// derivative.
static Tensor *tmp_quotient(Tensor *x, Tensor *divisor) {
    return ts_tmp(ts_scale(x, tmp_over(1, divisor)));
}

// x[i, j] / (values[j] - values[i]) off the diagonal, and `diagonal` on it.
static Tensor *tmp_over_gaps(Tensor *x, Tensor *values, Tensor *diagonal) {
    if (!values)
        return NULL;
    Tensor *eye = ts_tmp(ts_eye(ts_strong(TS_BOOL), ts_dim(values, -1)));
    Tensor *gaps = tmp_add(tmp_sub(tmp_as_row(values), tmp_as_column(values)), eye);
    return ts_tmp(ts_where(eye, tmp_as_row(diagonal), tmp_quotient(x, gaps)));
}

// vᴴ dv - dvᴴ v: how much a gradient asks each vector to turn towards each other one.
static Tensor *tmp_turns(Tensor *v, Tensor *dv) {
    Tensor *x = tmp_matmul(tmp_adjoint(v), dv);
    return tmp_sub(x, tmp_adjoint(x));
}

static bool infer_eigh(const Call *call, TensorType *out) {
    if (!ts_check_square(call->in[0]))
        return false;
    out->shape.dim[out->shape.rank - 2]++;
    return true;
}

// The least that LAPACK documents, and room to reduce the matrix in blocks.
static void plan_eigh(Problem *p) {
    enum { BLOCK = 64 };
    p->work_length = 1 + (6 + BLOCK) * p->n + 2 * p->n * p->n;
    p->reals_length = ts_is_complex(p->dtype) ? 1 + 5 * p->n + 2 * p->n * p->n : 0;
    p->ints_length = 3 + 5 * p->n;
}

static Outcome solve_eigh(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    for (int64_t j = 0; j < p->n; j++)
        if (!ts_lapack_finite(p, space->a + (size_t)(j * p->n + j) * p->bytes, p->n - j))
            return ts_lapack_give_nan(p, out, (int64_t)(1 + p->n) * p->n);
    int info;
    if (ts_is_complex(p->dtype))
        ((Heevd *)p->routines[0])("V", "L", &p->n, space->a, &p->n, space->values, space->work, &p->work_length,
                                  space->reals, &p->reals_length, space->ints, &p->ints_length, &info, 1, 1);
    else
        ((Syevd *)p->routines[0])("V", "L", &p->n, space->a, &p->n, space->values, space->work, &p->work_length,
                                  space->ints, &p->ints_length, &info, 1, 1);
    ts_lapack_copy(p, write_values(p, space, out), by_columns(space->a, p->n), p->n, p->n);
    return info == 0 ? SOLVED : NOT_CONVERGED;
}

static bool run_eigh(const Call *call, Tensor *out) {
    static const Method method = {
        .routines = {{"syevd", "heevd"}}, .iterates = true, .plan = plan_eigh, .solve = solve_eigh};
    return ts_lapack_run(&method, call, out, 2);
}

// The gradient is Hermitian, as if both triangles had been read.
static Tensor *reverse_eigh(Tensor *y, Tensor *dy, int i) {
    (void)i;
    int64_t n = ts_dim(y, -1);
    Tensor *v = tmp_vectors(y, 0, n), *turns = tmp_times(0.5, tmp_turns(v, tmp_vectors(dy, 0, n)));
    return ts_matmul(tmp_matmul(v, tmp_over_gaps(turns, tmp_values(y), tmp_values(dy))), tmp_adjoint(v));
}

TS_OP(eigh_op) = {
    .name = "eigh",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_eigh,
    .fallible = true,
    .run = run_eigh,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_eigh,
    .batch = ts_batch_stacks,
};

bool ts_eigh(Tensor *a, Tensor *results[2]) {
    TmpMark mark = ts_tmp_mark();
    Tensor *packed = ts_tmp(TS_APPLY(&eigh_op, NULL, a));
    results[0] = tmp_values(packed);
    results[1] = packed ? tmp_vectors(packed, 0, ts_dim(a, -1)) : NULL;
    return ts_give_results(mark, results, 2);
}

// Below the singular values come the rows of u, and then the columns of vᴴ.
static bool infer_svd(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    if (!ts_check_matrices(a))
        return false;
    out->shape.dim[ts_rank(a) - 2] = 1 + ts_dim(a, -2) + ts_dim(a, -1);
    out->shape.dim[ts_rank(a) - 1] = ts_min(ts_dim(a, -2), ts_dim(a, -1));
    return true;
}

static int gesdd(const Problem *p, const Workspace *space, int work_length) {
    int info;
    if (ts_is_complex(p->dtype))
        ((ComplexGesdd *)p->routines[0])("S", &p->m, &p->n, space->a, &p->m, space->values, space->u, &p->m, space->v,
                                         &p->k, space->work, &work_length, space->reals, space->ints, &info, 1);
    else
        ((RealGesdd *)p->routines[0])("S", &p->m, &p->n, space->a, &p->m, space->values, space->u, &p->m, space->v,
                                      &p->k, space->work, &work_length, space->ints, &info, 1);
    return info;
}

static void plan_svd(Problem *p) {
    double complex answer = 0;
    gesdd(p, &(Workspace){.work = (char *)&answer}, -1);
    p->work_length = ts_lapack_wanted(p, &answer);
    p->u_length = (int64_t)p->m * p->k;
    p->v_length = (int64_t)p->k * p->n;
    // The complex routine needs 2 k max(m, n) more reals only for sides that differ by less than a factor of 2.
    p->reals_length = ts_is_complex(p->dtype) ? p->k * (6 * p->k + 7) : 0;
    p->ints_length = 8 * p->k;
}

static Outcome solve_svd(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    if (!ts_lapack_finite(p, space->a, (int64_t)p->m * p->n))
        return ts_lapack_give_nan(p, out, p->k + p->u_length + p->v_length);
    if (gesdd(p, space, p->work_length) != 0)
        return NOT_CONVERGED;
    char *u = write_values(p, space, out);
    ts_lapack_copy(p, u, by_columns(space->u, p->m), p->m, p->k);
    ts_lapack_copy(p, u + (size_t)p->u_length * p->bytes, ts_matrix_transposed(by_columns(space->v, p->k)), p->n, p->k);
    return SOLVED;
}

static bool run_svd(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"gesdd"}}, .iterates = true, .plan = plan_svd, .solve = solve_svd};
    return ts_lapack_run(&method, call, out, 2);
}

// The part of a gradient for the longer vectors that lies outside their span, over the singular values.
static Tensor *tmp_outside(Tensor *v, Tensor *dv, Tensor *s) {
    return tmp_quotient(tmp_sub(dv, tmp_matmul(v, tmp_matmul(tmp_adjoint(v), dv))), tmp_as_row(s));
}

static Tensor *reverse_svd(Tensor *y, Tensor *dy, int i) {
    int64_t m = ts_dim(ts_input(y, i), -2), n = ts_dim(ts_input(y, i), -1);
    Tensor *s = tmp_values(y), *u = tmp_vectors(y, 0, m), *v = ts_tmp(ts_conj(tmp_vectors(y, m, n)));
    Tensor *ds = tmp_values(dy), *du = tmp_vectors(dy, 0, m), *dv = ts_tmp(ts_conj(tmp_vectors(dy, m, n)));
    Tensor *u_turns = tmp_turns(u, du), *v_turns = tmp_turns(v, dv);
    if (ts_is_complex(y->dtype)) // A pair of vectors may also turn against each other in phase.
        ds = tmp_add(ds, tmp_quotient(ts_tmp(ts_diagonal(tmp_sub(u_turns, v_turns))), tmp_times(4, s)));
    Tensor *turns = tmp_add(tmp_mul(u_turns, tmp_as_row(s)), tmp_mul(tmp_as_column(s), v_turns));
    Tensor *middle = tmp_over_gaps(turns, tmp_square(s), ds);
    if (m < n)
        return ts_matmul(u, tmp_add(tmp_matmul(middle, tmp_adjoint(v)), tmp_adjoint(tmp_outside(v, dv, s))));
    Tensor *left = tmp_matmul(u, middle);
    return ts_matmul(m > n ? tmp_add(left, tmp_outside(u, du, s)) : left, tmp_adjoint(v));
}

TS_OP(svd_op) = {
    .name = "svd",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_svd,
    .fallible = true,
    .run = run_svd,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_svd,
    .batch = ts_batch_stacks,
};

bool ts_svd(Tensor *a, Tensor *results[3]) {
    TmpMark mark = ts_tmp_mark();
    Tensor *packed = ts_tmp(TS_APPLY(&svd_op, NULL, a));
    results[0] = packed ? tmp_vectors(packed, 0, ts_dim(a, -2)) : NULL;
    results[1] = tmp_values(packed);
    results[2] = packed ? tmp_transpose(tmp_vectors(packed, ts_dim(a, -2), ts_dim(a, -1))) : NULL;
    return ts_give_results(mark, results, 3);
}
