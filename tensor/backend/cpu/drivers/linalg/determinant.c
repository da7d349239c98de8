// Determinants and cofactors, from the LU factors.
#include <float.h>
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/lapack.h"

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

static Outcome solve_det(const Problem *p, const Workspace *space, Matrix unused, char *const *results) {
    (void)unused;
    char *out = results[0];
    Scaled det = determinant(p, space);
    ts_lapack_set(p, out, 0, det.fraction == 0 ? 0 : shifted(det.fraction, det.exponent));
    return SOLVED;
}

static Outcome solve_slogdet(const Problem *p, const Workspace *space, Matrix unused, char *const *results) {
    (void)unused;
    Scaled det = determinant(p, space);
    double magnitude = cabs(det.fraction);
    double complex sign = 0;
    if (magnitude != 0) {
        bool is_real = !ts_is_complex(p->dtype) && !isnan(creal(det.fraction));
        sign = is_real ? copysign(1, creal(det.fraction)) : det.fraction / magnitude;
    }
    ts_lapack_set(p, results[0], 0, sign);
    ts_store_f64(ts_real_dtype(p->dtype), results[1], log(2 * magnitude) + (double)(det.exponent - 1) * M_LN2);
    return SOLVED;
}

// The determinant of an empty matrix is 1, and so is its sign.
static bool run_determinants(const Method *method, const Call *call, Tensor *out) {
    if (!ts_lapack_run(method, call, out, 0))
        return false;
    Tensor *first = ts_stored_result(out, 0);
    for (int64_t i = 0; call->in[0]->size == 0 && i < first->size; i++)
        ts_store_f64(first->dtype, ts_element(first, i), 1);
    return true;
}

bool ts_cpu_det(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}}, .plan = plan_factors, .solve = solve_det};
    return run_determinants(&method, call, out);
}

bool ts_cpu_slogdet(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}}, .plan = plan_factors, .solve = solve_slogdet};
    return run_determinants(&method, call, out);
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
static Outcome solve_cofactors(const Problem *p, const Workspace *space, Matrix unused, char *const *results) {
    (void)unused;
    char *out = results[0];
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

bool ts_cpu_cofactors(const Call *call, Tensor *out) {
    static const Method method = {
        .routines = {{"getrf"}, {"trmv"}, {"scal"}, {"trsm"}}, .plan = plan_adjugate, .solve = solve_cofactors};
    return ts_lapack_run(&method, call, out, 2);
}
