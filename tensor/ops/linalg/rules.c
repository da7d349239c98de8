#include "tensor/ops/linalg/rules.h"

#include <inttypes.h>

bool ts_check_matrices(const Tensor *a) {
    return ts_rank(a) >= 2 ||
           ts_fail("expected a matrix or a stack of matrices, but the shape is %s", TS_SHOW(&a->shape));
}

bool ts_check_square(const Tensor *a) {
    return ts_check_matrices(a) && (ts_dim(a, -2) == ts_dim(a, -1) ||
                                    ts_fail("the matrix must be square, but the shape is %s", TS_SHOW(&a->shape)));
}

bool ts_infer_square(const Call *call, TensorType *out) {
    (void)out;
    return ts_check_square(call->in[0]);
}

static bool check_sides(const Tensor *a, const Tensor *b) {
    if (!ts_check_matrices(a))
        return false;
    if (ts_rank(b) == 0 || ts_dim(b, ts_rank(b) == 1 ? 0 : -2) != ts_dim(a, -2))
        return ts_fail("a matrix of shape %s needs a right-hand side of shape [%" PRId64 "] or [..., %" PRId64
                       ", k], not %s",
                       TS_SHOW(&a->shape), ts_dim(a, -2), ts_dim(a, -2), TS_SHOW(&b->shape));
    return true;
}

bool ts_infer_solution(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0], *b = call->in[1];
    Shape batch;
    ts_batch_shape(&a->shape, &out->shape);
    ts_batch_shape(&b->shape, &batch);
    if (!ts_shape_broadcast(&out->shape, &batch, &out->shape))
        return ts_fail("the shapes %s and %s do not broadcast in the axes before the last two", TS_SHOW(&a->shape),
                       TS_SHOW(&b->shape));
    return ts_shape_append(&out->shape, ts_dim(a, -1)) && ts_shape_append(&out->shape, ts_dim(b, -1));
}

// One matrix is factored once, for all the columns of a stack of right-hand sides.
static Tensor *solve_together(const Op *op, const void *attrs, Tensor *a, Tensor *b) {
    Tensor *rows_first = ts_tmp(ts_move_axis(b, -2, 0));
    if (!rows_first)
        return NULL;
    Shape shape = rows_first->shape;
    Tensor *x = ts_tmp(TS_APPLY(op, attrs, a, ts_tmp(ts_flatten(rows_first, 1))));
    shape.dim[0] = ts_dim(a, -1);
    return ts_move_axis(ts_tmp(ts_reshape(x, &shape)), 0, -2);
}

Tensor *ts_apply_solver(const Op *op, const void *attrs, Tensor *a, Tensor *b) {
    if (!a || !b || !check_sides(a, b))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_rank(b) == 1)
        return ts_tmp_end(mark, ts_select(ts_tmp(TS_APPLY(op, attrs, a, tmp_as_column(b))), -1, 0));
    return ts_tmp_end(mark,
                      ts_rank(a) == 2 && ts_rank(b) > 2 ? solve_together(op, attrs, a, b) : TS_APPLY(op, attrs, a, b));
}
