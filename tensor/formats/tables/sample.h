// The first rows of a text as one delimiter splits them, counted up for the rules of detection.
#ifndef TENSOR_FORMATS_TABLES_SAMPLE_H
#define TENSOR_FORMATS_TABLES_SAMPLE_H

#include "tensor/formats/tables/cell.h"

enum { MAX_SAMPLE_ROWS = 1000, MAX_TITLES = 64 };

typedef struct {
    const char *start;
    const char *comment; // the line just above, if that is one
    int64_t line;
    bool after_blank;  // the line just above is blank
    size_t width;      // how many cells it has
    size_t used_width; // the cells up to the last one that is filled
    size_t filled;     // the cells that are not empty
    size_t texts;      // with dates, which are text in any other file than a workbook
    size_t numbers;    // with booleans and codes
    bool first_filled, ends_in_number;
    bool tagged;  // it starts with `[`, as a line of a log does
    bool tag_cut; // and its first cell ends before the `]`
} RowSummary;

typedef struct {
    Dialect dialect;
    RowSummary rows[MAX_SAMPLE_ROWS]; // without blank lines, comments and ruled lines
    size_t count;
    size_t width;   // what ts_commonest_width gives: the table is taken to be this wide
    bool malformed; // a quote that nothing closes ended it
    bool ruled;     // it has a line such as `|---|---|`
} TableSample;

// The rules.

// Which decimal marks are possible: a comma that splits cells is not one, unless the options say so.
DecimalOption ts_possible_decimal(const TableOptions *options, char delimiter);

// The commonest width above 1, or else 1. Of widths that are as common, the first counts. But if each occurs once, the
// widest does, since a title comes before its table.
size_t ts_commonest_width(const TableSample *sample);

// Whether the whole text is lines such as `#ff0000`. With no table for them to be above, they are values, not comments.
bool ts_is_all_hash_values(const TableScanner *scanner);

// Whether a table with ruled lines also has a bar before its first column, which is then no delimiter.
bool ts_is_framed(const TableSample *sample);

// Whether all the rows are as wide as each other, and have several cells.
bool ts_is_even(const TableSample *sample);

// Samples the scanner's text in a dialect, to which it adds the options' gap, and leaves the scanner where it was.
bool ts_sample_dialect(TableScanner *scanner, const TableOptions *options, Dialect dialect, TableSample *sample);

// Likewise with one delimiter.
bool ts_take_sample(TableScanner *scanner, const TableOptions *options, char delimiter, TableSample *sample);

#endif
