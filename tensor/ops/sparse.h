// Tensors of which only some rows are stored, as the gradient of a large table is.
//
// A sparse tensor is a lazy operation on (ids, rows), so any operation can take it and gets the dense value. ts_add of
// two sparse tensors, and ts_mul, ts_div, ts_scale and ts_neg with a single number, keep it sparse.
#ifndef TENSOR_OPS_SPARSE_H
#define TENSOR_OPS_SPARSE_H

#include "tensor/graph/op.h"

// A tensor of `height` rows that is zero but for rows[k] added to row ids[k]. `ids` is an i64 vector; it may repeat and
// be unsorted, and -1 marks a row to leave out. The ids are trusted to be below `height`.
Tensor *ts_sparse(Tensor *ids, Tensor *rows, int64_t height);

bool ts_is_sparse(const Tensor *x);
Tensor *ts_to_dense(Tensor *x);

// The parts as they were given, borrowed.
static inline Tensor *ts_sparse_ids(const Tensor *x) {
    return ts_input(x, 0);
}

static inline Tensor *ts_sparse_values(const Tensor *x) {
    return ts_input(x, 1);
}

// The sorted, distinct ids and the sum of the rows of each. It needs the values of the ids.
bool ts_sparse_rows(Tensor *x, Tensor **ids, Tensor **rows);

#endif
