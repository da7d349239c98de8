// Square systems of equations, and inverses.
#include "tensor/backend/primitives/linalg.h"
#include "tensor/ops/linalg/rules.h"

static bool infer_solve(const Call *call, TensorType *out) {
    return ts_check_square(call->in[0]) && ts_infer_solution(call, out);
}

static const Op solve_op;

static Tensor *solve(Tensor *a, Tensor *b, MatrixForm form, bool strict) {
    return ts_apply_solver(&solve_op, &(SystemAttrs){form, strict}, a, b);
}

static MatrixForm form_of(const Tensor *x) {
    return ((const SystemAttrs *)ts_attrs(x))->form;
}

static Tensor *part_read(Tensor *a, MatrixForm form) {
    return form == FORM_FULL ? ts_retain(a) : form == FORM_LOWER ? ts_tril(a, 0) : ts_triu(a, 0);
}

static bool reverse_solve(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    MatrixForm form = form_of(x), transposed = form == FORM_FULL    ? FORM_FULL
                                               : form == FORM_LOWER ? FORM_UPPER
                                                                    : FORM_LOWER;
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
    .attrs_size = sizeof(SystemAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = infer_solve,
    .fallible = true,
    .primitive = PRIM_SOLVE,
    .strided = true,
    .keeps = KEEP_INPUT(0) | KEEP_OUTPUT,
    .reverse_all = reverse_solve,
    .forward = forward_solve,
    .batch = batch_solve,
};

Tensor *ts_solve(Tensor *a, Tensor *b) {
    return a && b && ts_check_square(a) ? solve(a, b, FORM_FULL, true) : NULL;
}

Tensor *ts_solve_triangular(Tensor *a, Tensor *b, bool lower) {
    return a && b && ts_check_square(a) ? solve(a, b, lower ? FORM_LOWER : FORM_UPPER, true) : NULL;
}

Tensor *ts_tmp_solve_upper(Tensor *a, Tensor *b) {
    return ts_tmp(solve(a, b, FORM_UPPER, false));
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
    .attrs_size = sizeof(SystemAttrs),
    .promotion = PROMOTE_KERNEL,
    .infer = ts_infer_square,
    .fallible = true,
    .primitive = PRIM_INVERSE,
    .strided = true,
    .keeps = KEEP_OUTPUT,
    .reverse = reverse_inverse,
    .forward = forward_inverse,
    .batch = ts_batch_stacks,
};

Tensor *ts_inverse(Tensor *a) {
    return TS_APPLY(&inverse_op, (&(SystemAttrs){FORM_FULL, true}), a);
}

Tensor *ts_tmp_inverse(Tensor *a) {
    return ts_tmp(TS_APPLY(&inverse_op, (&(SystemAttrs){FORM_FULL, false}), a));
}
