// Detecting the header, and naming the columns.
//
// The rules look at the cells of the first row, and at the evidence in the layout's columns, which by then holds all
// the other rows of the sample.
#ifndef TENSOR_FORMATS_TABLES_HEADER_H
#define TENSOR_FORMATS_TABLES_HEADER_H

#include "tensor/formats/tables/layout.h"

// The rules that find a header.

// Some column has text in the first row, and numbers, booleans or dates below it; or a date above those others.
bool ts_has_text_above_values(const TableLayout *layout, const TableCell *cells);

// A table of nothing but text is taken to have a header. One column of text is only a list, unless it is all gaps.
bool ts_is_table_of_text(const TableLayout *layout, const TableCell *cells);

// One text with nothing below it: the next row would show if it is a header. A line of a log, which starts with `[`,
// is none.
bool ts_may_be_lone_name(const TableLayout *layout, const TableCell *cells);

// Whether the `#` that starts a comment is itself the name of the first column, as in `#,name,x`.
bool ts_hash_is_a_name(const char *hash, char delimiter);

// Names the columns. An empty name becomes `column_N`, and a repeated one gets `_2`, `_3` and so on.
bool ts_name_columns(TableLayout *layout, const TableCell *cells);

// All the rules together, for the row that the scanner holds, which `first` describes. This sets the layout's names and
// doubts. `*is_header` says whether that row gave the names: they may also come from a comment above it.
bool ts_detect_header(TableLayout *layout, const TableScanner *scanner, const RowSummary *first, HeaderOption option,
                      bool *is_header);

#endif
