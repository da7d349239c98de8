// The factorisations that take a fixed number of steps: Cholesky's and QR.
#include <math.h>

#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/join.h"

// The Hermitian matrix that has the lower triangle of x.
static Tensor *tmp_mirror_lower(Tensor *x) {
    Tensor *real_diagonal = tmp_real(ts_tmp(ts_diagonal(x)));
    Tensor *diagonal = ts_tmp(ts_diagonal_matrix(real_diagonal));
    Tensor *below = ts_tmp(ts_tril(x, -1));
    return tmp_add(tmp_add(below, tmp_adjoint(below)), diagonal);
}

// The gradient is l⁻ᴴ mirror(lᴴ dl) l⁻¹ / 2. It is Hermitian, as if both triangles had been read.
static Tensor *cholesky_reverse(Tensor *l, Tensor *dl, int i) {
    (void)i;
    Tensor *lh = tmp_adjoint(l);
    dl = ts_tmp(ts_tril(dl, 0));
    Tensor *middle = tmp_mirror_lower(tmp_matmul(lh, dl));
    Tensor *half_solved = ts_tmp_solve_upper(lh, middle);
    Tensor *solved = ts_tmp_solve_upper(lh, tmp_adjoint(half_solved));
    return ts_mul_number(solved, 0.5);
}

TS_OP(cholesky_op) = {
    .name = "cholesky",
    .promotion = PROMOTE_KERNEL,
    .infer = ts_infer_square,
    .fallible = true,
    .primitive = PRIM_CHOLESKY,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = cholesky_reverse,
    .batch = ts_batch_unchanged,
};

Tensor *ts_cholesky(Tensor *a) {
    return TS_APPLY(&cholesky_op, NULL, a);
}

static bool qr_infer(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    if (!ts_check_matrices(a))
        return false;
    int64_t k = ts_min(ts_dim(a, -2), ts_dim(a, -1));
    out[0].shape.dim[ts_rank(a) - 1] = k;
    out[1].shape.dim[ts_rank(a) - 2] = k;
    return true;
}

// A column that depends on those before it leaves a diagonal element that is only rounding, and a vector of q that is
// arbitrary. Dividing by that element would give a finite gradient that means nothing.
static Tensor *tmp_nan_if_dependent(Tensor *r) {
    enum { ROUNDINGS = 8 };
    if (!r || r->size == 0)
        return r;
    Tensor *sizes = tmp_abs(ts_tmp(ts_stop_gradient(r)));
    Tensor *largest = ts_tmp(ts_amax(sizes, ts_only_axis(ts_rank(r) - 2), false));
    Tensor *rounding = tmp_times(ROUNDINGS * ts_dtype_epsilon(r->dtype), largest);
    Tensor *dependent = ts_tmp(ts_less_equal(ts_tmp(ts_diagonal(sizes)), rounding));
    return tmp_where(tmp_as_row(dependent), tmp_float(NAN), r);
}

// Where r is square, the gradient is (dq + q mirror(r drᴴ - dqᴴ q)) r⁻ᴴ.
static Tensor *tmp_tall_gradient(Tensor *q, Tensor *r, Tensor *dq, Tensor *dr) {
    Tensor *dqh_q = tmp_matmul(tmp_adjoint(dq), q);
    Tensor *r_drh = tmp_matmul(r, tmp_adjoint(dr));
    Tensor *middle = tmp_mirror_lower(tmp_sub(r_drh, dqh_q));
    Tensor *numerator = tmp_add(dq, tmp_matmul(q, middle));
    return tmp_adjoint(ts_tmp_solve_upper(tmp_nan_if_dependent(r), tmp_adjoint(numerator)));
}

static Tensor *tmp_columns(Tensor *x, int64_t first, int64_t end) {
    return tmp_slice(x, -1, first, end - first, 1);
}

// The first columns of a wide matrix decide q, and the rest of r is qᴴ times the others.
static Tensor *qr_reverse(Tensor *y, Tensor *dy, int i) {
    const Tensor *a = ts_input(y, i);
    int64_t m = ts_dim(a, -2);
    int64_t n = ts_dim(a, -1);
    Tensor *q = tmp_result(y, 0);
    Tensor *r = tmp_result(y, 1);
    Tensor *dq = ts_part(dy, 0);
    Tensor *dr = ts_tmp(ts_triu(ts_part(dy, 1), 0));
    if (m >= n)
        return ts_retain(tmp_tall_gradient(q, r, dq, dr));
    Tensor *r_rest = tmp_columns(r, m, n);
    Tensor *dr_rest = tmp_columns(dr, m, n);
    Tensor *dq_from_rest = tmp_matmul(q, tmp_matmul(r_rest, tmp_adjoint(dr_rest)));
    dq = tmp_add(dq, dq_from_rest);
    Tensor *da_first = tmp_tall_gradient(q, tmp_columns(r, 0, m), dq, tmp_columns(dr, 0, m));
    Tensor *da_rest = tmp_matmul(q, dr_rest);
    return ts_concat((Tensor *[]){da_first, da_rest}, 2, -1);
}

TS_OP(qr_op) = {
    .name = "qr",
    .promotion = PROMOTE_KERNEL,
    .results = ts_two_results,
    .infer = qr_infer,
    .primitive = PRIM_QR,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = qr_reverse,
    .batch = ts_batch_unchanged,
};

bool ts_qr(Tensor *a, Tensor *results[2]) {
    return ts_unpack(TS_APPLY(&qr_op, NULL, a), results, 2);
}
