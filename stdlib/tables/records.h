// Records as the rows of a table. A key that one of them lacks, or that is none, is a gap.
#ifndef STDLIB_TABLES_RECORDS_H
#define STDLIB_TABLES_RECORDS_H

#include "interpreter/values/value.h"

// A record of tensors of rank 1 or more and of one length, from a tuple of records, or from a record of columns and
// single values. A record that is such a table already is only retained. With no keys to be found, it is empty.
Value to_table(Value source);

// Likewise for a format that has only text in its cells. Every column is a vector, so each nested array is JSON text,
// booleans with gaps are words, and a column of nothing but gaps is empty text.
Value to_flat_table(Value source);

// Likewise for one record of a stream: a record of single values. `header` is the first such row, or none if this is.
// The result has its keys, and a value under any other is an error.
Value to_flat_row(Value record, Value header);

// Whether a value is a record, or a tuple of at least one record and of nothing else but nones. A writer of rows and
// columns converts such a value, if it cannot take it as it is.
bool is_made_of_records(Value value);

// As tree_stack, but with gaps. If the trees do not fit together even so, `*misfit` is the position of one at fault,
// and otherwise -1.
Value stack_with_gaps(const Value *trees, size_t count, int64_t *misfit);

#endif
