// Determinants, with derivatives that hold at singular matrices too.

#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/create.h"

static Tensor *tmp_sum_matrices(Tensor *x) {
    if (!x)
        return NULL;
    Axes matrix_axes = ts_only_axis(ts_rank(x) - 2) | ts_last_axis(x);
    return ts_tmp(ts_sum(x, matrix_axes, true));
}

// The derivative of the cofactors of a regular matrix in the direction d. With w = a⁻ᵀ they are det(a) w, and the
// derivative is det(a) (sum(w ∘ d) w - w dᵀ w).
static Tensor *tmp_regular_slope(Tensor *a, Tensor *d) {
    Tensor *w = tmp_transpose(ts_tmp_inverse(a));
    Tensor *from_inverse = tmp_matmul(tmp_matmul(w, tmp_transpose(d)), w);
    Tensor *trace = tmp_sum_matrices(tmp_mul(w, d));
    Tensor *slope = tmp_sub(tmp_mul(trace, w), from_inverse);
    Tensor *det = ts_tmp(ts_det(a));
    return tmp_mul(tmp_as_matrix(det), slope);
}

// A constant of rank 3 along the least singular vectors of a, which is large enough to lift those values to the next
// one whether it is added or subtracted. `deficient` is set to where that next one is itself lost in rounding.
static Tensor *tmp_lift(Tensor *a, Tensor **deficient) {
    enum { RANK = 3, ROUNDINGS = 8 };
    Tensor *usv[3];
    if (!ts_svd(ts_tmp(ts_stop_gradient(a)), usv))
        return NULL;
    int64_t n = ts_dim(a, -1);
    int64_t kept = ts_max(n - RANK, 0);
    Tensor *u = ts_tmp(usv[0]);
    Tensor *s = tmp_as_row(ts_tmp(usv[1]));
    Tensor *vh = ts_tmp(usv[2]);
    Tensor *first = tmp_slice(s, -1, 0, 1, 1);
    Tensor *largest = tmp_if_zero(first, 1, first);
    Tensor *next = largest;
    if (kept > 0)
        next = tmp_slice(s, -1, kept - 1, 1, 1);
    *deficient = ts_tmp(ts_less_equal(next, tmp_times(ROUNDINGS * ts_dtype_epsilon(a->dtype), largest)));
    Tensor *least_u = tmp_slice(u, -1, kept, n - kept, 1);
    Tensor *least_vh = tmp_slice(vh, -2, kept, n - kept, 1);
    return tmp_mul(tmp_times(2, next), tmp_matmul(least_u, least_vh));
}

// Near a singular matrix that formula cancels to nothing. But the slope at a + t lift is a cubic in t, so it can be
// interpolated at 0 from four regular matrices. If the rank falls short by more than 3, it and its derivative are 0.
static Tensor *cofactor_slope(Tensor *a, Tensor *d) {
    static const struct { double t, weight; } points[] = {{1, 2.0 / 3}, {-1, 2.0 / 3}, {2, -1.0 / 6}, {-2, -1.0 / 6}};
    if (!a || a->size == 0)
        return ts_retain(a);
    Tensor *deficient = NULL;
    Tensor *lift = tmp_lift(a, &deficient);
    Tensor *zero = tmp_number(a, 0);
    Tensor *sum = zero;
    Tensor *eye = ts_tmp(ts_eye(ts_type(a), ts_dim(a, -1)));
    for (size_t i = 0; i < sizeof points / sizeof points[0]; i++) {
        Tensor *lifted = tmp_add(a, tmp_times(points[i].t, lift));
        Tensor *regular = tmp_where(deficient, eye, lifted);
        Tensor *slope = tmp_regular_slope(regular, d);
        sum = tmp_add(sum, tmp_times(points[i].weight, slope));
    }
    return ts_where(deficient, zero, sum);
}

// The cofactors are a gradient, so their derivative is symmetric.
static Tensor *cofactors_reverse(Tensor *y, Tensor *dy, int i) {
    return cofactor_slope(tmp_conj(ts_input(y, i)), dy);
}

static Tensor *cofactors_forward(Tensor *y, Tensor *d, int i) {
    return cofactor_slope(ts_input(y, i), d);
}

TS_OP(cofactors_op) = {
    .name = "cofactors",
    .infer = ts_infer_square,
    .primitive = PRIM_COFACTORS,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = cofactors_reverse,
    .forward = cofactors_forward,
    .batch = ts_batch_unchanged,
};

static bool det_infer(const Call *call, TensorType *out) {
    ts_batch_shape(&call->in[0]->shape, &out->shape);
    return ts_check_square(call->in[0]);
}

static Tensor *det_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *cofactors = ts_tmp(TS_APPLY(&cofactors_op, NULL, ts_input(y, i)));
    return ts_scale(tmp_as_matrix(dy), tmp_conj(cofactors));
}

TS_OP(det_op) = {
    .name = "det",
    .promotion = PROMOTE_KERNEL,
    .infer = det_infer,
    .primitive = PRIM_DET,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = det_reverse,
    .batch = ts_batch_unchanged,
};

Tensor *ts_det(Tensor *a) {
    return TS_APPLY(&det_op, NULL, a);
}

static bool slogdet_infer(const Call *call, TensorType *out) {
    if (!det_infer(call, &out[0]))
        return false;
    out[1] = out[0];
    out[1].type.dtype = ts_real_dtype(out[0].type.dtype);
    return true;
}

// The logarithm and the sign's angle are the two parts of the complex logarithm, whose derivative is a⁻ᵀ.
static Tensor *slogdet_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *weight = ts_part(dy, 1);
    if (ts_is_complex(ts_input(y, i)->dtype)) {
        Tensor *sign = tmp_result(y, 0);
        Tensor *d_angle = tmp_imag(tmp_mul(ts_part(dy, 0), tmp_conj(sign)));
        weight = tmp_complex(weight, d_angle);
    }
    Tensor *inverse = ts_tmp_inverse(ts_input(y, i));
    return ts_scale(tmp_as_matrix(weight), tmp_adjoint(inverse));
}

TS_OP(slogdet_op) = {
    .name = "slogdet",
    .promotion = PROMOTE_KERNEL,
    .results = ts_two_results,
    .infer = slogdet_infer,
    .primitive = PRIM_SLOGDET,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = slogdet_reverse,
    .batch = ts_batch_unchanged,
};

bool ts_slogdet(Tensor *a, Tensor *results[2]) {
    return ts_unpack(TS_APPLY(&slogdet_op, NULL, a), results, 2);
}
