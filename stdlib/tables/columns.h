// What the functions on columns share. Their formulas are in columns.tsl.
#ifndef STDLIB_TABLES_COLUMNS_H
#define STDLIB_TABLES_COLUMNS_H

#include "interpreter/library/arguments.h"

// Checks that the first argument is a tensor with rows, or else makes it a table.
bool arg_column_or_table(Invocation *call);

// Calls a function of columns.tsl.
Value columns_call(Vm *vm, const char *name, const Value *args, size_t count);

// Calls the row's own function of columns.tsl on the first argument, or on each of its columns, and any second one.
Value columns_apply(Invocation *call);

#endif
