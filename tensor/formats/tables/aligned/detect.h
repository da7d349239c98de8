// Detecting a table that a command has lined up with spaces below a header, as `df`, `ps`, `free` and `docker ps` do.
//
// Its cells may have spaces in them, or be empty, so no delimiter splits it evenly. It is looked for only where none
// does, and the rules are strict, since the same text could be prose, a log or a ragged table.
#ifndef TENSOR_FORMATS_TABLES_ALIGNED_DETECT_H
#define TENSOR_FORMATS_TABLES_ALIGNED_DETECT_H

#include "tensor/formats/tables/aligned/survey.h"

// The rules for the first line.

// It has two or more words, none of which is a number, starts with a quote, or has a tab or other delimiter.
bool ts_may_head_aligned_table(const char *line, const char *end);

// The rules for cells that are told apart by their places.

// Each cell starts or ends where its name does. Where no cell before the last is empty, three in four will do.
bool ts_cells_are_flush(const AlignedSurvey *survey);

// A value that is too wide pushes the next ones across a gutter, as in `ps`. That makes one field of several columns:
// its name has a wide space in it, or every cell has one, or as many words as the name does.
bool ts_has_merged_columns(const AlignedSurvey *survey, const Alignment *alignment);

// A cell has several numbers, or the last column lacks one of its numbers, because rows are ragged. Below a
// header with no name for their labels, rows may be short, as `Swap:` is.
bool ts_is_ragged_numbers(const AlignedSurvey *survey);

// The header is in capitals, or some name stands above nothing but amounts. The lines of a log have neither.
bool ts_names_its_columns(const AlignedSurvey *survey);

// The rules for cells that are told apart by counting words.

// The last column takes the rest of each line. That needs a column of numbers, text at the start of the rest, and a
// sign that no earlier cell has spaces: amounts just before it, or that it never starts before its name. The header
// must be padded, in capitals or above paths, as a title is not.
bool ts_last_column_takes_rest(const AlignedSurvey *survey);

// Each row is a label that ends in a colon, and then amounts, which in some row are as many as the names.
bool ts_has_labelled_amounts(const AlignedSurvey *survey);

// All the rules together. If they hold for the text from the sample's first row on, it is sampled again as such a
// table. `is_even` says that a delimiter splits all its rows alike.
bool ts_detect_alignment(TableScanner *scanner, const TableOptions *options, bool is_even, TableSample *sample);

#endif
