// Rows and columns of elements, aligned, with the middle left out where they do not fit the terminal.
#ifndef INTERPRETER_DISPLAY_GRID_H
#define INTERPRETER_DISPLAY_GRID_H

#include "interpreter/display/terminal.h"
#include "interpreter/values/value.h"

enum { GRID_MAX_COLUMNS = 64, GRID_EXACT = 0 };

// Either the vectors of a table, or a tensor's elements in row-major order from `first` on, of which the last row may
// be short. The tensors must have their data.
typedef struct {
    const Record *table;
    const Tensor *tensor;
    int64_t first;
    int64_t rows, columns;
    int64_t row_numbering; // what the number before a row grows by
    int max_rows;
    int indent;
    int digits; // the significant digits of a float, or GRID_EXACT
} Grid;

// Whether every column can be shown.
bool grid_fits(const Grid *grid, const Terminal *terminal);

void grid_write(const Grid *grid, const Terminal *terminal, Sink *out);

#endif
