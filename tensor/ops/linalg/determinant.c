// Determinants, from the LU factors.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/ops/linalg/rules.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/shape/create.h"

typedef void Trmv(Flag uplo, Flag trans, Flag diag, Int n, const void *a, Int lda, void *x, Int step, size_t, size_t,
                  size_t);
typedef void Scal(Int n, const void *alpha, void *x, Int step);

static void plan_factors(Problem *p) {
    p->ints_length = p->n;
}

// Gives the sign of the rows' permutation.
static double factor(const Problem *p, const Workspace *space) {
    int info;
    ((Getrf *)p->routines[0])(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    double sign = 1;
    for (int i = 0; i < p->n; i++)
        sign = space->ints[i] == i + 1 ? sign : -sign;
    return sign;
}

// A number as a fraction and a power of 2, so that a long product overflows only if its result does.
typedef struct {
    double complex fraction;
    int64_t exponent;
} Scaled;

static double complex shifted(double complex x, int64_t exponent) {
    int places = (int)ts_max(-4 * DBL_MAX_EXP, ts_min(exponent, 4 * DBL_MAX_EXP));
    return __builtin_complex(ldexp(creal(x), places), ldexp(cimag(x), places));
}

static Scaled normalised(double complex x) {
    double largest = fmax(fabs(creal(x)), fabs(cimag(x)));
    int exponent = 0;
    if (isfinite(largest))
        frexp(largest, &exponent);
    return (Scaled){shifted(x, -exponent), exponent};
}

static Scaled determinant(const Problem *p, const Workspace *space) {
    Scaled product = {factor(p, space), 0};
    for (int64_t i = 0; i < p->n; i++) {
        Scaled pivot = normalised(ts_lapack_get(p, space->a, i * p->n + i));
        int64_t exponent = product.exponent + pivot.exponent;
        product = normalised(ts_is_complex(p->dtype) ? product.fraction * pivot.fraction
                                                     : creal(product.fraction) * creal(pivot.fraction));
        product.exponent += exponent;
    }
    return product;
}

static Outcome solve_det(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    Scaled det = determinant(p, space);
    ts_lapack_set(p, out, 0, det.fraction == 0 ? 0 : shifted(det.fraction, det.exponent));
    return SOLVED;
}

// The determinant of an empty matrix is 1. In a pair of sign and logarithm, that is followed by 0.
static bool run_determinants(const Method *method, const Call *call, Tensor *out, int result_rank) {
    if (!ts_lapack_run(method, call, out, result_rank))
        return false;
    for (int64_t i = 0; call->in[0]->size == 0 && i < out->size; i += 1 + result_rank)
        ts_store_f64(out->dtype, ts_element(out, i), 1);
    return true;
}

static Tensor *batch_matrices(const Call *call, const bool *batched, const Tensor *y) {
    (void)batched, (void)y;
    return TS_APPLY(call->op, NULL, call->in[0]);
}

static void plan_adjugate(Problem *p) {
    p->ints_length = p->n;
    p->u_length = (int64_t)p->n * p->n;
    p->work_length = p->n;
}

// Grows the adjugate of u one column at a time, without dividing, so that a pivot may be 0:
//     adj [u c; 0 d] = [d adj(u), -adj(u) c; 0, det(u)]
static void adjugate_upper(const Problem *p, const Workspace *space, double complex det) {
    const int one = 1;
    size_t column_bytes = (size_t)p->n * p->bytes;
    memset(space->u, 0, (size_t)p->n * column_bytes);
    ts_lapack_set(p, space->values, 0, -1);
    for (int j = 0; j < p->n; j++) {
        char *column = space->u + (size_t)j * column_bytes;
        const char *factors = space->a + (size_t)j * column_bytes;
        memcpy(column, factors, (size_t)j * p->bytes);
        ((Trmv *)p->routines[1])("U", "N", "N", &j, space->u, &p->n, column, &one, 1, 1, 1);
        ((Scal *)p->routines[2])(&j, space->values, column, &one);
        for (int length = 1; length <= j; length++)
            ((Scal *)p->routines[2])(&length, factors + (size_t)j * p->bytes,
                                     space->u + (size_t)(length - 1) * column_bytes, &one);
        ts_lapack_set(p, column, j, det);
        det *= ts_lapack_get(p, factors, j);
    }
}

// With a = p l u, the adjugate is ± adj(u) l⁻¹ pᵀ. Its columns are the rows of the result.
static Outcome solve_cofactors(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    size_t bytes = (size_t)p->n * p->bytes;
    if (!ts_lapack_finite(p, space->a, p->u_length))
        return ts_lapack_give_nan(p, out, p->u_length);
    adjugate_upper(p, space, factor(p, space));
    ts_lapack_set(p, space->values, 0, 1);
    ((Trsm *)p->routines[3])("R", "L", "N", "U", &p->n, &p->n, space->values, space->a, &p->n, space->u, &p->n, 1, 1, 1,
                             1);
    for (int j = p->n - 1; j >= 0; j--) {
        char *column = space->u + (size_t)j * bytes, *other = space->u + (size_t)(space->ints[j] - 1) * bytes;
        memcpy(space->work, column, bytes);
        memmove(column, other, bytes);
        memcpy(other, space->work, bytes);
    }
    memcpy(out, space->u, (size_t)p->n * bytes);
    return SOLVED;
}

static bool run_cofactors(const Call *call, Tensor *out) {
    static const Method method = {
        .routines = {{"getrf"}, {"trmv"}, {"scal"}, {"trsm"}}, .plan = plan_adjugate, .solve = solve_cofactors};
    return ts_lapack_run(&method, call, out, 2);
}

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
    .run = run_cofactors,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = reverse_cofactors,
    .forward = forward_cofactors,
    .batch = batch_matrices,
};

static bool infer_det(const Call *call, TensorType *out) {
    ts_batch_shape(&call->in[0]->shape, &out->shape);
    return ts_check_square(call->in[0]);
}

static bool run_det(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}}, .plan = plan_factors, .solve = solve_det};
    return run_determinants(&method, call, out, 0);
}

static Tensor *reverse_det(Tensor *y, Tensor *dy, int i) {
    return ts_scale(tmp_as_matrix(dy), ts_tmp(ts_conj(ts_tmp(TS_APPLY(&cofactors_op, NULL, ts_input(y, i))))));
}

TS_OP(det_op) = {
    .name = "det",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_det,
    .run = run_det,
    .strided = true,
    .keeps = KEEP_INPUTS,
    .reverse = reverse_det,
    .batch = batch_matrices,
};

Tensor *ts_det(Tensor *a) {
    return TS_APPLY(&det_op, NULL, a);
}

static Outcome solve_slogdet(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    Scaled det = determinant(p, space);
    double magnitude = cabs(det.fraction), real = creal(det.fraction);
    bool plain_sign = !ts_is_complex(p->dtype) && !isnan(real);
    ts_lapack_set(p, out, 0, magnitude == 0 ? 0 : plain_sign ? copysign(1, real) : det.fraction / magnitude);
    ts_lapack_set(p, out, 1, log(2 * magnitude) + (double)(det.exponent - 1) * M_LN2);
    return SOLVED;
}

// The sign and the logarithm lie along a last axis.
static bool infer_slogdet(const Call *call, TensorType *out) {
    return infer_det(call, out) && ts_shape_append(&out->shape, 2);
}

static bool run_slogdet(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}}, .plan = plan_factors, .solve = solve_slogdet};
    return run_determinants(&method, call, out, 1);
}

// The logarithm and the sign's angle are the two parts of the complex logarithm, whose derivative is a⁻ᵀ.
static Tensor *reverse_slogdet(Tensor *y, Tensor *dy, int i) {
    Tensor *weight = tmp_real(ts_tmp(ts_select(dy, -1, 1)));
    if (ts_is_complex(y->dtype)) {
        Tensor *turn = ts_tmp(ts_select(tmp_mul(dy, ts_tmp(ts_conj(y))), -1, 0));
        weight = ts_tmp(ts_complex(weight, ts_tmp(ts_imag(turn))));
    }
    return ts_scale(tmp_as_matrix(weight), tmp_adjoint(ts_tmp_inverse(ts_input(y, i))));
}

TS_OP(slogdet_op) = {
    .name = "slogdet",
    .promotion = PROMOTE_KERNEL,
    .infer = infer_slogdet,
    .run = run_slogdet,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse = reverse_slogdet,
    .batch = batch_matrices,
};

bool ts_slogdet(Tensor *a, Tensor *results[2]) {
    TmpMark mark = ts_tmp_mark();
    Tensor *pair = ts_tmp(TS_APPLY(&slogdet_op, NULL, a));
    results[0] = ts_tmp(ts_select(pair, -1, 0));
    results[1] = tmp_real(ts_tmp(ts_select(pair, -1, 1)));
    return ts_give_results(mark, results, 2);
}
