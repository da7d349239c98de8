// Taking rows of a column. `rows` is an i32 tensor of any shape, which takes the place of the column's first axis, and
// all its elements are in range. Coded text stays coded.
#ifndef TENSOR_TABLES_ROWS_H
#define TENSOR_TABLES_ROWS_H

#include "tensor/core/tensor.h"

// If the column has not been read from its file yet, this waits for the result's first use too. So a column that passes
// through filters and joins, and is never used, is never read.
Tensor *ts_take_rows(Tensor *column, Tensor *rows);

// Always waits for the first use, and holds the column until then.
Tensor *ts_take_rows_later(Tensor *column, Tensor *rows);

#endif
