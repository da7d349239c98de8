// Square systems of equations, and inverses.
#include "tensor/backend/primitives/linalg.h"
#include "tensor/ops/linalg/rules.h"

static bool solve_infer(const Call *call, TensorType *out) {
    if (!ts_check_square(call->in[0]))
        return false;
    return ts_infer_solution(call, out);
}

static const Op solve_op;

static Tensor *solve(Tensor *a, Tensor *b, MatrixForm form, bool strict) {
    return ts_apply_solver(&solve_op, &(SystemAttrs){form, strict}, a, b);
}

static MatrixForm form_of(const Tensor *x) {
    return ((const SystemAttrs *)ts_attrs(x))->form;
}

// The part of a matrix that a solver of that form reads, with zeros elsewhere.
static Tensor *part_read(Tensor *a, MatrixForm form) {
    switch (form) {
    case FORM_LOWER: return ts_tril(a, 0);
    case FORM_UPPER: return ts_triu(a, 0);
    default: return ts_retain(a);
    }
}

static MatrixForm transposed_form(MatrixForm form) {
    switch (form) {
    case FORM_LOWER: return FORM_UPPER;
    case FORM_UPPER: return FORM_LOWER;
    default: return FORM_FULL;
    }
}

// db = a⁻ᴴ dx, and da = -db xᴴ.
static bool solve_reverse(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    MatrixForm form = form_of(x);
    Tensor *ah = tmp_adjoint(ts_input(x, 0));
    Tensor *db = ts_tmp(solve(ah, dx, transposed_form(form), false));
    if (!db)
        return false;
    if (wanted[0]) {
        Tensor *da = tmp_matmul(tmp_neg(db), tmp_adjoint(x));
        gradients[0] = part_read(da, form);
        if (!gradients[0])
            return false;
    }
    if (wanted[1])
        gradients[1] = ts_retain(db);
    return true;
}

// dx = a⁻¹ (db - da x)
static Tensor *solve_forward(Tensor *x, Tensor *d, int i) {
    Tensor *right_side = d;
    if (i == 0) {
        Tensor *da = ts_tmp(part_read(d, form_of(x)));
        right_side = tmp_neg(tmp_matmul(da, x));
    }
    return solve(ts_input(x, 0), right_side, form_of(x), false);
}

static Tensor *solve_batch(const Call *call, const bool *batched, const Tensor *y) {
    if (ts_rank(call->in[0]) == 2)
        return ts_apply_solver(call->op, call->attrs, call->in[0], call->in[1]);
    return ts_batch_stacks(call, batched, y);
}

TS_OP(solve_op) = {
    .name = "solve",
    .attrs_size = sizeof(SystemAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = solve_infer,
    .fallible = true,
    .primitive = PRIM_SOLVE,
    .strided = true,
    .keeps = KEEP_INPUT(0) | KEEP_OUTPUT,
    .reverse_all = solve_reverse,
    .forward = solve_forward,
    .batch = solve_batch,
};

static Tensor *check_and_solve(Tensor *a, Tensor *b, MatrixForm form) {
    if (!a || !b || !ts_check_square(a))
        return NULL;
    return solve(a, b, form, true);
}

Tensor *ts_solve(Tensor *a, Tensor *b) {
    return check_and_solve(a, b, FORM_FULL);
}

Tensor *ts_solve_triangular(Tensor *a, Tensor *b, bool lower) {
    return check_and_solve(a, b, lower ? FORM_LOWER : FORM_UPPER);
}

Tensor *ts_tmp_solve_upper(Tensor *a, Tensor *b) {
    return ts_tmp(solve(a, b, FORM_UPPER, false));
}

static Tensor *inverse_forward(Tensor *y, Tensor *d, int i) {
    (void)i;
    return ts_neg(tmp_matmul(tmp_matmul(y, d), y));
}

static Tensor *inverse_reverse(Tensor *y, Tensor *dy, int i) {
    return inverse_forward(tmp_adjoint(y), dy, i);
}

TS_OP(inverse_op) = {
    .name = "inv",
    .attrs_size = sizeof(SystemAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = ts_infer_square,
    .fallible = true,
    .primitive = PRIM_INVERSE,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = inverse_reverse,
    .forward = inverse_forward,
    .batch = ts_batch_stacks,
};

Tensor *ts_inverse(Tensor *a) {
    SystemAttrs attrs = {.form = FORM_FULL, .strict = true};
    return TS_APPLY(&inverse_op, &attrs, a);
}

Tensor *ts_tmp_inverse(Tensor *a) {
    SystemAttrs attrs = {.form = FORM_FULL, .strict = false};
    return ts_tmp(TS_APPLY(&inverse_op, &attrs, a));
}
