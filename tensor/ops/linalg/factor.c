// The factorisations that take a fixed number of steps: Cholesky's and QR.
#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/shape/join.h"

// The Hermitian matrix that has the lower triangle of x.
static Tensor *tmp_mirror_lower(Tensor *x) {
    Tensor *diagonal = ts_tmp(ts_diagonal_matrix(tmp_real(ts_tmp(ts_diagonal(x))))), *below = ts_tmp(ts_tril(x, -1));
    return tmp_add(tmp_add(below, tmp_adjoint(below)), diagonal);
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
    .primitive = PRIM_CHOLESKY,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_cholesky,
    .batch = ts_batch_unchanged,
};

Tensor *ts_cholesky(Tensor *a) {
    return TS_APPLY(&cholesky_op, NULL, a);
}

static bool infer_qr(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    if (!ts_check_matrices(a))
        return false;
    int64_t k = ts_min(ts_dim(a, -2), ts_dim(a, -1));
    out[0].shape.dim[ts_rank(a) - 1] = k;
    out[1].shape.dim[ts_rank(a) - 2] = k;
    return true;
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
    Tensor *q = tmp_result(y, 0);
    Tensor *r = tmp_result(y, 1);
    Tensor *dq = ts_part(dy, 0);
    Tensor *dr = ts_tmp(ts_triu(ts_part(dy, 1), 0));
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
    .results = ts_two_results,
    .infer = infer_qr,
    .primitive = PRIM_QR,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_qr,
    .batch = ts_batch_unchanged,
};

bool ts_qr(Tensor *a, Tensor *results[2]) {
    return ts_unpack(TS_APPLY(&qr_op, NULL, a), results, 2);
}
