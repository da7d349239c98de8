// Finding and counting values. Elements are equal and ordered as for sorting, so NaN equals NaN.
#ifndef TENSOR_OPS_REDUCE_SEARCH_H
#define TENSOR_OPS_REDUCE_SEARCH_H

#include "tensor/graph/op.h"

// The distinct elements in rising order; for each element of x, its position among them; and how often each occurs.
// It needs the value of x.
bool ts_unique(Tensor *x, Tensor **values, Tensor **inverse, Tensor **counts);

// For each element of x, its first position in the vector `values`, or `missing`.
Tensor *ts_index_of(Tensor *values, Tensor *x, int64_t missing);

// For each element of x, how many elements of the sorted vector come before it.
Tensor *ts_searchsorted(Tensor *sorted, Tensor *x);

// How often each number from 0 to length - 1 occurs; any other is an error. A negative length stands for the least
// that will do, which needs the value of `ids`.
Tensor *ts_bincount(Tensor *ids, int64_t length);

// The edges of equal bins from range[0] to range[1] or, if `range` is NULL, from the least to the greatest element.
Tensor *ts_histogram_edges(Tensor *x, int64_t bins, Tensor *range);

// How many elements lie in each bin. A bin includes its lower edge, and the last one its upper edge too.
Tensor *ts_histogram(Tensor *x, Tensor *edges);

#endif
