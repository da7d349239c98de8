// Weighted links between the rows of two matrices. The two operations are each other's gradients, and neither gathers.
//
// `from` and `to` are i64 vectors of row numbers that are trusted to be in range. A link with -1 at either end is left
// out.
#ifndef TENSOR_OPS_NN_ROW_LINKS_H
#define TENSOR_OPS_NN_ROW_LINKS_H

#include "tensor/graph/op.h"

// A matrix of `height` rows, with weights[k] * x[from[k]] added to row to[k].
Tensor *ts_spread_rows(Tensor *x, Tensor *weights, Tensor *from, Tensor *to, int64_t height);

// The vector of the dot products of a[from[k]] and b[to[k]].
Tensor *ts_dot_rows(Tensor *a, Tensor *b, Tensor *from, Tensor *to);

#endif
