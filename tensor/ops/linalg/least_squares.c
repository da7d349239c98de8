// Least squares. As in NumPy, it is always computed in double precision: in single precision, the rule that counts
// small singular values as 0 would drop much of a tall matrix.
#include "tensor/ops/linalg/rules.h"

// The derivative of the pseudo-inverse at constant rank has three terms. The second vanishes if the equations can be
// met, and the third if the solution is unique.
static Tensor *matrix_gradient(Tensor *x, Tensor *dx, Tensor *ah, Tensor *db) {
    Tensor *a = ts_input(x, 0);
    Tensor *residual = tmp_sub(ts_input(x, 1), tmp_matmul(a, x));
    Tensor *free_part = tmp_sub(dx, tmp_matmul(ah, db));
    Tensor *first = tmp_matmul(db, tmp_adjoint(x));
    Tensor *second = tmp_matmul(residual, tmp_adjoint(ts_tmp(ts_least_squares(a, db))));
    Tensor *third = tmp_matmul(ts_tmp(ts_least_squares(ah, x)), tmp_adjoint(free_part));
    return ts_sub(tmp_add(second, third), first);
}

static bool least_squares_reverse(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    Tensor *ah = tmp_adjoint(ts_input(x, 0));
    Tensor *db = ts_tmp(ts_least_squares(ah, dx));
    if (!db)
        return false;
    if (wanted[0]) {
        gradients[0] = matrix_gradient(x, dx, ah, db);
        if (!gradients[0])
            return false;
    }
    if (wanted[1])
        gradients[1] = ts_retain(db);
    return true;
}

TS_OP(least_squares_op) = {
    .name = "lstsq",
    .promotion = PROMOTE_COMMON,
    .infer = ts_infer_solution,
    .fallible = true,
    .primitive = PRIM_LEAST_SQUARES,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse_all = least_squares_reverse,
    .batch = ts_batch_stacks,
};

Tensor *ts_least_squares(Tensor *a, Tensor *b) {
    ElementType type;
    if (!a || !b || !ts_common_type((Tensor *[]){a, b}, 2, &type))
        return NULL;
    type = ts_inexact_type(type);
    DType precise = ts_is_complex(type.dtype) ? TS_C128 : TS_F64;
    TmpMark mark = ts_tmp_mark();
    // Text fails here, with the usual error.
    a = tmp_cast(a, precise);
    b = tmp_cast(b, precise);
    Tensor *x = ts_tmp(ts_apply_solver(&least_squares_op, NULL, a, b));
    return ts_tmp_end(mark, ts_convert(x, type));
}
