#include "tensor/ops/linalg/rules.h"

#include <inttypes.h>

bool ts_check_matrices(const Tensor *a) {
    if (ts_rank(a) < 2)
        return ts_fail("expected a matrix or a stack of matrices, but the shape is %s", TS_SHOW(&a->shape));
    return true;
}

bool ts_check_square(const Tensor *a) {
    if (!ts_check_matrices(a))
        return false;
    if (ts_dim(a, -2) != ts_dim(a, -1))
        return ts_fail("the matrix must be square, but the shape is %s", TS_SHOW(&a->shape));
    return true;
}

bool ts_infer_square(const Call *call, TensorType *out) {
    (void)out;
    return ts_check_square(call->in[0]);
}

static bool check_sides(const Tensor *a, const Tensor *b) {
    if (!ts_check_matrices(a))
        return false;
    if (ts_rank(b) == 0 || ts_rows_of(b, false) != ts_dim(a, -2))
        return ts_fail("a matrix of shape %s needs a right-hand side of shape [%" PRId64 "] or [..., %" PRId64
                       ", k], not %s",
                       TS_SHOW(&a->shape), ts_dim(a, -2), ts_dim(a, -2), TS_SHOW(&b->shape));
    return true;
}

bool ts_infer_solution(const Call *call, TensorType *out) {
    const Tensor *a = call->in[0];
    const Tensor *b = call->in[1];
    Shape batch;
    ts_batch_shape(&a->shape, &out->shape);
    ts_batch_shape(&b->shape, &batch);
    if (!ts_shape_broadcast(&out->shape, &batch, &out->shape))
        return ts_fail("the shapes %s and %s do not broadcast in the axes before the last two", TS_SHOW(&a->shape),
                       TS_SHOW(&b->shape));
    ts_append_matrix_axes(&out->shape, ts_dim(a, -1), ts_dim(b, -1));
    return true;
}

// One matrix is factored once, for all the columns of a stack of right-hand sides.
static Tensor *solve_together(const Op *op, const void *attrs, Tensor *a, Tensor *b) {
    Tensor *rows_first = tmp_move_axis(b, -2, 0);
    if (!rows_first)
        return NULL;
    Shape shape = rows_first->shape;
    Tensor *all_columns = ts_tmp(ts_flatten(rows_first, 1));
    Tensor *x = ts_tmp(TS_APPLY(op, attrs, a, all_columns));
    shape.dim[0] = ts_dim(a, -1);
    return ts_move_axis(tmp_reshape(x, &shape), 0, -2);
}

Tensor *ts_apply_solver(const Op *op, const void *attrs, Tensor *a, Tensor *b) {
    if (!a || !b || !check_sides(a, b))
        return NULL;
    TmpMark mark = ts_tmp_mark();
    if (ts_rank(b) == 1) {
        Tensor *column = ts_tmp(TS_APPLY(op, attrs, a, tmp_as_column(b)));
        return ts_tmp_end(mark, ts_select(column, -1, 0));
    }
    if (ts_rank(a) == 2 && ts_rank(b) > 2)
        return ts_tmp_end(mark, solve_together(op, attrs, a, b));
    return ts_tmp_end(mark, TS_APPLY(op, attrs, a, b));
}
