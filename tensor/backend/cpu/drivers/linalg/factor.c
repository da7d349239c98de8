// The factorisations that take a fixed number of steps: Cholesky's and QR.
#include <math.h>
#include <string.h>

#include "tensor/backend/cpu/drivers/drivers.h"
#include "tensor/backend/cpu/drivers/linalg/blocked.h"
#include "tensor/backend/cpu/drivers/linalg/reflections.h"

typedef void Potrf(FlagRef uplo, IntRef n, void *a, IntRef lda, int *info, size_t);
typedef void Geqrf(IntRef m, IntRef n, void *a, IntRef lda, void *tau, void *work, IntRef work_length, int *info);
typedef void Orgqr(IntRef m, IntRef n, IntRef k, void *a, IntRef lda, const void *tau, void *work, IntRef work_length,
                   int *info);

static void size_for_cholesky(DenseProblem *p) {
    if (!p->by_columns)
        p->a_length = ts_blocked_length(p);
}

static DenseOutcome solve_cholesky(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                   char *const *results) {
    (void)unused;
    char *out = results[0];
    if (!p->by_columns)
        return ts_blocked_cholesky(p, space, out) ? SOLVED : NOT_POSITIVE_DEFINITE;
    int info;
    Potrf *potrf = (Potrf *)p->routines[0];
    potrf("L", &p->n, space->a, &p->n, &info, 1);
    ts_dense_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    for (int64_t i = 0; i < p->n; i++)
        memset(out + (size_t)(i * p->n + i + 1) * p->bytes, 0, (size_t)(p->n - i - 1) * p->bytes);
    return info == 0 ? SOLVED : NOT_POSITIVE_DEFINITE;
}

bool ts_cpu_cholesky(const Call *call, Tensor *out) {
    static const DenseMethod method = {.in_lanes = LANES_CHOLESKY,
                                       .routines = {{NULL, "potrf"}},
                                       .size_workspace = size_for_cholesky,
                                       .solve = solve_cholesky};
    return ts_dense_run(&method, call, out, 2);
}

// With less work space than they would like, the routines use smaller blocks.
static void size_for_qr(DenseProblem *p) {
    enum { BLOCK = 64, MAX_WORK_LENGTH = 1 << 24 };
    p->work_length = (int)ts_clamp((int64_t)p->n * BLOCK, p->n, MAX_WORK_LENGTH);
    p->ints_length = p->n;
}

static void shift_element(const DenseProblem *p, char *data, int64_t position, int places) {
    double complex x = ts_dense_get(p, data, position);
    ts_dense_set(p, data, position, ldexp(creal(x), places) + I * ldexp(cimag(x), places));
}

// On some processors OpenBLAS takes the norm of a tiny column for zero. So such a column is multiplied by a power of
// two, which is exact, and its column of R is divided by that afterwards. The exponents are kept in `ints`.
static void raise_tiny_columns(const DenseProblem *p, const DenseWorkspace *space) {
    for (int64_t j = 0; j < p->n; j++) {
        char *column = space->a + (size_t)(j * p->m) * p->bytes;
        double largest = ts_largest_part(p, column, p->m);
        bool is_tiny = largest > 0 && largest < ts_least_moderate(p);
        space->ints[j] = is_tiny ? ilogb(largest) : 0;
        for (int64_t i = 0; is_tiny && i < p->m; i++)
            shift_element(p, column, i, -space->ints[j]);
    }
}

static void lower_raised_columns(const DenseProblem *p, const DenseWorkspace *space, char *r) {
    for (int64_t j = 0; j < p->n; j++)
        for (int64_t i = 0; space->ints[j] != 0 && i < p->k; i++)
            shift_element(p, r, i * p->n + j, space->ints[j]);
}

// Clears what is below the diagonal of a matrix whose rows are consecutive, and which is no taller than wide.
static void keep_upper(const DenseProblem *p, char *data, int64_t rows, int64_t columns) {
    assert(rows <= columns);
    for (int64_t i = 0; i < rows; i++)
        memset(data + (size_t)(i * columns) * p->bytes, 0, (size_t)i * p->bytes);
}

static DenseOutcome solve_qr(const DenseProblem *p, const DenseWorkspace *space, Matrix unused, char *const *results) {
    (void)unused;
    int info;
    char *q = results[0];
    char *r = results[1];
    Geqrf *geqrf = (Geqrf *)p->routines[0];
    Orgqr *orgqr = (Orgqr *)p->routines[1];
    raise_tiny_columns(p, space);
    geqrf(&p->m, &p->n, space->a, &p->m, space->values, space->work, &p->work_length, &info);
    ts_dense_copy(p, r, by_columns(space->a, p->m), p->k, p->n);
    keep_upper(p, r, p->k, p->n);
    lower_raised_columns(p, space, r);
    orgqr(&p->m, &p->k, &p->k, space->a, &p->m, space->values, space->work, &p->work_length, &info);
    ts_dense_copy(p, q, by_columns(space->a, p->m), p->m, p->k);
    return SOLVED;
}

// All of these hold columns.
typedef struct {
    RowBlock given, triangle, q;
    Reflections reflections;
} QrBlocks;

static QrBlocks lay_out_qr(RowsLayout *layout) {
    const DenseProblem *p = layout->problem;
    QrBlocks blocks;
    blocks.given = ts_reserve_rows(layout, p->n, p->m);
    blocks.triangle = ts_reserve_rows(layout, p->k, p->k);
    blocks.q = ts_reserve_rows(layout, p->k, p->m);
    blocks.reflections = ts_reserve_reflections(layout, blocks.given, p->k, 0);
    return blocks;
}

// Short columns would be mostly padding.
static bool suits_reflected_qr(const DenseProblem *p) {
    enum { MIN_HEIGHT = 8 };
    return ts_gains_by_reflections(p) && p->m >= MIN_HEIGHT;
}

static void size_for_reflected_qr(DenseProblem *p) {
    RowsLayout layout = {.problem = p};
    lay_out_qr(&layout);
    p->a_length = layout.length;
}

static DenseOutcome solve_reflected_qr(const DenseProblem *p, const DenseWorkspace *space, Matrix unused,
                                       char *const *results) {
    (void)unused;
    QrBlocks blocks = lay_out_qr(&(RowsLayout){p, space->a, 0});
    ts_load_rows(p, blocks.given, ts_matrix_transposed(space->given));
    if (!ts_rows_are_moderate(p, blocks.given))
        return UNSOLVED;
    ts_factor_qr(p, &blocks.reflections, blocks.given, blocks.triangle);
    ts_form_q(p, &blocks.reflections, blocks.q);
    ts_dense_copy(p, results[0], ts_block_transposed(blocks.q), p->m, p->k);
    RowBlock r = {results[1], p->n, p->k, p->k};
    ts_copy_tiles(p, r, ts_block_transposed(blocks.triangle));
    RowBlock rest = ts_block_part(r, 0, p->k, p->k, p->n - p->k, (int64_t)p->bytes);
    ts_copy_tiles(p, rest, ts_block_transposed(ts_some_rows(p, blocks.given, p->k, p->n)));
    return SOLVED;
}

bool ts_cpu_qr(const Call *call, Tensor *out) {
    static const DenseMethod lapack = {
        .routines = {{"geqrf"}, {"orgqr", "ungqr"}}, .size_workspace = size_for_qr, .solve = solve_qr};
    static const DenseMethod method = {.way = BY_REFLECTIONS,
                                       .suits = suits_reflected_qr,
                                       .size_workspace = size_for_reflected_qr,
                                       .solve = solve_reflected_qr,
                                       .fallback = &lapack};
    return ts_dense_run(&method, call, out, 2);
}
