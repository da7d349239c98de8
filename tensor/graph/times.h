// What a datetime tensor converts to and from: text, and the integers that it is made of.
//
// Datetimes are no numbers, so ts_convert refuses to make numbers of them, and ts_apply lets them only into operations
// that move, choose or compare elements. All else is a formula over their *ticks*, and anything that has none fails.
#ifndef TENSOR_GRAPH_TIMES_H
#define TENSOR_GRAPH_TIMES_H

#include "tensor/graph/op.h"

static inline bool ts_is_time(const Tensor *x) {
    return x && x->dtype == TS_DATETIME;
}

// The microseconds since 1970 as a strong i64, in which a gap is the least; and back.
Tensor *ts_ticks(Tensor *times);
Tensor *ts_from_ticks(Tensor *ticks);

// ISO 8601, as ts_parse_time and ts_format_time have it, but a gap gives "". These need the values.
Tensor *ts_times_from_text(Tensor *text);
Tensor *ts_text_from_times(Tensor *times);

// Fails with the error for datetimes that are used as numbers.
bool ts_fail_times_as_numbers(const Tensor *times);

// Fails if a primitive that computes has a datetime among its inputs.
bool ts_check_times_only_move(const Call *call);

#endif
