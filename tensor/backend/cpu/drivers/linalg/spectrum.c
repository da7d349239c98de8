// Eigenvalues and singular values, with their vectors.
//
// Of a real matrix, LAPACK sees only the condensed form. It does all the work for one that is complex or small, or
// must be scaled.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/condensed.h"

typedef void Syevd(FlagRef job, FlagRef uplo, IntRef n, void *a, IntRef lda, void *w, void *work, IntRef work_length,
                   int *ints, IntRef ints_length, int *info, size_t, size_t);
typedef void Heevd(FlagRef job, FlagRef uplo, IntRef n, void *a, IntRef lda, void *w, void *work, IntRef work_length,
                   void *reals, IntRef reals_length, int *ints, IntRef ints_length, int *info, size_t, size_t);
typedef void RealGesdd(FlagRef job, IntRef m, IntRef n, void *a, IntRef lda, void *s, void *u, IntRef ldu, void *vt,
                       IntRef ldvt, void *work, IntRef work_length, int *ints, int *info, size_t);
typedef void ComplexGesdd(FlagRef job, IntRef m, IntRef n, void *a, IntRef lda, void *s, void *u, IntRef ldu, void *vt,
                          IntRef ldvt, void *work, IntRef work_length, void *reals, int *ints, int *info, size_t);
typedef void Stedc(FlagRef job, IntRef n, void *diagonal, void *beside, void *z, IntRef ldz, void *work,
                   IntRef work_length, int *ints, IntRef ints_length, int *info, size_t);
typedef void Bdsdc(FlagRef uplo, FlagRef job, IntRef n, void *diagonal, void *beside, void *u, IntRef ldu, void *vt,
                   IntRef ldvt, void *q, int *iq, void *work, int *ints, int *info, size_t, size_t);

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

typedef struct {
    Condensed condensed;
    RowBlock vectors;
} EighBlocks;

static EighBlocks lay_out_eigh(RowsLayout *layout) {
    int64_t n = layout->problem->n;
    EighBlocks blocks = {.vectors = ts_reserve_rows(layout, n, n)};
    blocks.condensed = ts_reserve_tridiagonal(layout, ts_reserve_rows(layout, n, n));
    return blocks;
}

static void size_for_reflected_eigh(DenseProblem *p) {
    RowsLayout layout = {.problem = p};
    lay_out_eigh(&layout);
    p->a_length = layout.length;
    p->work_length = 1 + 4 * p->n + p->n * p->n;
    p->ints_length = 3 + 5 * p->n;
}

static DenseOutcome solve_reflected_eigh(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                         char *const *results) {
    (void)unused;
    EighBlocks blocks = lay_out_eigh(&(RowsLayout){p, space->a, 0});
    const Condensed *c = &blocks.condensed;
    ts_load_symmetric(p, c, space->given);
    if (!ts_rows_are_moderate(p, c->columns))
        return UNSOLVED;
    ts_tridiagonalise(p, c);
    ts_clear_rows(p, blocks.vectors);
    if (ts_interrupt_requested())
        return UNSOLVED;
    int info;
    int pitch = (int)blocks.vectors.pitch;
    Stedc *stedc = (Stedc *)p->routines[0];
    stedc("I", &p->n, c->diagonal, c->beside, blocks.vectors.data, &pitch, space->work, &p->work_length, space->ints,
          &p->ints_length, &info, 1);
    if (info != 0)
        return NOT_CONVERGED;
    ts_multiply_by_q(p, &c->left, blocks.vectors);
    memcpy(results[0], c->diagonal, (size_t)p->n * p->bytes);
    ts_dense_copy(p, results[1], ts_block_transposed(blocks.vectors), p->n, p->n);
    return SOLVED;
}

bool ts_cpu_eigh(const Call *call, Tensor *out) {
    static const DenseMethod lapack = {
        .routines = {{"syevd", "heevd"}}, .iterates = true, .size_workspace = size_for_eigh, .solve = solve_eigh};
    static const DenseMethod method = {.way = BY_REFLECTIONS,
                                       .suits = ts_gains_by_reflections,
                                       .routines = {{"stedc"}},
                                       .iterates = true,
                                       .size_workspace = size_for_reflected_eigh,
                                       .solve = solve_reflected_eigh,
                                       .fallback = &lapack};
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

// A wide matrix is taken as its transpose. One that is far from square is factored first, and its triangle condensed.
// The steps and the point where they change are those of LAPACK's own driver, so the signs mostly agree with it.
typedef struct {
    RowBlock given;           // the vectors along the longer side
    RowBlock longer, shorter; // the singular vectors
    RowBlock spare;           // a square
    bool is_factored;
    Reflections q;
    Condensed condensed;
} SvdBlocks;

static SvdBlocks lay_out_svd(RowsLayout *layout) {
    int64_t k = layout->problem->k;
    int64_t length = ts_max(layout->problem->m, layout->problem->n);
    SvdBlocks blocks = {.is_factored = length >= k * 11 / 6};
    blocks.given = ts_reserve_rows(layout, k, length);
    blocks.longer = ts_reserve_rows(layout, k, length);
    blocks.shorter = ts_reserve_rows(layout, k, k);
    blocks.spare = ts_reserve_rows(layout, k, k);
    RowBlock columns = blocks.given;
    if (blocks.is_factored) {
        blocks.q = ts_reserve_reflections(layout, blocks.given, k, 0);
        columns = ts_reserve_rows(layout, k, k);
    }
    blocks.condensed = ts_reserve_bidiagonal(layout, columns);
    return blocks;
}

static void size_for_reflected_svd(DenseProblem *p) {
    RowsLayout layout = {.problem = p};
    lay_out_svd(&layout);
    p->a_length = layout.length;
    p->work_length = p->k * (3 * p->k + 4);
    p->ints_length = 8 * p->k;
}

// Finds the singular values and vectors of the matrix that is to be condensed, or those of its transpose.
static DenseOutcome decompose(const DenseProblem *p, const DenseWorkspace *space, const SvdBlocks *blocks,
                              bool is_transposed, RowBlock u, RowBlock v) {
    const Condensed *c = &blocks->condensed;
    ts_bidiagonalise(p, c);
    ts_clear_rows(p, u);
    ts_clear_rows(p, v);
    if (ts_interrupt_requested())
        return UNSOLVED;
    int info;
    int u_pitch = (int)u.pitch;
    int spare_pitch = (int)blocks->spare.pitch;
    Bdsdc *bdsdc = (Bdsdc *)p->routines[0];
    bdsdc(is_transposed ? "L" : "U", "I", &p->k, c->diagonal, c->beside, u.data, &u_pitch, blocks->spare.data,
          &spare_pitch, NULL, NULL, space->work, space->ints, &info, 1, 1);
    if (info != 0)
        return NOT_CONVERGED;
    ts_copy_tiles(p, (RowBlock){v.data, v.pitch, p->k, p->k}, ts_block_transposed(blocks->spare));
    ts_multiply_by_q(p, &c->left, is_transposed ? v : u);
    ts_multiply_by_q(p, &c->right, is_transposed ? u : v);
    return SOLVED;
}

static DenseOutcome solve_reflected_svd(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                        char *const *results) {
    (void)unused;
    SvdBlocks blocks = lay_out_svd(&(RowsLayout){p, space->a, 0});
    bool is_wide = p->m < p->n;
    ts_load_rows(p, blocks.given, is_wide ? space->given : ts_matrix_transposed(space->given));
    if (!ts_rows_are_moderate(p, blocks.given))
        return UNSOLVED;
    if (blocks.is_factored) {
        ts_factor_qr(p, &blocks.q, blocks.given, blocks.spare);
        Matrix triangle = is_wide ? ts_block_transposed(blocks.spare) : ts_block_matrix(blocks.spare);
        ts_load_rows(p, blocks.condensed.columns, triangle);
    }
    RowBlock u = is_wide ? blocks.shorter : blocks.longer;
    RowBlock v = is_wide ? blocks.longer : blocks.shorter;
    DenseOutcome outcome = decompose(p, space, &blocks, is_wide && !blocks.is_factored, u, v);
    if (outcome != SOLVED)
        return outcome;
    if (blocks.is_factored)
        ts_multiply_by_q(p, &blocks.q, blocks.longer);
    ts_dense_copy(p, results[0], ts_block_transposed(u), p->m, p->k);
    memcpy(results[1], blocks.condensed.diagonal, (size_t)p->k * p->bytes);
    ts_dense_copy(p, results[2], ts_block_matrix(v), p->k, p->n);
    return SOLVED;
}

bool ts_cpu_svd(const Call *call, Tensor *out) {
    static const DenseMethod lapack = {
        .routines = {{"gesdd"}}, .iterates = true, .size_workspace = size_for_svd, .solve = solve_svd};
    static const DenseMethod method = {.way = BY_REFLECTIONS,
                                       .suits = ts_gains_by_reflections,
                                       .routines = {{"bdsdc"}},
                                       .iterates = true,
                                       .size_workspace = size_for_reflected_svd,
                                       .solve = solve_reflected_svd,
                                       .fallback = &lapack};
    return ts_dense_run(&method, call, out, 2);
}
