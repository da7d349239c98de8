// What the functions on columns share. Their formulas are in columns.tsl.
#ifndef STDLIB_TABLES_COLUMNS_H
#define STDLIB_TABLES_COLUMNS_H

#include "interpreter/library/arguments.h"

extern const LibraryScript columns_script;

// Checks that the first argument is a tensor with rows, or else makes it a table.
bool arg_column_or_table(Invocation *call);

// A table's column, borrowed. If it has none of that name, this gives NULL, with an error that lists its columns.
const Value *find_column(const Record *table, const String *name);

// Calls the row's own function of columns.tsl on the first argument, or on each of its columns, and any second one.
Value columns_apply(Invocation *call);

#endif
