// Detecting a header that has no name for the first column, as R's `write.table` writes it above the row names.
//
// A title can also have one cell fewer than the rows below it, so there must be more to show for it.
#ifndef TENSOR_FORMATS_TABLES_ALIGNED_ROW_NAMES_H
#define TENSOR_FORMATS_TABLES_ALIGNED_ROW_NAMES_H

#include "tensor/formats/tables/sample.h"

typedef enum { NO_ROW_NAMES, LIKELY_ROW_NAMES, CERTAIN_ROW_NAMES } RowNames;

// The rules.

// The first row is text, and each row just below it has one cell more.
bool ts_has_short_header(const TableSample *sample);

// Whether the scanner's row reads as the start of a sentence: a capitalised word and one in lower case, or a delimiter
// with a space after it.
bool ts_is_like_sentence(const TableScanner *scanner);

// All the rules together. The first cells must also be unique, and be text, in quotes, or 1, 2, 3 and so on. It is
// certain if the names are in quotes, indented, or between tabs. If there are row names, the sample may be taken again
// with another delimiter.
bool ts_detect_row_names(TableScanner *scanner, const TableOptions *options, TableSample *sample, RowNames *found);

// Puts an empty cell before those of the header, which the scanner holds.
bool ts_add_row_names_cell(TableScanner *scanner);

#endif
