// The factorisations that take a fixed number of steps: Cholesky's and QR.
#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/shape/join.h"

typedef void Potrf(Flag uplo, Int n, void *a, Int lda, int *info, size_t);
typedef void Geqrf(Int m, Int n, void *a, Int lda, void *tau, void *work, Int work_length, int *info);
typedef void Orgqr(Int m, Int n, Int k, void *a, Int lda, const void *tau, void *work, Int work_length, int *info);

// The Hermitian matrix that has the lower triangle of x.
static Tensor *tmp_mirror_lower(Tensor *x) {
    Tensor *diagonal = ts_tmp(ts_diagonal_matrix(tmp_real(ts_tmp(ts_diagonal(x))))), *below = ts_tmp(ts_tril(x, -1));
    return tmp_add(tmp_add(below, tmp_adjoint(below)), diagonal);
}

static Outcome solve_cholesky(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    int info;
    ((Potrf *)p->routines[0])("L", &p->n, space->a, &p->n, &info, 1);
    ts_lapack_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    ts_lapack_keep_lower(p, out, p->n, p->n);
    return info == 0 ? SOLVED : NOT_POSITIVE_DEFINITE;
}

static bool run_cholesky(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"potrf"}}, .solve = solve_cholesky};
    return ts_lapack_run(&method, call, out, 2);
}

// The gradient is l⁻ᴴ mirror(lᴴ dl) l⁻¹ / 2. It is Hermitian, as if both triangles had been read.
static Tensor *reverse_cholesky(Tensor *l, Tensor *dl, int i) {
    (void)i;
    Tensor *upper = tmp_adjoint(l), *middle = tmp_mirror_lower(tmp_matmul(upper, ts_tmp(ts_tril(dl, 0))));
    return ts_mul_number(ts_tmp_solve_upper(upper, tmp_adjoint(ts_tmp_solve_upper(upper, middle))), 0.5);
}

TS_OP(cholesky_op) = {
    .name = "cholesky",
    .promotion = PROMOTE_KERNEL,
    .infer = ts_infer_square,
    .fallible = true,
    .run = run_cholesky,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_cholesky,
    .batch = ts_batch_stacks,
};

Tensor *ts_cholesky(Tensor *a) {
    return TS_APPLY(&cholesky_op, NULL, a);
}

// The result of the QR operation has k columns, and the rows of q above those of rᵀ.
static bool infer_qr(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    if (!ts_check_matrices(a))
        return false;
    out->shape.dim[ts_rank(a) - 2] = ts_dim(a, -2) + ts_dim(a, -1);
    out->shape.dim[ts_rank(a) - 1] = ts_min(ts_dim(a, -2), ts_dim(a, -1));
    return true;
}

static void unpack_qr(Tensor *packed, const Tensor *a, Tensor **q, Tensor **r) {
    *q = packed ? ts_tmp(ts_slice(packed, -2, 0, ts_dim(a, -2), 1)) : NULL;
    *r = packed ? tmp_transpose(ts_tmp(ts_slice(packed, -2, ts_dim(a, -2), ts_dim(a, -1), 1))) : NULL;
}

// With less work space than they would like, the routines use smaller blocks.
static void plan_qr(Problem *p) {
    enum { BLOCK = 64, AMPLE = 1 << 24 };
    p->work_length = (int)ts_max(p->n, ts_min((int64_t)p->n * BLOCK, AMPLE));
}

static Outcome solve_qr(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    int info;
    char *r = out + (size_t)p->m * (size_t)p->k * p->bytes;
    ((Geqrf *)p->routines[0])(&p->m, &p->n, space->a, &p->m, space->values, space->work, &p->work_length, &info);
    ts_lapack_copy(p, r, ts_matrix_transposed(by_columns(space->a, p->m)), p->n, p->k);
    ts_lapack_keep_lower(p, r, p->n, p->k);
    ((Orgqr *)p->routines[1])(&p->m, &p->k, &p->k, space->a, &p->m, space->values, space->work, &p->work_length, &info);
    ts_lapack_copy(p, out, by_columns(space->a, p->m), p->m, p->k);
    return SOLVED;
}

static bool run_qr(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"geqrf"}, {"orgqr", "ungqr"}}, .plan = plan_qr, .solve = solve_qr};
    return ts_lapack_run(&method, call, out, 2);
}

// Where r is square, the gradient is (dq + q mirror(r drᴴ - dqᴴ q)) r⁻ᴴ.
static Tensor *tmp_tall_gradient(Tensor *q, Tensor *r, Tensor *dq, Tensor *dr) {
    Tensor *middle = tmp_mirror_lower(tmp_sub(tmp_matmul(r, tmp_adjoint(dr)), tmp_matmul(tmp_adjoint(dq), q)));
    return tmp_adjoint(ts_tmp_solve_upper(r, tmp_adjoint(tmp_add(dq, tmp_matmul(q, middle)))));
}

static Tensor *tmp_columns(Tensor *x, int64_t first, int64_t end) {
    return ts_tmp(ts_slice(x, -1, first, end - first, 1));
}

// The first columns of a wide matrix decide q, and the rest of r is qᴴ times the others.
static Tensor *reverse_qr(Tensor *y, Tensor *dy, int i) {
    const Tensor *a = ts_input(y, i);
    int64_t m = ts_dim(a, -2), n = ts_dim(a, -1);
    Tensor *q, *r, *dq, *dr;
    unpack_qr(y, a, &q, &r);
    unpack_qr(dy, a, &dq, &dr);
    dr = ts_tmp(ts_triu(dr, 0));
    if (m >= n)
        return ts_retain(tmp_tall_gradient(q, r, dq, dr));
    Tensor *d_rest = tmp_columns(dr, m, n);
    dq = tmp_add(dq, tmp_matmul(q, tmp_matmul(tmp_columns(r, m, n), tmp_adjoint(d_rest))));
    Tensor *parts[] = {tmp_tall_gradient(q, tmp_columns(r, 0, m), dq, tmp_columns(dr, 0, m)), tmp_matmul(q, d_rest)};
    return parts[0] && parts[1] ? ts_concat(parts, 2, -1) : NULL;
}

TS_OP(qr_op) = {
    .name = "qr",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_qr,
    .run = run_qr,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_qr,
    .batch = ts_batch_stacks,
};

bool ts_qr(Tensor *a, Tensor *results[2]) {
    TmpMark mark = ts_tmp_mark();
    unpack_qr(ts_tmp(TS_APPLY(&qr_op, NULL, a)), a, &results[0], &results[1]);
    return ts_give_results(mark, results, 2);
}
