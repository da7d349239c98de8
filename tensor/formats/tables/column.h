// What a column is, from the evidence of all its cells.
#ifndef TENSOR_FORMATS_TABLES_COLUMN_H
#define TENSOR_FORMATS_TABLES_COLUMN_H

#include "tensor/core/text/utf8.h"
#include "tensor/formats/tables/cell.h"

typedef struct {
    String *name;
    int64_t shift; // from its position to the one that it has in the first of several inputs, which options count by
    Evidence seen;
    // The first cell of the sample that can be read two ways, for the message.
    char example[sizeof "-123,456"];
    int64_t example_line;
    // What ts_survey_columns counts: the integers, and those of them that are of the size of the first row's number.
    size_t integers, near_top;
    // What ts_decide_columns makes of the evidence.
    DType dtype;
    bool decimal_comma;
} TableColumn;

// Adds the evidence of a cell on a known line.
void ts_note_cell(TableColumn *column, const TableCell *cell, Evidence seen, int64_t line);

// For messages: a column's name in quotes or else its number, and a number of it that can be read two ways.
VisibleText ts_column_label(const String *name, size_t index);
const char *ts_doubtful_number(const TableColumn *column);

// The rules.

// Whether some column is all numbers, and has one that only a decimal comma explains. Those of the same table that do
// not show their own mark are then "among commas".
bool ts_shows_decimal_commas(const TableColumn *columns, size_t count);

// Whether a column has a number such as `1,5`, or among commas one such as `1.234.567`.
bool ts_has_decimal_comma(Evidence seen, bool among_commas);

// The narrowest of bool, i64, f64, datetime and str that holds every cell.
DType ts_column_dtype(Evidence seen, bool decimal_comma);

// Whether nothing in a numeric column tells a decimal mark from a thousands separator. `1,234` is always in doubt. A
// point is normally the decimal mark, so `1.234` is in doubt only among commas.
bool ts_is_ambiguous(const TableColumn *column, bool among_commas);

// All the rules together.

// Sets each column's dtype and decimal mark from what has been seen.
void ts_decide_columns(TableColumn *columns, size_t count, DecimalOption decimal);

// Fails if a column, as decided, can be read two ways.
bool ts_check_columns(const TableColumn *columns, size_t count, DecimalOption decimal, const ReaderHost *host);

#endif
