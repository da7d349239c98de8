// Eigenvalues and singular values, with their vectors.
#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/shape/create.h"

// x / divisor, but 0 where x is. So vectors that are not used add nothing to a gradient, even if they have no
// derivative.
static Tensor *tmp_quotient(Tensor *x, Tensor *divisor) {
    return tmp_scale(x, tmp_over(1, divisor));
}

// x[i, j] / (values[j] - values[i]) off the diagonal, and `diagonal` on it.
static Tensor *tmp_over_gaps(Tensor *x, Tensor *values, Tensor *diagonal) {
    if (!values)
        return NULL;
    Tensor *eye = ts_tmp(ts_eye(ts_strong(TS_BOOL), ts_dim(values, -1)));
    Tensor *gaps = tmp_sub(tmp_as_row(values), tmp_as_column(values));
    gaps = tmp_add(gaps, eye); // so that the diagonal, which is not used, divides by 1
    return tmp_where(eye, tmp_as_row(diagonal), tmp_quotient(x, gaps));
}

// The skew-Hermitian matrix vᴴ dv - dvᴴ v. It is the part of the gradient that rotates the vectors within their span.
static Tensor *tmp_skew(Tensor *v, Tensor *dv) {
    Tensor *x = tmp_matmul(tmp_adjoint(v), dv);
    return tmp_sub(x, tmp_adjoint(x));
}

// Turns the type of a stack of matrices into that of their k real values each.
static void to_values_type(TensorType *values, int64_t k) {
    values->type.dtype = ts_real_dtype(values->type.dtype);
    values->shape.rank--;
    values->shape.dim[values->shape.rank - 1] = k;
}

static bool eigh_infer(const Call *call, TensorType *out) {
    if (!ts_check_square(call->in[0]))
        return false;
    to_values_type(&out[0], ts_dim(call->in[0], -1));
    return true;
}

// The gradient is Hermitian, as if both triangles had been read.
static Tensor *eigh_reverse(Tensor *y, Tensor *dy, int i) {
    (void)i;
    Tensor *v = tmp_result(y, 1);
    Tensor *skew = tmp_times(0.5, tmp_skew(v, ts_part(dy, 1)));
    Tensor *middle = tmp_over_gaps(skew, tmp_result(y, 0), ts_part(dy, 0));
    return ts_matmul(tmp_matmul(v, middle), tmp_adjoint(v));
}

TS_OP(eigh_op) = {
    .name = "eigh",
    .promotion = PROMOTE_KERNEL,
    .results = ts_two_results,
    .infer = eigh_infer,
    .fallible = true,
    .primitive = PRIM_EIGH,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = eigh_reverse,
    .batch = ts_batch_unchanged,
};

bool ts_eigh(Tensor *a, Tensor *results[2]) {
    return ts_unpack(TS_APPLY(&eigh_op, NULL, a), results, 2);
}

static bool svd_infer(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    if (!ts_check_matrices(a))
        return false;
    int64_t k = ts_min(ts_dim(a, -2), ts_dim(a, -1));
    out[0].shape.dim[ts_rank(a) - 1] = k;
    to_values_type(&out[1], k);
    out[2].shape.dim[ts_rank(a) - 2] = k;
    return true;
}

// The part of a gradient for the longer vectors that lies outside their span, over the singular values.
static Tensor *tmp_outside(Tensor *v, Tensor *dv, Tensor *s) {
    Tensor *inside = tmp_matmul(v, tmp_matmul(tmp_adjoint(v), dv));
    return tmp_quotient(tmp_sub(dv, inside), tmp_as_row(s));
}

static Tensor *svd_reverse(Tensor *y, Tensor *dy, int i) {
    int64_t m = ts_dim(ts_input(y, i), -2);
    int64_t n = ts_dim(ts_input(y, i), -1);
    Tensor *u = tmp_result(y, 0);
    Tensor *s = tmp_result(y, 1);
    Tensor *v = tmp_adjoint(tmp_result(y, 2));
    Tensor *du = ts_part(dy, 0);
    Tensor *ds = ts_part(dy, 1);
    Tensor *dv = tmp_adjoint(ts_part(dy, 2));
    Tensor *u_skew = tmp_skew(u, du);
    Tensor *v_skew = tmp_skew(v, dv);
    if (ts_is_complex(ts_input(y, i)->dtype)) {
        // The phases of a left and a right vector may also move against each other.
        Tensor *d_phase = ts_tmp(ts_diagonal(tmp_sub(u_skew, v_skew)));
        ds = tmp_add(ds, tmp_quotient(d_phase, tmp_times(4, s)));
    }
    Tensor *skew = tmp_add(tmp_mul(u_skew, tmp_as_row(s)), tmp_mul(tmp_as_column(s), v_skew));
    Tensor *middle = tmp_over_gaps(skew, tmp_square(s), ds);
    if (m < n) {
        Tensor *outside = tmp_adjoint(tmp_outside(v, dv, s));
        Tensor *right = tmp_add(tmp_matmul(middle, tmp_adjoint(v)), outside);
        return ts_matmul(u, right);
    }
    Tensor *left = tmp_matmul(u, middle);
    if (m > n)
        left = tmp_add(left, tmp_outside(u, du, s));
    return ts_matmul(left, tmp_adjoint(v));
}

TS_OP(svd_op) = {
    .name = "svd",
    .promotion = PROMOTE_KERNEL,
    .results = ts_three_results,
    .infer = svd_infer,
    .fallible = true,
    .primitive = PRIM_SVD,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = svd_reverse,
    .batch = ts_batch_unchanged,
};

bool ts_svd(Tensor *a, Tensor *results[3]) {
    return ts_unpack(TS_APPLY(&svd_op, NULL, a), results, 3);
}
