// The first rows of a text as one alignment splits them, counted up for the rules in detect.h.
#ifndef TENSOR_FORMATS_TABLES_ALIGNED_SURVEY_H
#define TENSOR_FORMATS_TABLES_ALIGNED_SURVEY_H

#include "tensor/formats/tables/sample.h"

// Each count is of the column's cells below the header.
typedef struct {
    TableCell name;
    size_t filled;
    size_t numbers;
    size_t amounts;      // they start with a digit, as `9%`, `1.5G` and `0:07` do, or are `-`
    size_t paths;        // they start with a slash
    size_t labels;       // they end with a colon
    size_t flush;        // they start or end where the name does
    size_t early;        // they start before the name
    size_t phrases;      // they have several words
    size_t spread;       // they have two spaces in a row
    size_t number_lists; // they have several words, and start with a number
    size_t counted;      // and of those, the ones that end with a number too
    size_t as_wordy;     // they have no fewer words than the name
} AlignedColumn;

typedef struct {
    size_t count, rows;
    AlignedColumn columns[MAX_ALIGNED_COLUMNS];
    bool ragged;                     // a row lacks cells or crosses a gutter, or has only one cell
    bool padded_header, padded_rows; // such a line has two spaces between words, or a row is indented differently
} AlignedSurvey;

// Surveys the scanner's text, whose first line is the header, and leaves the scanner where it was.
bool ts_survey_alignment(TableScanner *scanner, const Alignment *alignment, AlignedSurvey *survey);

#endif
