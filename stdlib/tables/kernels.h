// The kernels of tensor/tables/, for tensors in any state.
#ifndef STDLIB_TABLES_KERNELS_H
#define STDLIB_TABLES_KERNELS_H

#include "interpreter/values/value.h"
#include "tensor/tables/groups.h"

// As ts_gather_rows, for positions from 0.
Tensor *take_rows(Tensor *column, Tensor *rows);

// Likewise for each tensor of a tree. The second leaves each column to its first use.
Value table_rows(Value table, Tensor *rows);
Value table_rows_later(Value table, Tensor *rows);

// Borrows the parts of what `_groups` gave.
Groups groups_of_record(Value groups);

#endif
