// What both readers of tables say about what they skipped, doubted or could not read.
#ifndef TENSOR_FORMATS_TABLES_MESSAGES_H
#define TENSOR_FORMATS_TABLES_MESSAGES_H

#include "tensor/formats/tables/layout.h"

// For a row that does not fit the layout.
bool ts_fail_ragged(const TableLayout *layout, const TableScanner *scanner);

// Of titles, of a comment above the table, and of a header that is in doubt.
void ts_warn_of_layout(const Input *input, const TableLayout *layout);

// Of the lines that skipped.h notices: a comment, and an empty row between others.
void ts_warn_of_comment(const Input *input, int64_t line);
void ts_warn_of_gaps(const Input *input, const TableLayout *layout, int64_t line);

void ts_warn_of_total(const Input *input, int64_t line);

// Of a column, counted from 0, whose integers are too long for the floats that they become.
void ts_warn_of_rounding(const Input *input, size_t column, bool row_by_row);

#endif
