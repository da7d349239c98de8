// Doubts about whether the first row is a header. They change nothing, and only lead to a warning.
//
// As in header.h, the rules look at the cells of the first row, and at what the layout's columns say of the others.
#ifndef TENSOR_FORMATS_TABLES_DOUBTS_H
#define TENSOR_FORMATS_TABLES_DOUBTS_H

#include "tensor/formats/tables/layout.h"

// Compares the first rows below the one that the scanner holds with that row. It fills in the layout's `surveyed` and
// `echo`, and each column's `integers` and `near_top`.
bool ts_survey_columns(TableLayout *layout, const TableScanner *top);

// The rules for a row that was read as values.

// The row ends in two or more years that follow one another.
bool ts_has_year_labels(const TableLayout *layout, const TableCell *cells);

// The row ends in the 0, 1, 2 that pandas writes over unnamed columns: after the empty cell above its index, or above
// fractions.
bool ts_has_pandas_labels(const TableLayout *layout, const TableCell *cells);

// All the row's numbers are years or dates such as 202403, and hardly any below them are of their size.
bool ts_has_dates_above_other_numbers(const TableLayout *layout, const TableCell *cells);

// After a label, the row has only rising numbers: integers above fractions, fractions above integers, or many integers
// that count up by one.
bool ts_has_rising_labels(const TableLayout *layout, const TableCell *cells);

// The row has `true` or `false` above a column of numbers, as a table of counts does.
bool ts_has_truth_above_numbers(const TableLayout *layout, const TableCell *cells);

// The rule for a row that was taken for a header, besides that it has an echo.

// It has a number above numbers, and either starts with one or has only marks such as `?` for its text.
bool ts_has_values_among_names(const TableLayout *layout, const TableCell *cells);

// All the rules together, for the row that the scanner holds. They set the layout's doubts.
bool ts_doubt_values(TableLayout *layout, const TableScanner *top);
bool ts_doubt_names(TableLayout *layout, const TableScanner *top);

#endif
