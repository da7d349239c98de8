#include "tensor/ops/index/sparse.h"

#include <inttypes.h>
#include <string.h>

#include "tensor/backend/cpu/kernels/elementwise.h"
#include "tensor/backend/cpu/kernels/kernels.h"
#include "tensor/ops/elementwise/formula.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/sort.h"
#include "tensor/ops/shape/join.h"
#include "tensor/ops/shape/view.h"

enum { NO_ROW = -1 };

static bool sparse_infer(const Call *call, TensorType *out) {
    const Tensor *rows = call->in[1];
    *out = (TensorType){ts_type(rows), rows->shape};
    out->shape.dim[0] = *(const int64_t *)call->attrs;
    return true;
}

static void add_row(DType dtype, char *total, const char *row, int64_t width) {
    if (!ts_is_half(dtype)) {
        ts_kernels->elementwise->loop[dtype][IR_ADD](total, total, row, NULL, width);
        return;
    }
    for (int64_t at = 0; at < width * ts_dtype_size(dtype); at += ts_dtype_size(dtype))
        ts_store_f64(dtype, total + at, ts_load_f64(dtype, total + at) + ts_load_f64(dtype, row + at));
}

static bool sparse_run(const Call *call, Tensor *out) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t width = out->size / ts_dim(out, 0), row_bytes = width * ts_dtype_size(out->dtype);
    memset(out->data, 0, ts_bytes(out));
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] != NO_ROW)
            add_row(out->dtype, out->data + ids[k] * row_bytes, call->in[1]->data + k * row_bytes, width);
    return true;
}

static Tensor *sparse_reverse(Tensor *y, Tensor *dy, int i) {
    Tensor *ids = ts_sparse_ids(y);
    if (y->size == 0)
        return ts_zeros_like(ts_input(y, i));
    Shape column = y->shape;
    for (int axis = 0; axis < column.rank; axis++)
        column.dim[axis] = axis == 0 ? ids->size : 1;
    Tensor *left_out = ts_tmp(ts_reshape(ts_tmp(ts_equal(ids, ts_tmp(ts_int(NO_ROW)))), &column));
    return ts_where(left_out, tmp_number(dy, 0), ts_tmp(ts_gather(dy, ids, 0)));
}

const Op ts_op_sparse = {.name = "sparse",
                         .label = "to_dense",
                         .attrs_size = sizeof(int64_t),
                         .infer = sparse_infer,
                         .run = sparse_run,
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

// A graph can run a gradient before the lookup that would have refused its ids, or without that lookup.
static bool add_rows_check(const Call *call) {
    const int64_t *ids = (const void *)call->in[0]->data;
    int64_t height = *(const int64_t *)call->attrs;
    for (int64_t k = 0; k < call->in[0]->size; k++)
        if (ids[k] < NO_ROW || ids[k] >= height)
            return ts_fail("row %" PRId64 " is out of range for a table of %" PRId64 " rows", ids[k], height);
    return true;
}

// The same operation, but checked, computed at once and not known as sparse.
TS_OP(add_rows_op) = {.name = "to_dense",
                      .attrs_size = sizeof(int64_t),
                      .infer = sparse_infer,
                      .check = add_rows_check,
                      .run = sparse_run,
                      .keeps = KEEP_INPUT(0),
                      .reverse = sparse_reverse,
                      .linear = true};

Tensor *ts_to_dense(Tensor *x) {
    return ts_is_sparse(x) ? TS_APPLY(&add_rows_op, ts_attrs(x), ts_sparse_ids(x), ts_sparse_values(x)) : ts_retain(x);
}

Tensor *ts_sparse_add(Tensor *a, Tensor *b) {
    TmpMark mark = ts_tmp_mark();
    Tensor *ids = ts_tmp(ts_concat((Tensor *[]){ts_sparse_ids(a), ts_sparse_ids(b)}, 2, 0));
    Tensor *rows = ts_tmp(ts_concat((Tensor *[]){ts_sparse_values(a), ts_sparse_values(b)}, 2, 0));
    return ts_tmp_end(mark, ts_sparse(ids, rows, ts_dim(a, 0)));
}

static bool group_infer(const Call *call, TensorType *out) {
    *out = (TensorType){ts_strong(TS_I64), *TS_SHAPE(2, call->in[0]->size)};
    return true;
}

// From the ids and the order that sorts them: the distinct ids, and for each id its position among those.
static bool group_run(const Call *call, Tensor *out) {
    int64_t count = call->in[0]->size, found = 0;
    const int64_t *ids = (const void *)call->in[0]->data, *order = (const void *)call->in[1]->data;
    int64_t *distinct = (void *)out->data, *positions = distinct + count;
    for (int64_t k = 0; k < count; k++) {
        int64_t id = ids[order[k]];
        if (id != NO_ROW && (found == 0 || distinct[found - 1] != id))
            distinct[found++] = id;
        positions[order[k]] = id == NO_ROW ? NO_ROW : found - 1;
    }
    while (found < count)
        distinct[found++] = NO_ROW;
    return true;
}

TS_OP(group_op) = {.name = "group_ids", .infer = group_infer, .run = group_run};

Tensor *ts_sparse_merge(Tensor *x) {
    Tensor *ids = ts_sparse_ids(x);
    if (ids->size <= 1)
        return ts_retain(x);
    TmpMark mark = ts_tmp_mark();
    Tensor *groups = ts_tmp(TS_APPLY(&group_op, NULL, ids, ts_tmp(ts_argsort(ids, 0, false))));
    Tensor *sums = ts_tmp(TS_APPLY(&add_rows_op, &ids->size, ts_tmp(ts_select(groups, 0, 1)), ts_sparse_values(x)));
    return ts_tmp_end(mark, ts_sparse(ts_tmp(ts_select(groups, 0, 0)), sums, ts_dim(x, 0)));
}

bool ts_sparse_rows(Tensor *x, Tensor **ids, Tensor **rows) {
    TmpMark mark = ts_tmp_mark();
    Tensor *merged = ts_tmp(ts_sparse_merge(x));
    Tensor *all_ids = merged ? ts_tmp(ts_values(ts_sparse_ids(merged))) : NULL;
    *ids = *rows = NULL;
    if (all_ids) {
        int64_t count = 0;
        while (count < all_ids->size && ts_load_i64(TS_I64, ts_element(all_ids, count)) != NO_ROW)
            count++;
        *ids = ts_slice(all_ids, 0, 0, count, 1);
        *rows = *ids ? ts_slice(ts_sparse_values(merged), 0, 0, count, 1) : NULL;
    }
    ts_tmp_end(mark, NULL);
    if (!*rows) {
        ts_release(*ids);
        *ids = NULL;
    }
    return *rows;
}
