// Trees whose leaves have one length along their first axis, taken as rows; and the way back from rows to a tree.
#ifndef STDLIB_DATASETS_ROWS_H
#define STDLIB_DATASETS_ROWS_H

#include "stdlib/datasets/dataset.h"

// Checks that the tree has rows. A leaf that is none is none in every row.
bool rows_count(Value tree, int64_t *count);

Value rows_at(Value tree, int64_t position);

// The rows whose numbers are given, as unboxed integers. It is a view if they are consecutive.
Value rows_gather(Value tree, const Value *numbers, size_t count);

// The tree behind a numbered dataset, borrowed.
Value rows_behind(const Dataset *dataset);

// As tree_stack. If the trees do not fit together, `*misfit` is the position of the first that differs from the first.
// The error then ends with the hint.
Value rows_stack(const Value *trees, size_t count, const char *hint, int64_t *misfit);

// Stacks the elements in PASS_STATE, for a stage with ROLE_GATHERS. They must be the latest that it took.
Value pass_stack(Pass *pass, const char *hint);

#endif
