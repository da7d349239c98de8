// Finding the groups of a table: the rows that agree in all of some columns.
#ifndef TENSOR_TABLES_GROUPS_H
#define TENSOR_TABLES_GROUPS_H

#include "tensor/core/tensor.h"

// Groups are numbered in the order of their first rows.
typedef struct {
    Tensor *ids;   // i32: the group of each row
    Tensor *first; // i32: the first row of each group
    Tensor *sizes; // weak i64: the number of its rows
} Groups;

// The keys are at least one vector, of one length and not complex. NaNs agree with each other, and so do the two zeros.
// The caller frees the groups, also after a failure.
bool ts_find_groups(Tensor *const *keys, size_t count, Groups *groups);
void ts_groups_free(Groups *groups);

#endif
