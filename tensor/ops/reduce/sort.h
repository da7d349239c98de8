// Sorting, and what follows from the order of elements. NaN is greatest: see backend/primitives/reduce.h.
#ifndef TENSOR_OPS_REDUCE_SORT_H
#define TENSOR_OPS_REDUCE_SORT_H

#include "tensor/graph/op.h"

// These are stable, in both directions.
Tensor *ts_argsort(Tensor *x, int64_t axis, bool descending);
Tensor *ts_sort(Tensor *x, int64_t axis, bool descending);

// Parts of these along the last axis, for less work: the first `count` places of ts_argsort, and the places of ts_sort
// that are in the i64 vector `ranks`, for a real dtype. The caller sees to it that they are in range.
Tensor *ts_argsort_first(Tensor *x, int64_t count, bool descending);
Tensor *ts_sorted_at(Tensor *x, Tensor *ranks);

// The positions of the k greatest elements along the last axis, the greatest first and the lower first on ties.
Tensor *ts_top_positions(Tensor *x, int64_t k);

// The position of the first greatest or least element, or of the first NaN. With TS_FLAT for the axis, it is the
// position among all the elements.
#define TS_FLAT INT64_MIN
Tensor *ts_argmax(Tensor *x, int64_t axis);
Tensor *ts_argmin(Tensor *x, int64_t axis);

// These interpolate linearly, and give NaN if there is one or there are no elements. The shape of `q` comes first in
// the result's.
Tensor *ts_median(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_quantile(Tensor *x, Tensor *q, Axes axes);

// Likewise for the numbers that are not NaN, and NaN if there are none.
Tensor *ts_median_of_present(Tensor *x, Axes axes, bool keepdims);
Tensor *ts_quantile_of_present(Tensor *x, Tensor *q, Axes axes);

#endif
