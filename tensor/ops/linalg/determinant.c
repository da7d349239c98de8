// Determinants, with derivatives that hold at singular matrices too.
#include <float.h>

#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/create.h"

static Tensor *tmp_sum_matrices(Tensor *x) {
    return x ? ts_tmp(ts_sum(x, (Axes)3 << (ts_rank(x) - 2), true)) : NULL;
}

// The derivative of the cofactors of a regular matrix in the direction d.
static Tensor *tmp_regular_slope(Tensor *a, Tensor *d) {
    Tensor *w = tmp_transpose(ts_tmp_inverse(a));
    Tensor *slope =
        tmp_sub(tmp_mul(tmp_sum_matrices(tmp_mul(w, d)), w), tmp_matmul(tmp_matmul(w, tmp_transpose(d)), w));
    return tmp_mul(tmp_as_matrix(ts_tmp(ts_det(a))), slope);
}

// A constant of rank 3 along the least singular vectors of a, which is large enough to lift those values to the next
// one whether it is added or subtracted. `hopeless` is where that next one is itself lost in rounding.
static Tensor *tmp_lift(Tensor *a, Tensor **hopeless) {
    enum { RANK = 3, ROUNDINGS = 8 };
    Tensor *usv[3];
    if (!ts_svd(ts_tmp(ts_stop_gradient(a)), usv))
        return NULL;
    int64_t n = ts_dim(a, -1), kept = ts_max(n - RANK, 0);
    Tensor *u = ts_tmp(usv[0]), *s = tmp_as_row(ts_tmp(usv[1])), *vh = ts_tmp(usv[2]);
    Tensor *first = ts_tmp(ts_slice(s, -1, 0, 1, 1)), *largest = tmp_if_zero(first, 1, first);
    Tensor *next = kept > 0 ? ts_tmp(ts_slice(s, -1, kept - 1, 1, 1)) : largest;
    double epsilon = ts_real_dtype(a->dtype) == TS_F32 ? FLT_EPSILON : DBL_EPSILON;
    *hopeless = ts_tmp(ts_less_equal(next, tmp_times(ROUNDINGS * epsilon, largest)));
    Tensor *least = tmp_matmul(ts_tmp(ts_slice(u, -1, kept, n - kept, 1)), ts_tmp(ts_slice(vh, -2, kept, n - kept, 1)));
    return tmp_mul(tmp_times(2, next), least);
}

// Near a singular matrix that formula cancels to nothing. But the slope at a + t lift is a cubic in t, so it can be
// interpolated at 0 from four regular matrices. If the rank falls short by more than 3, it and its derivative are 0.
static Tensor *cofactor_slope(Tensor *a, Tensor *d) {
    static const struct { double t, weight; } points[] = {{1, 2.0 / 3}, {-1, 2.0 / 3}, {2, -1.0 / 6}, {-2, -1.0 / 6}};
    if (!a || a->size == 0)
        return ts_retain(a);
    Tensor *hopeless = NULL, *lift = tmp_lift(a, &hopeless), *zero = tmp_number(a, 0), *sum = zero;
    Tensor *eye = ts_tmp(ts_eye(ts_type(a), ts_dim(a, -1)));
    for (size_t i = 0; i < sizeof points / sizeof points[0]; i++) {
        Tensor *regular = ts_tmp(ts_where(hopeless, eye, tmp_add(a, tmp_times(points[i].t, lift))));
        sum = tmp_add(sum, tmp_times(points[i].weight, tmp_regular_slope(regular, d)));
    }
    return ts_where(hopeless, zero, sum);
}

// The cofactors are a gradient, so their derivative is symmetric.
static Tensor *reverse_cofactors(Tensor *y, Tensor *dy, int i) {
    return cofactor_slope(ts_tmp(ts_conj(ts_input(y, i))), dy);
}

static Tensor *forward_cofactors(Tensor *y, Tensor *d, int i) {
    return cofactor_slope(ts_input(y, i), d);
}

TS_OP(cofactors_op) = {
    .name = "cofactors",
    .infer = ts_infer_square,
    .primitive = PRIM_COFACTORS,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = reverse_cofactors,
    .forward = forward_cofactors,
    .batch = ts_batch_unchanged,
};

static bool infer_det(const Call *call, TensorType *out) {
    ts_batch_shape(&call->in[0]->shape, &out->shape);
    return ts_check_square(call->in[0]);
}

static Tensor *reverse_det(Tensor *y, Tensor *dy, int i) {
    return ts_scale(tmp_as_matrix(dy), ts_tmp(ts_conj(ts_tmp(TS_APPLY(&cofactors_op, NULL, ts_input(y, i))))));
}

TS_OP(det_op) = {
    .name = "det",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_det,
    .primitive = PRIM_DET,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = reverse_det,
    .batch = ts_batch_unchanged,
};

Tensor *ts_det(Tensor *a) {
    return TS_APPLY(&det_op, NULL, a);
}

static bool infer_slogdet(const Call *call, TensorType *out) {
    out[1].type.dtype = ts_real_dtype(out[1].type.dtype);
    return infer_det(call, &out[0]) && infer_det(call, &out[1]);
}

// The logarithm and the sign's angle are the two parts of the complex logarithm, whose derivative is a⁻ᵀ.
static Tensor *reverse_slogdet(Tensor *y, Tensor *dy, int i) {
    Tensor *weight = ts_part(dy, 1);
    if (ts_is_complex(ts_input(y, i)->dtype)) {
        Tensor *turn = tmp_mul(ts_part(dy, 0), ts_tmp(ts_conj(tmp_result(y, 0))));
        weight = ts_tmp(ts_complex(weight, ts_tmp(ts_imag(turn))));
    }
    return ts_scale(tmp_as_matrix(weight), tmp_adjoint(ts_tmp_inverse(ts_input(y, i))));
}

TS_OP(slogdet_op) = {
    .name = "slogdet",
    .promotion = PROMOTE_KERNEL,
    .results = ts_two_results,
    .infer = infer_slogdet,
    .primitive = PRIM_SLOGDET,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = reverse_slogdet,
    .batch = ts_batch_unchanged,
};

bool ts_slogdet(Tensor *a, Tensor *results[2]) {
    return ts_unpack(TS_APPLY(&slogdet_op, NULL, a), results, 2);
}
