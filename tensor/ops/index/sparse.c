#include "tensor/ops/index/sparse.h"

#include "tensor/backend/primitives/index.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/reduce.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/ops/shape/view.h"

static bool sparse_infer(const Call *call, TensorType *out) {
    const Tensor *rows = call->in[1];
    *out = (TensorType){ts_type(rows), rows->shape};
    out->shape.dim[0] = *(const int64_t *)call->attrs;
    return true;
}

// It also serves add_rows_op, whose result is not sparse.
static Tensor *sparse_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *ids = ts_input(y, 0);
    if (y->size == 0)
        return ts_zeros_like(ts_input(y, i));
    Shape column = y->shape;
    column.dim[0] = ids->size;
    for (int axis = 1; axis < column.rank; axis++)
        column.dim[axis] = 1;
    Tensor *left_out = tmp_reshape(tmp_equal(ids, tmp_int(NO_ROW)), &column);
    Tensor *rows = ts_tmp(ts_gather(dy, ids, 0));
    return ts_where(left_out, tmp_number(dy, 0), rows);
}

const Op ts_op_sparse = {.name = "sparse",
                         .label = "to_dense",
                         .attrs_size = sizeof(int64_t),
                         .infer = sparse_infer,
                         .primitive = PRIM_ADD_ROWS,
                         .lazy = true,
                         .keeps = KEEP_INPUTS | KEEP_NODE,
                         .reverse = sparse_reverse,
                         .linear = true};
TS_REGISTER_OP(ts_op_sparse);

Tensor *ts_sparse(Tensor *ids, Tensor *rows, int64_t height) {
    return TS_APPLY(&ts_op_sparse, &height, ids, rows);
}

Tensor *ts_sparse_with_values(const Tensor *x, Tensor *rows) {
    Tensor *result = ts_sparse(ts_sparse_ids(x), rows, ts_dim(x, 0));
    ts_release(rows);
    return result;
}

// The same operation, but checked, computed at once and not known as sparse.
TS_OP(add_rows_op) = {.name = "to_dense",
                      .attrs_size = sizeof(int64_t),
                      .infer = sparse_infer,
                      .check = CHECK_ROW_IDS,
                      .primitive = PRIM_ADD_ROWS,
                      .keeps = KEEP_INPUT(0),
                      .reverse = sparse_reverse,
                      .linear = true};

Tensor *ts_to_dense(Tensor *x) {
    if (!ts_is_sparse(x))
        return ts_retain(x);
    return TS_APPLY(&add_rows_op, ts_attrs(x), ts_sparse_ids(x), ts_sparse_values(x));
}

Tensor *ts_sparse_add(Tensor *a, Tensor *b) {
    assert(ts_is_sparse(a) && ts_is_sparse(b) && ts_shape_equal(&a->shape, &b->shape));
    TmpMark mark = ts_tmp_mark();
    Tensor *ids = tmp_concat_pair(ts_sparse_ids(a), ts_sparse_ids(b), 0);
    Tensor *rows = tmp_concat_pair(ts_sparse_values(a), ts_sparse_values(b), 0);
    return ts_tmp_end(mark, ts_sparse(ids, rows, ts_dim(a, 0)));
}

static bool group_infer(const Call *call, TensorType *out) {
    out[0] = (TensorType){ts_strong(TS_I64), call->in[0]->shape};
    out[1] = out[0];
    return true;
}

TS_OP(group_op) = {.name = "group_ids", .results = ts_two_results, .infer = group_infer, .primitive = PRIM_GROUP_IDS};

Tensor *ts_sparse_merge(Tensor *x) {
    Tensor *ids = ts_sparse_ids(x);
    if (ids->size <= 1)
        return ts_retain(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *order = ts_tmp(ts_argsort(ids, 0, false));
    Tensor *groups = ts_tmp(TS_APPLY(&group_op, NULL, ids, order));
    Tensor *group_of_row = tmp_result(groups, 1);
    Tensor *sums = ts_tmp(TS_APPLY(&add_rows_op, &ids->size, group_of_row, ts_sparse_values(x)));
    return ts_tmp_end(mark, ts_sparse(tmp_result(groups, 0), sums, ts_dim(x, 0)));
}

// The ids and the rows of a merged tensor without the filling at their end, as a tuple.
static Tensor *tmp_filled_parts(Tensor *merged) {
    if (!merged)
        return NULL;
    Tensor *ids = ts_tmp(ts_computed(ts_sparse_ids(merged)));
    Tensor *filled = ts_tmp(ts_not_equal(ids, tmp_int(NO_ROW)));
    int64_t count;
    if (!ts_read_int(ts_tmp(ts_sum(filled, TS_EVERY_AXIS, false)), &count))
        return NULL;
    Tensor *parts[] = {tmp_slice(ids, 0, 0, count, 1), tmp_slice(ts_sparse_values(merged), 0, 0, count, 1)};
    return ts_tmp(ts_tuple(parts, 2));
}

bool ts_sparse_rows(Tensor *x, Tensor **ids, Tensor **rows) {
    TmpMark mark = ts_tmp_mark();
    Tensor *merged = ts_tmp(ts_sparse_merge(x));
    Tensor *parts = tmp_filled_parts(merged);
    *ids = ts_result(parts, 0);
    *rows = ts_result(parts, 1);
    ts_tmp_end(mark, NULL);
    return parts != NULL;
}
