// Arithmetic on datetimes, and their order. Seconds are weak f64, in which a gap is NaN.
#ifndef TENSOR_OPS_ELEMENTWISE_TIMES_H
#define TENSOR_OPS_ELEMENTWISE_TIMES_H

#include "tensor/graph/times.h"

// `a + b` and `a - b`, where at least one is of datetime.
Tensor *ts_time_add(Tensor *a, Tensor *b);
Tensor *ts_time_sub(Tensor *a, Tensor *b);

// Seconds since 1970, and back, to the nearest microsecond.
Tensor *ts_time_seconds(Tensor *times);
Tensor *ts_time_from_seconds(Tensor *seconds);

// Strong i64 keys in the order of the times, in which a gap comes last as NaN does; and back. The first gives a tensor
// of any other dtype as it is.
Tensor *ts_tmp_time_keys(Tensor *x);
Tensor *ts_tmp_times_of_keys(Tensor *keys);

#endif
