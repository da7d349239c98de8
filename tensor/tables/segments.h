// Work on all groups at once. `ids` has the group of each row, which is below `count`. A *segment* is a group's part of
// a vector in which the groups follow one another.
#ifndef TENSOR_TABLES_SEGMENTS_H
#define TENSOR_TABLES_SEGMENTS_H

#include "tensor/core/tensor.h"

// The rows, segment by segment and each in its own order. `starts`, if not NULL, gets the `count` + 1 bounds.
Tensor *ts_rows_by_group(const Tensor *ids, int64_t count, int32_t *starts);

// The last row of each group. None is empty.
Tensor *ts_last_rows(const Tensor *ids, int64_t count);

// An f64 vector, segment by segment and each sorted, with NaN last.
Tensor *ts_sort_segments(const Tensor *x, const Tensor *ids, int64_t count);

typedef struct {
    bool greatest;
    bool skips_gaps; // otherwise a gap is more extreme than anything
} Extreme;

// For each group, the first row at which a vector of real numbers or datetimes is least or greatest. None is empty.
Tensor *ts_extreme_rows(const Tensor *x, const Tensor *ids, int64_t count, Extreme extreme);

#endif
