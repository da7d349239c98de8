// Square systems of equations, and inverses.
#include "tensor/backend/cpu/drivers/linalg/lapack.h"
#include "tensor/ops/linalg/rules.h"

typedef void Getrs(Flag trans, Int n, Int sides, const void *a, Int lda, const int *pivots, void *b, Int ldb, int *info,
                   size_t);
typedef void Getri(Int n, void *a, Int lda, const int *pivots, void *work, Int work_length, int *info);

enum { GETRI_BLOCK = 64 };

typedef enum { FULL, LOWER, UPPER } Form;

typedef struct {
    int form;
    int strict; // whether a singular matrix is an error
} System;

static void plan_general(Problem *p) {
    p->b_length = (int64_t)p->n * p->sides;
    p->ints_length = p->n;
}

// A pivot may be zero for want of any other number in a column of NaN, and that is not a singular matrix.
static Outcome give_up(const Problem *p, const Workspace *space, char *out, int64_t count) {
    const System *system = p->attrs;
    bool singular = system->strict && ts_lapack_finite(p, space->a, (int64_t)p->n * p->n);
    return singular ? SINGULAR : ts_lapack_give_nan(p, out, count);
}

static Outcome solve_general(const Problem *p, const Workspace *space, Matrix b, char *out) {
    int info;
    ((Getrf *)p->routines[0])(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return give_up(p, space, out, p->b_length);
    ts_lapack_copy(p, space->b, ts_matrix_transposed(b), p->sides, p->n);
    ((Getrs *)p->routines[1])("N", &p->n, &p->sides, space->a, &p->n, space->ints, space->b, &p->n, &info, 1);
    ts_lapack_copy(p, out, by_columns(space->b, p->n), p->n, p->sides);
    return SOLVED;
}

// To LAPACK the result's rows are columns, so it solves xᵀ aᵀ = bᵀ there.
static Outcome solve_triangle(const Problem *p, const Workspace *space, Matrix b, char *out) {
    const System *system = p->attrs;
    for (int64_t i = 0; system->strict && i < p->n; i++)
        if (ts_lapack_get(p, space->a, i * p->n + i) == 0)
            return SINGULAR;
    ts_lapack_copy(p, out, b, p->n, p->sides);
    ts_lapack_set(p, space->values, 0, 1);
    ((Trsm *)p->routines[0])("R", system->form == LOWER ? "L" : "U", "T", "N", &p->sides, &p->n, space->values,
                             space->a, &p->n, out, &p->sides, 1, 1, 1, 1);
    return SOLVED;
}

static bool infer_solve(const Call *call, TensorType *out) {
    return ts_check_square(call->in[0]) && ts_infer_solution(call, out);
}

static bool run_solve(const Call *call, Tensor *out) {
    static const Method general = {.routines = {{"getrf"}, {"getrs"}}, .plan = plan_general, .solve = solve_general};
    static const Method triangular = {.routines = {{"trsm"}}, .solve = solve_triangle};
    const System *system = call->attrs;
    return ts_lapack_run(system->form == FULL ? &general : &triangular, call, out, 2);
}

static const Op solve_op;

static Tensor *solve(Tensor *a, Tensor *b, Form form, bool strict) {
    return ts_apply_solver(&solve_op, &(System){form, strict}, a, b);
}

static Form form_of(const Tensor *x) {
    return ((const System *)ts_attrs(x))->form;
}

static Tensor *part_read(Tensor *a, Form form) {
    return form == FULL ? ts_retain(a) : form == LOWER ? ts_tril(a, 0) : ts_triu(a, 0);
}

static bool reverse_solve(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    Form form = form_of(x), transposed = form == FULL ? FULL : form == LOWER ? UPPER : LOWER;
    Tensor *db = ts_tmp(solve(tmp_adjoint(ts_input(x, 0)), dx, transposed, false));
    if (wanted[0] && !(gradients[0] = part_read(tmp_matmul(ts_tmp(ts_neg(db)), tmp_adjoint(x)), form)))
        return false;
    return !wanted[1] || (gradients[1] = ts_retain(db));
}

static Tensor *forward_solve(Tensor *x, Tensor *d, int i) {
    Tensor *db = i == 1 ? d : ts_tmp(ts_neg(tmp_matmul(ts_tmp(part_read(d, form_of(x))), x)));
    return solve(ts_input(x, 0), db, form_of(x), false);
}

static Tensor *batch_solve(const Call *call, const bool *batched, const Tensor *y) {
    if (ts_rank(call->in[0]) == 2)
        return ts_apply_solver(call->op, call->attrs, call->in[0], call->in[1]);
    return ts_batch_stacks(call, batched, y);
}

TS_OP(solve_op) = {
    .name = "solve",
    .attrs_size = sizeof(System),
    .promotion = PROMOTE_KERNEL,
    .infer = infer_solve,
    .fallible = true,
    .run = run_solve,
    .strided = true,
    .keeps = KEEP_INPUT(0) | KEEP_OUTPUT,
    .reverse_all = reverse_solve,
    .forward = forward_solve,
    .batch = batch_solve,
};

Tensor *ts_solve(Tensor *a, Tensor *b) {
    return a && b && ts_check_square(a) ? solve(a, b, FULL, true) : NULL;
}

Tensor *ts_solve_triangular(Tensor *a, Tensor *b, bool lower) {
    return a && b && ts_check_square(a) ? solve(a, b, lower ? LOWER : UPPER, true) : NULL;
}

Tensor *ts_tmp_solve_upper(Tensor *a, Tensor *b) {
    return ts_tmp(solve(a, b, UPPER, false));
}

static void plan_inverse(Problem *p) {
    p->ints_length = p->n;
    p->work_length = p->n * GETRI_BLOCK;
}

static Outcome invert(const Problem *p, const Workspace *space, Matrix unused, char *out) {
    (void)unused;
    int info;
    ((Getrf *)p->routines[0])(&p->n, &p->n, space->a, &p->n, space->ints, &info);
    if (info != 0)
        return give_up(p, space, out, (int64_t)p->n * p->n);
    ((Getri *)p->routines[1])(&p->n, space->a, &p->n, space->ints, space->work, &p->work_length, &info);
    ts_lapack_copy(p, out, by_columns(space->a, p->n), p->n, p->n);
    return SOLVED;
}

static bool run_inverse(const Call *call, Tensor *out) {
    static const Method method = {.routines = {{"getrf"}, {"getri"}}, .plan = plan_inverse, .solve = invert};
    return ts_lapack_run(&method, call, out, 2);
}

static Tensor *forward_inverse(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_neg(tmp_matmul(tmp_matmul(y, d), y));
}

static Tensor *reverse_inverse(Tensor *y, Tensor *dy, int i) {
    return forward_inverse(tmp_adjoint(y), dy, i);
}

TS_OP(inverse_op) = {
    .name = "inv",
    .attrs_size = sizeof(System),
    .promotion = PROMOTE_KERNEL,
    .infer = ts_infer_square,
    .fallible = true,
    .run = run_inverse,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_inverse,
    .forward = forward_inverse,
    .batch = ts_batch_stacks,
};

Tensor *ts_inverse(Tensor *a) {
    return TS_APPLY(&inverse_op, (&(System){FULL, true}), a);
}

Tensor *ts_tmp_inverse(Tensor *a) {
    return ts_tmp(TS_APPLY(&inverse_op, (&(System){FULL, false}), a));
}
