// The first rows of a text, and what they say of its delimiter and of where its table starts.
#ifndef TENSOR_FORMATS_TABLES_SAMPLE_H
#define TENSOR_FORMATS_TABLES_SAMPLE_H

#include "tensor/formats/tables/column.h"

enum { SAMPLE_ROWS = 1000 };

typedef struct {
    const char *start;
    const char *comment; // the line just above, if that is one
    int64_t line;
    size_t width;
    size_t reach; // the cells up to the last one that is filled
    size_t filled, texts, numbers;
    bool first_filled;
    bool after_blank;
} RowSummary;

typedef struct {
    Dialect dialect;
    RowSummary rows[SAMPLE_ROWS]; // without blank lines, comments and rules
    size_t count;
    size_t width; // the commonest above 1, if there is one
    bool broken;  // a quote that nothing closes ended it
    bool ruled;   // it has a line such as `|---|---|`
} Sample;

// Samples the scanner's text with the delimiter that suits it best, or with the one in the options.
bool ts_take_sample(Scanner *scanner, const TableOptions *options, Sample *sample);

// How many rows at the top are titles.
size_t ts_count_titles(const Sample *sample, HeaderOption header);

// Which decimal marks are possible.
DecimalOption ts_possible_decimal(const TableOptions *options, char delimiter);

#endif
