// Eigenvalues and singular values, with their vectors.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/dense.h"

typedef void Syevd(FlagRef job, FlagRef uplo, IntRef n, void *a, IntRef lda, void *w, void *work, IntRef work_length,
                   int *ints, IntRef ints_length, int *info, size_t, size_t);
typedef void Heevd(FlagRef job, FlagRef uplo, IntRef n, void *a, IntRef lda, void *w, void *work, IntRef work_length,
                   void *reals, IntRef reals_length, int *ints, IntRef ints_length, int *info, size_t, size_t);
typedef void RealGesdd(FlagRef job, IntRef m, IntRef n, void *a, IntRef lda, void *s, void *u, IntRef ldu, void *vt,
                       IntRef ldvt, void *work, IntRef work_length, int *ints, int *info, size_t);
typedef void ComplexGesdd(FlagRef job, IntRef m, IntRef n, void *a, IntRef lda, void *s, void *u, IntRef ldu, void *vt,
                          IntRef ldvt, void *work, IntRef work_length, void *reals, int *ints, int *info, size_t);

// The values are real, whatever the matrix is.
static void copy_values(const DenseProblem *p, const DenseWorkspace *space, char *values) {
    memcpy(values, space->values, (size_t)p->k * (size_t)ts_dtype_size(ts_real_dtype(p->dtype)));
}

static DenseOutcome give_nan(const DenseProblem *p, char *values, char *vectors, int64_t vector_elements) {
    DType real = ts_real_dtype(p->dtype);
    for (int64_t i = 0; i < p->k; i++)
        ts_store_f64(real, values + i * ts_dtype_size(real), NAN);
    return ts_dense_give_nan(p, vectors, vector_elements);
}

// The least that LAPACK documents, and room to reduce the matrix in blocks.
static void size_for_eigh(DenseProblem *p) {
    enum { BLOCK = 64 };
    p->work_length = 1 + (6 + BLOCK) * p->n + 2 * p->n * p->n;
    if (ts_is_complex(p->dtype))
        p->reals_length = 1 + 5 * p->n + 2 * p->n * p->n;
    p->ints_length = 3 + 5 * p->n;
}

static DenseOutcome solve_eigh(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                               char *const *results) {
    (void)unused;
    // Only the lower triangle is read, so only that must be finite.
    for (int64_t j = 0; j < p->n; j++)
        if (!ts_dense_finite(p, space->a + (size_t)(j * p->n + j) * p->bytes, p->n - j))
            return give_nan(p, results[0], results[1], (int64_t)p->n * p->n);
    int info;
    if (ts_is_complex(p->dtype))
        ((Heevd *)p->routines[0])("V", "L", &p->n, space->a, &p->n, space->values, space->work, &p->work_length,
                                  space->reals, &p->reals_length, space->ints, &p->ints_length, &info, 1, 1);
    else
        ((Syevd *)p->routines[0])("V", "L", &p->n, space->a, &p->n, space->values, space->work, &p->work_length,
                                  space->ints, &p->ints_length, &info, 1, 1);
    copy_values(p, space, results[0]);
    ts_dense_copy(p, results[1], by_columns(space->a, p->n), p->n, p->n);
    return info == 0 ? SOLVED : NOT_CONVERGED;
}

bool ts_cpu_eigh(const Call *call, Tensor *out) {
    static const DenseMethod method = {
        .routines = {{"syevd", "heevd"}}, .iterates = true, .size_workspace = size_for_eigh, .solve = solve_eigh};
    return ts_dense_run(&method, call, out, 1);
}

static int gesdd(const DenseProblem *p, const DenseWorkspace *space, int work_length) {
    int info;
    if (ts_is_complex(p->dtype))
        ((ComplexGesdd *)p->routines[0])("S", &p->m, &p->n, space->a, &p->m, space->values, space->u, &p->m, space->v,
                                         &p->k, space->work, &work_length, space->reals, space->ints, &info, 1);
    else
        ((RealGesdd *)p->routines[0])("S", &p->m, &p->n, space->a, &p->m, space->values, space->u, &p->m, space->v,
                                      &p->k, space->work, &work_length, space->ints, &info, 1);
    return info;
}

static void size_for_svd(DenseProblem *p) {
    double complex answer = 0;
    gesdd(p, &(DenseWorkspace){.work = (char *)&answer}, -1);
    p->work_length = ts_lapack_wanted(p, &answer);
    p->u_length = (int64_t)p->m * p->k;
    p->v_length = (int64_t)p->k * p->n;
    // The complex routine needs 2 k max(m, n) more reals only for sides that differ by less than a factor of 2.
    if (ts_is_complex(p->dtype))
        p->reals_length = p->k * (6 * p->k + 7);
    p->ints_length = 8 * p->k;
}

static DenseOutcome solve_svd(const DenseProblem *p, const DenseWorkspace *space, Matrix unused, char *const *results) {
    (void)unused;
    char *u = results[0];
    char *s = results[1];
    char *vh = results[2];
    if (!ts_dense_finite(p, space->a, (int64_t)p->m * p->n)) {
        ts_dense_give_nan(p, u, p->u_length);
        return give_nan(p, s, vh, p->v_length);
    }
    if (gesdd(p, space, p->work_length) != 0)
        return NOT_CONVERGED;
    ts_dense_copy(p, u, by_columns(space->u, p->m), p->m, p->k);
    copy_values(p, space, s);
    ts_dense_copy(p, vh, by_columns(space->v, p->k), p->k, p->n);
    return SOLVED;
}

bool ts_cpu_svd(const Call *call, Tensor *out) {
    static const DenseMethod method = {
        .routines = {{"gesdd"}}, .iterates = true, .size_workspace = size_for_svd, .solve = solve_svd};
    return ts_dense_run(&method, call, out, 2);
}
