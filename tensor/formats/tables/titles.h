// Detecting titles: the lines that people and reports put above a table.
//
// The surest sign is a header further down, with nothing but likely titles above it. Failing that, each line at the top
// is judged by itself. Rows are given by their positions in the sample.
#ifndef TENSOR_FORMATS_TABLES_TITLES_H
#define TENSOR_FORMATS_TABLES_TITLES_H

#include "tensor/formats/tables/sample.h"

// The rules for titles above a header.

// Whether a row is all text, and the row below has a cell under each of its names.
bool ts_may_be_header(const TableSample *sample, size_t row);

// A title fills fewer cells than the header. If the table is all text, it must start its line and fill at most half.
bool ts_is_sparser_than_header(const TableSample *sample, size_t row, size_t header);

// Split at blanks, a title is mostly words, and can have more of them than a table of numbers has columns.
bool ts_is_sentence_above_header(const TableSample *sample, size_t row, size_t header);

// Where no punctuation marks the cells, a title can be just as wide as the table. A blank line then tells them apart.
bool ts_is_set_off_from_header(const TableSample *sample, size_t row, size_t header);

// The rules for a title by itself. It is a row with some text, and never the last.

// It has fewer cells than the table, and fills fewer.
bool ts_is_short_title(const TableSample *sample, size_t row);

// A spreadsheet pads its title with delimiters, as in `Results,,`. With two columns, that could as well be a row with a
// gap, so a blank line must follow.
bool ts_is_padded_title(const TableSample *sample, size_t row);

// Split at blanks, it has more cells than the table, and a blank line follows.
bool ts_is_long_title(const TableSample *sample, size_t row);

// One longer row does not make titles of several cells out of all that is above it: that is a ragged table.
bool ts_is_ragged_rather_than_titled(const TableSample *sample, size_t titles);

// All the rules together: how many rows at the top are titles. At least one row is left.
size_t ts_count_titles(const TableSample *sample, HeaderOption option);

#endif
