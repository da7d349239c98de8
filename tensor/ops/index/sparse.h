// Tensors of which only some rows are stored, as the gradient of a large table is.
//
// A sparse tensor is a lazy operation on (ids, rows), so any operation can take it and gets the dense value. ts_add of
// two sparse tensors, and ts_mul, ts_div and ts_neg with a single number, keep it sparse.
#ifndef TENSOR_OPS_INDEX_SPARSE_H
#define TENSOR_OPS_INDEX_SPARSE_H

#include "tensor/graph/op.h"

// A tensor of `height` rows that is zero but for rows[k] added to row ids[k]. `ids` is an i64 vector; it may repeat and
// be unsorted, and -1 marks a row to leave out. Only ts_to_dense checks that the ids are below `height`.
Tensor *ts_sparse(Tensor *ids, Tensor *rows, int64_t height);

extern const Op ts_op_sparse;

static inline bool ts_is_sparse(const Tensor *x) {
    return x && x->origin && ts_call(x)->op == &ts_op_sparse;
}

Tensor *ts_to_dense(Tensor *x);

// The sum of two sparse tensors of one shape.
Tensor *ts_sparse_add(Tensor *a, Tensor *b);

// A sparse tensor with the ids of x and other rows, which it takes over.
Tensor *ts_sparse_with_values(const Tensor *x, Tensor *rows);

// The parts as they were given, borrowed.
static inline Tensor *ts_sparse_ids(const Tensor *x) {
    assert(ts_is_sparse(x));
    return ts_input(x, 0);
}

static inline Tensor *ts_sparse_values(const Tensor *x) {
    assert(ts_is_sparse(x));
    return ts_input(x, 1);
}

// The same tensor with its ids sorted and distinct, and each row the sum of those that had its id. So that the parts
// keep their shapes, -1 and rows of zeros fill the end.
Tensor *ts_sparse_merge(Tensor *x);

// The parts of the merged tensor without that filling. It needs the values of the ids.
bool ts_sparse_rows(Tensor *x, Tensor **ids, Tensor **rows);

#endif
