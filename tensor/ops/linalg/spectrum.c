// Eigenvalues and singular values, with their vectors.
#include <math.h>

#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/linalg/ties.h"

static Tensor *tmp_hermitian_part(Tensor *x) {
    return tmp_times(0.5, tmp_add(x, tmp_adjoint(x)));
}

static Tensor *tmp_skew_part(Tensor *x) {
    return tmp_times(0.5, tmp_sub(x, tmp_adjoint(x)));
}

// The part of the gradient dv that rotates the vectors v within their span.
static Tensor *tmp_rotation(Tensor *v, Tensor *dv) {
    return tmp_skew_part(tmp_matmul(tmp_adjoint(v), dv));
}

static Tensor *tmp_diagonal_matrix(Tensor *x) {
    return ts_tmp(ts_diagonal_matrix(x));
}

static Tensor *tmp_real_diagonal(Tensor *x) {
    return tmp_real(ts_tmp(ts_diagonal(x)));
}

// The gradient of a function of the values alone. It needs no gaps, so it holds at ties.
static Tensor *values_gradient(Tensor *left, Tensor *d_values, Tensor *right) {
    return ts_matmul(tmp_mul(left, tmp_as_row(d_values)), tmp_adjoint(right));
}

// The tangents of the results for an empty matrix.
static Tensor *no_tangents(const Tensor *y) {
    return ts_tuple_new((int)y->size);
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
    Tensor *v = tmp_result(y, 1);
    Tensor *dw = ts_part(dy, 0);
    Tensor *dv = ts_part(dy, 1);
    if (ts_input(y, i)->size == 0 || ts_is_unused(dv))
        return values_gradient(v, dw, v);
    VectorUse use = ts_vector_use(ts_tmp_column_weights(dv), dw);
    Tensor *middle = ts_tmp_gradient_over_gaps(tmp_rotation(v, dv), tmp_result(y, 0), tmp_diagonal_matrix(dw), &use);
    return ts_matmul(tmp_matmul(v, middle), tmp_adjoint(v));
}

static Tensor *eigh_forward(Tensor *y, Tensor *d, int i) {
    if (ts_input(y, i)->size == 0)
        return no_tangents(y);
    Tensor *v = tmp_result(y, 1);
    Tensor *projected = tmp_hermitian_part(tmp_matmul(tmp_adjoint(v), tmp_matmul(d, v)));
    Tensor *dv = tmp_matmul(v, ts_tmp_tangent_over_gaps(projected, tmp_result(y, 0)));
    return ts_tuple((Tensor *[]){tmp_real_diagonal(projected), dv}, 2);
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
    .forward = eigh_forward,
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

// The part of a derivative for the longer vectors that lies outside their span, over the singular values.
static Tensor *tmp_outside(Tensor *v, Tensor *dv, Tensor *s) {
    Tensor *inside = tmp_matmul(v, tmp_matmul(tmp_adjoint(v), dv));
    return ts_tmp_quotient(tmp_sub(dv, inside), tmp_as_row(s));
}

// x[i, j] / (s[i] + s[j]). The left and the right vectors rotate together by what is divided by the gaps, and against
// each other by this, whose diagonal is for their phases.
static Tensor *tmp_over_sums(Tensor *x, Tensor *s) {
    Tensor *half = tmp_times(0.5, s); // so that no sum overflows
    return ts_tmp_quotient(tmp_times(0.5, x), tmp_add(tmp_as_row(half), tmp_as_column(half)));
}

// Whether the gradient divides by a singular value itself. One that is 0 is then a tie: with the directions outside the
// span of the longer vectors, or between the phases of its own two.
static bool divides_by_values(const Tensor *a, bool uses_u, bool uses_v) {
    if (ts_is_complex(a->dtype) && uses_u && uses_v)
        return true;
    return (ts_dim(a, -2) > ts_dim(a, -1) && uses_u) || (ts_dim(a, -2) < ts_dim(a, -1) && uses_v);
}

// The matrix that u and vᴴ enclose in the gradient.
static Tensor *tmp_svd_middle(Tensor *y, Tensor *dy, bool uses_u, bool uses_v) {
    Tensor *s = tmp_result(y, 1);
    Tensor *du = ts_part(dy, 0);
    Tensor *ds = ts_part(dy, 1);
    Tensor *dv = tmp_adjoint(ts_part(dy, 2));
    Tensor *left = tmp_rotation(tmp_result(y, 0), du);
    Tensor *right = tmp_rotation(tmp_adjoint(tmp_result(y, 2)), dv);
    VectorUse use = ts_vector_use(tmp_add(ts_tmp_column_weights(du), ts_tmp_column_weights(dv)), ds);
    if (divides_by_values(ts_input(y, 0), uses_u, uses_v)) {
        Tensor *tied = ts_tmp(ts_and(use.in_use, tmp_equal(s, tmp_float(0))));
        ds = tmp_where(tied, tmp_float(NAN), ds);
    }
    Tensor *against = tmp_sub(left, right);
    // The phases of one side alone are arbitrary, so what arrives for them is rounding, which a small value would
    // inflate.
    if (against && ts_is_complex(against->dtype) && uses_u != uses_v)
        against = tmp_sub(against, tmp_diagonal_matrix(ts_tmp(ts_diagonal(against))));
    Tensor *rest = tmp_add(tmp_over_sums(against, s), tmp_diagonal_matrix(ds));
    return ts_tmp_gradient_over_gaps(tmp_add(left, right), s, rest, &use);
}

static Tensor *svd_reverse(Tensor *y, Tensor *dy, int i) {
    const Tensor *a = ts_input(y, i);
    Tensor *u = tmp_result(y, 0);
    Tensor *s = tmp_result(y, 1);
    Tensor *v = tmp_adjoint(tmp_result(y, 2));
    bool uses_u = a->size > 0 && !ts_is_unused(ts_part(dy, 0));
    bool uses_v = a->size > 0 && !ts_is_unused(ts_part(dy, 2));
    if (!uses_u && !uses_v)
        return values_gradient(u, ts_part(dy, 1), v);
    Tensor *middle = tmp_svd_middle(y, dy, uses_u, uses_v);
    if (ts_dim(a, -2) < ts_dim(a, -1)) {
        Tensor *outside = tmp_adjoint(tmp_outside(v, tmp_adjoint(ts_part(dy, 2)), s));
        Tensor *right = tmp_add(tmp_matmul(middle, tmp_adjoint(v)), outside);
        return ts_matmul(u, right);
    }
    Tensor *left = tmp_matmul(u, middle);
    if (ts_dim(a, -2) > ts_dim(a, -1))
        left = tmp_add(left, tmp_outside(u, ts_part(dy, 0), s));
    return ts_matmul(left, tmp_adjoint(v));
}

static Tensor *svd_forward(Tensor *y, Tensor *d, int i) {
    const Tensor *a = ts_input(y, i);
    if (a->size == 0)
        return no_tangents(y);
    Tensor *u = tmp_result(y, 0);
    Tensor *s = tmp_result(y, 1);
    Tensor *v = tmp_adjoint(tmp_result(y, 2));
    Tensor *d_times_v = tmp_matmul(d, v);
    Tensor *projected = tmp_matmul(tmp_adjoint(u), d_times_v);
    Tensor *together = ts_tmp_tangent_over_gaps(tmp_hermitian_part(projected), s);
    Tensor *against = tmp_over_sums(tmp_skew_part(projected), s);
    Tensor *du = tmp_matmul(u, tmp_add(together, against));
    Tensor *dv = tmp_matmul(v, tmp_sub(together, against));
    if (ts_dim(a, -2) > ts_dim(a, -1))
        du = tmp_add(du, tmp_outside(u, d_times_v, s));
    if (ts_dim(a, -2) < ts_dim(a, -1))
        dv = tmp_add(dv, tmp_outside(v, tmp_matmul(tmp_adjoint(d), u), s));
    return ts_tuple((Tensor *[]){du, tmp_real_diagonal(projected), tmp_adjoint(dv)}, 3);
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
    .forward = svd_forward,
    .batch = ts_batch_unchanged,
};

bool ts_svd(Tensor *a, Tensor *results[3]) {
    return ts_unpack(TS_APPLY(&svd_op, NULL, a), results, 3);
}
