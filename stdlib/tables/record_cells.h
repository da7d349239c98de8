// The values that records have under one key, and the column that they make.
#ifndef STDLIB_TABLES_RECORD_CELLS_H
#define STDLIB_TABLES_RECORD_CELLS_H

#include "interpreter/values/value.h"

// It starts zeroed. The values are borrowed and none is none: a row that has no cell is a gap. The rows rise.
typedef struct {
    Value *values;
    int64_t *rows;
    size_t count, capacity, rows_capacity;
} Cells;

// A none is left out.
bool cells_add(Cells *cells, int64_t row, Value value);
bool cells_add_items(Cells *cells, const Value *items, size_t count);
void cells_free(Cells *cells);

// The cells under each key of some records. It starts zeroed.
typedef struct {
    Value keys; // a record of nones, in order of first appearance
    Cells *cells;
    size_t count, capacity;
} Fields;

// Moves the cells that are records into `fields`, and leaves the others. The fields must be freed even if this fails.
bool cells_split_records(Cells *cells, Fields *fields);
void fields_free(Fields *fields);

// What `[…]` would make of the cells, with gaps between. There must be at least one.
Tensor *cells_stack(const Cells *cells, int64_t length);

// A column for any cells that are data: stacked if they are of one kind and shape, and otherwise text. `flat` is as
// for to_flat_table.
Tensor *cells_column(const Cells *cells, int64_t length, bool flat);

// The gap of a column of that type, of rank 0. For booleans and integers it is a weak f64.
Tensor *gap_of_type(ElementType type);

// x in a dtype that has a gap.
Tensor *widen_for_gaps(Tensor *x);

#endif
