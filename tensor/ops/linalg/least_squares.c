// Least squares. As in NumPy, it is always computed in double precision: in single precision, the rule that counts
// small singular values as 0 would drop much of a tall matrix.

#include "tensor/ops/linalg/rules.h"

// The derivative of the pseudo-inverse at constant rank has three terms. The second vanishes if the equations can be
// met, and the third if the solution is unique.
static bool reverse_least_squares(Tensor *x, Tensor *dx, const bool *wanted, Tensor **gradients) {
    Tensor *a = ts_input(x, 0), *ah = tmp_adjoint(a), *db = ts_tmp(ts_least_squares(ah, dx));
    if (wanted[0]) {
        Tensor *residual = tmp_sub(ts_input(x, 1), tmp_matmul(a, x)), *free_part = tmp_sub(dx, tmp_matmul(ah, db));
        Tensor *second = tmp_matmul(residual, tmp_adjoint(ts_tmp(ts_least_squares(a, db))));
        Tensor *third = tmp_matmul(ts_tmp(ts_least_squares(ah, x)), tmp_adjoint(free_part));
        if (!(gradients[0] = ts_sub(tmp_add(second, third), tmp_matmul(db, tmp_adjoint(x)))))
            return false;
    }
    return !wanted[1] || (gradients[1] = ts_retain(db));
}

TS_OP(least_squares_op) = {
    .name = "lstsq",
    .promotion = PROMOTE_COMMON,
    .infer = ts_infer_solution,
    .fallible = true,
    .primitive = PRIM_LEAST_SQUARES,
    .strided = true,
    .keeps = KEEP_INPUTS | KEEP_OUTPUT,
    .reverse_all = reverse_least_squares,
    .batch = ts_batch_stacks,
};

Tensor *ts_least_squares(Tensor *a, Tensor *b) {
    ElementType type;
    if (!a || !b || !ts_common_type((Tensor *[]){a, b}, 2, &type))
        return NULL;
    type = type.dtype == TS_STR ? ts_strong(TS_F64) : ts_inexact_type(type); // Converting text gives the right error.
    DType wide = ts_is_complex(type.dtype) ? TS_C128 : TS_F64;
    TmpMark mark = ts_tmp_mark();
    Tensor *wide_a = ts_tmp(ts_cast(a, wide)), *wide_b = ts_tmp(ts_cast(b, wide));
    return ts_tmp_end(mark, ts_convert(ts_tmp(ts_apply_solver(&least_squares_op, NULL, wide_a, wide_b)), type));
}
