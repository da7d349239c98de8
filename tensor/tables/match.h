// The heart of a join: the pairs of rows, one from each table, that are in the same group.
#ifndef TENSOR_TABLES_MATCH_H
#define TENSOR_TABLES_MATCH_H

#include "tensor/core/tensor.h"

// Two i32 vectors of rows, in the order of the left and then of the right.
typedef struct {
    Tensor *left, *right;
} RowPairs;

// The ids are groups below `count`. With `keeps_unmatched`, a left row without a partner is paired with -1. The caller
// releases the pairs, also after a failure.
bool ts_match_rows(const Tensor *left_ids, const Tensor *right_ids, int64_t count, bool keeps_unmatched,
                   RowPairs *pairs);

#endif
