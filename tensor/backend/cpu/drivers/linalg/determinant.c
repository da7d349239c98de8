// Determinants and cofactors, from the LU factors.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/blocked.h"
#include "tensor/backend/cpu/drivers/linalg/guarded.h"
#include "tensor/backend/cpu/drivers/linalg/wide.h"

typedef void Trmv(FlagRef uplo, FlagRef trans, FlagRef diag, IntRef n, const void *a, IntRef lda, void *x, IntRef step,
                  size_t, size_t, size_t);
typedef void Scal(IntRef n, const void *alpha, void *x, IntRef step);

// The positions of the routines in a method's list.
enum { GETRF, TRMV, SCAL, TRSM };

// A number as a fraction and a power of 2, so that a long product overflows only if its result does.
typedef struct {
    double complex fraction;
    int64_t exponent;
} ScaledNumber;

static double complex times_power_of_2(double complex x, int64_t exponent) {
    int places = (int)ts_clamp(exponent, -4 * DBL_MAX_EXP, 4 * DBL_MAX_EXP);
    return __builtin_complex(ldexp(creal(x), places), ldexp(cimag(x), places));
}

static ScaledNumber normalised(double complex x) {
    double largest = fmax(fabs(creal(x)), fabs(cimag(x)));
    int exponent = 0;
    if (isfinite(largest))
        frexp(largest, &exponent);
    return (ScaledNumber){times_power_of_2(x, -exponent), exponent};
}

static bool is_moderate(double complex x) {
    double size = fabs(creal(x)) + fabs(cimag(x));
    return size > 0x1p-500 && size < 0x1p500;
}

// As complex numbers, a real infinity would be multiplied by an imaginary part of 0, and give NaN.
static double complex product_of(const DenseProblem *p, double complex x, double complex y) {
    return ts_is_complex(p->dtype) ? x * y : creal(x) * creal(y);
}

// From the LU factors.
static ScaledNumber determinant(const DenseProblem *p, const DenseWorkspace *space) {
    ScaledNumber product = {ts_permutation_sign(p, space), 0};
    for (int64_t i = 0; i < p->n; i++) {
        double complex element = ts_factor_at(p, space, i, i);
        double complex plain = product_of(p, product.fraction, element);
        if (is_moderate(plain)) {
            product.fraction = plain;
            continue;
        }
        ScaledNumber pivot = normalised(element);
        int64_t exponent = product.exponent + pivot.exponent;
        product = normalised(product_of(p, product.fraction, pivot.fraction));
        product.exponent += exponent;
    }
    ScaledNumber result = normalised(product.fraction);
    result.exponent += product.exponent;
    return result;
}

static ScaledNumber wide_determinant(const DenseProblem *p, const DenseWorkspace *space) {
    WideMatrix a = ts_widened(p, space);
    Wide fraction = ts_wide_factor(&a);
    int64_t exponent = 0;
    for (int64_t i = 0; i < a.n; i++) {
        fraction *= *ts_wide_at(&a, i, i);
        int places;
        frexpl(fmaxl(fabsl(creall(fraction)), fabsl(cimagl(fraction))), &places);
        fraction *= ldexpl(1, -places);
        exponent += places;
    }
    return (ScaledNumber){(double complex)fraction, exponent};
}

static DenseOutcome give_det(const DenseProblem *p, ScaledNumber det, char *const *results) {
    double complex value = 0; // and never -0
    if (det.fraction != 0)
        value = times_power_of_2(det.fraction, det.exponent);
    ts_dense_set(p, results[0], 0, value);
    return SOLVED;
}

static DenseOutcome give_slogdet(const DenseProblem *p, ScaledNumber det, char *const *results) {
    double magnitude = cabs(det.fraction);
    double complex sign;
    if (magnitude == 0)
        sign = 0;
    else if (ts_is_complex(p->dtype) || isnan(creal(det.fraction)))
        sign = det.fraction / magnitude;
    else
        sign = copysign(1, creal(det.fraction));
    ts_dense_set(p, results[0], 0, sign);
    // The fraction is doubled so that the logarithm of 1 is exactly 0.
    double logarithm = log(2 * magnitude) + (double)(det.exponent - 1) * M_LN2;
    ts_store_f64(ts_real_dtype(p->dtype), results[1], logarithm);
    return SOLVED;
}

static DenseOutcome solve_det(const DenseProblem *p, const DenseWorkspace *space, Matrix unused, char *const *results) {
    (void)unused;
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    return give_det(p, determinant(p, space), results);
}

static DenseOutcome solve_det_wide(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                   char *const *results) {
    (void)unused;
    return give_det(p, wide_determinant(p, space), results);
}

static DenseOutcome solve_slogdet(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                  char *const *results) {
    (void)unused;
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    return give_slogdet(p, determinant(p, space), results);
}

static DenseOutcome solve_slogdet_wide(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                       char *const *results) {
    (void)unused;
    return give_slogdet(p, wide_determinant(p, space), results);
}

// The determinant of an empty matrix is 1, and so is its sign.
static bool run_determinants(const DenseMethod *method, const Call *call, Tensor *out) {
    if (!ts_dense_run(method, call, out, 0))
        return false;
    if (call->in[0]->size > 0)
        return true;
    Tensor *first = ts_stored_result(out, 0);
    for (int64_t i = 0; i < first->size; i++)
        ts_store_f64(first->dtype, ts_element(first, i), 1);
    return true;
}

bool ts_cpu_det(const Call *call, Tensor *out) {
    static const DenseMethod wide = {
        .way = BY_LONG_DOUBLES, .size_workspace = ts_size_for_wide, .solve = solve_det_wide};
    static const DenseMethod method = {.in_lanes = LANES_DET,
                                       .routines = {{NULL, "getrf"}},
                                       .size_workspace = ts_size_for_lu,
                                       .solve = solve_det,
                                       .fallback = &wide};
    return run_determinants(&method, call, out);
}

bool ts_cpu_slogdet(const Call *call, Tensor *out) {
    static const DenseMethod wide = {
        .way = BY_LONG_DOUBLES, .size_workspace = ts_size_for_wide, .solve = solve_slogdet_wide};
    static const DenseMethod method = {.in_lanes = LANES_SLOGDET,
                                       .routines = {{NULL, "getrf"}},
                                       .size_workspace = ts_size_for_lu,
                                       .solve = solve_slogdet,
                                       .fallback = &wide};
    return run_determinants(&method, call, out);
}

static void size_for_scaled_inverse(DenseProblem *p) {
    ts_size_for_lu(p);
    p->b_length = ts_substitution_length(p, p->n);
    p->u_length = (int64_t)p->n * p->n;
}

// Real cofactors are the determinant times the transposed inverse, if both of those fit. That is accurate even beside a
// singular matrix, since the error of a small pivot cancels.
static DenseOutcome scale_inverse(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                  char *const *results) {
    (void)unused;
    char *out = results[0];
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    ScaledNumber scaled = determinant(p, space);
    double det = creal(times_power_of_2(scaled.fraction, scaled.exponent));
    if (!isnormal(det))
        return UNSOLVED;
    ts_blocked_inverse(p, space, space->u);
    double largest = ts_largest_part(p, space->u, p->u_length);
    if (!isfinite(largest) || largest < sqrt(ts_least_normal(p)))
        return UNSOLVED;
    ts_dense_copy(p, out, by_columns(space->u, p->n), p->n, p->n);
    for (int64_t i = 0; i < p->n && !ts_interrupt_requested(); i++)
        for (int64_t at = i * p->n; at < (i + 1) * p->n; at++)
            ts_dense_set(p, out, at, det * creal(ts_dense_get(p, out, at)));
    return SOLVED;
}

static void size_for_adjugate(DenseProblem *p) {
    ts_size_for_lu(p);
    p->u_length = (int64_t)p->n * p->n;
    p->work_length = p->n;
}

// Grows the adjugate of u one column at a time, without dividing, so that a pivot may be 0:
//     adj [u c; 0 d] = [d adj(u), -adj(u) c; 0, det(u)]
static void adjugate_upper(const DenseProblem *p, const DenseWorkspace *space, double complex det) {
    Trmv *trmv = (Trmv *)p->routines[TRMV];
    Scal *scal = (Scal *)p->routines[SCAL];
    const int one = 1;
    size_t column_bytes = (size_t)p->n * p->bytes;
    memset(space->u, 0, (size_t)p->n * column_bytes);
    ts_dense_set(p, space->values, 0, -1);
    for (int j = 0; j < p->n; j++) {
        char *column = space->u + (size_t)j * column_bytes;
        const char *factors = space->a + (size_t)j * column_bytes;
        memcpy(column, factors, (size_t)j * p->bytes);
        trmv("U", "N", "N", &j, space->u, &p->n, column, &one, 1, 1, 1);
        scal(&j, space->values, column, &one);
        const char *pivot = factors + (size_t)j * p->bytes;
        for (int length = 1; length <= j; length++)
            scal(&length, pivot, space->u + (size_t)(length - 1) * column_bytes, &one);
        ts_dense_set(p, column, j, det);
        det *= ts_dense_get(p, factors, j);
    }
}

// The adjugate is grown from products of the first pivots. One of those may have left the range that later pivots would
// bring it back into; if they would not, there is nothing to gain.
static bool cofactors_hold(const DenseProblem *p, const DenseWorkspace *space, const char *cofactors) {
    double range = -log2(ts_least_normal(p));
    double places = 0, farthest = 0, fewest = INFINITY, most = -INFINITY;
    for (int64_t i = 0; i < p->n; i++) {
        double pivot = ts_largest_part(p, space->a + (size_t)(i * p->n + i) * p->bytes, 1);
        if (pivot == 0)
            continue;
        double own = log2(pivot);
        places += own;
        farthest = fmax(farthest, fabs(places));
        fewest = fmin(fewest, own);
        most = fmax(most, own);
    }
    bool none_fits = places - most > 2 * range || places - fewest < -2 * range;
    return none_fits || (farthest < range && isfinite(ts_largest_part(p, cofactors, p->u_length)));
}

// With a = p l u, the adjugate is ± adj(u) l⁻¹ pᵀ. Its columns are the rows of the result.
static DenseOutcome solve_cofactors(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                    char *const *results) {
    (void)unused;
    char *out = results[0];
    size_t bytes = (size_t)p->n * p->bytes;
    if (!ts_dense_finite(p, space->a, p->u_length))
        return ts_dense_give_nan(p, out, p->u_length);
    if (!ts_guarded_lu(p, space))
        return UNSOLVED;
    adjugate_upper(p, space, ts_permutation_sign(p, space));
    ts_dense_set(p, space->values, 0, 1);
    Trsm *trsm = (Trsm *)p->routines[TRSM];
    trsm("R", "L", "N", "U", &p->n, &p->n, space->values, space->a, &p->n, space->u, &p->n, 1, 1, 1, 1);
    // Multiplying by pᵀ exchanges the columns as the pivots say, the last first.
    for (int j = p->n - 1; j >= 0; j--) {
        char *column = space->u + (size_t)j * bytes;
        char *other = space->u + (size_t)(space->ints[j] - 1) * bytes;
        memcpy(space->work, column, bytes);
        memmove(column, other, bytes);
        memcpy(other, space->work, bytes);
    }
    memcpy(out, space->u, (size_t)p->n * bytes);
    return cofactors_hold(p, space, out) ? SOLVED : UNSOLVED;
}

static DenseOutcome solve_cofactors_wide(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                         char *const *results) {
    (void)unused;
    WideMatrix a = ts_widened(p, space);
    int sign = ts_wide_factor(&a);
    for (int64_t j = 0; j < p->n && !ts_interrupt_requested(); j++) {
        for (int64_t i = 0; i < p->n; i++)
            a.column[i] = i == j ? sign : 0;
        ts_wide_times_adjugate(&a);
        for (int64_t i = 0; i < p->n; i++)
            ts_dense_set(p, results[0], j * p->n + i, (double complex)a.column[i]);
    }
    return SOLVED;
}

bool ts_cpu_cofactors(const Call *call, Tensor *out) {
    static const DenseMethod wide = {
        .way = BY_LONG_DOUBLES, .size_workspace = ts_size_for_wide, .solve = solve_cofactors_wide};
    static const DenseMethod by_adjugate = {.routines = {{"getrf"}, {"trmv"}, {"scal"}, {"trsm"}},
                                            .size_workspace = size_for_adjugate,
                                            .solve = solve_cofactors,
                                            .fallback = &wide};
    static const DenseMethod by_inverse = {.in_lanes = LANES_COFACTORS,
                                           .size_workspace = size_for_scaled_inverse,
                                           .solve = scale_inverse,
                                           .fallback = &by_adjugate};
    return ts_dense_run(ts_is_complex(out->dtype) ? &by_adjugate : &by_inverse, call, out, 2);
}
