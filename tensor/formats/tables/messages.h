// What both readers of tables say about what they skipped, doubted or could not read.
#ifndef TENSOR_FORMATS_TABLES_MESSAGES_H
#define TENSOR_FORMATS_TABLES_MESSAGES_H

#include "tensor/formats/tables/layout.h"

// How the host words the option that keeps a column as text.
OptionPhrase ts_text_option(const TableLayout *layout, size_t index, bool row_by_row);

// What a column that is not text holds: "numbers", "booleans" or "dates".
const char *ts_kind_of_cells(Evidence seen);

// For a row that does not fit the layout.
bool ts_fail_ragged(const TableLayout *layout, const TableScanner *scanner);

// Of titles, of a comment above the table, and of a header that is in doubt.
void ts_warn_of_layout(const Input *input, const TableLayout *layout);

// Of the lines that skipped.h notices: a comment, and an empty row between others.
void ts_warn_of_comment(const Input *input, int64_t line);
void ts_warn_of_gaps(const Input *input, const TableLayout *layout, int64_t line);

// Of a row that repeats the header.
void ts_warn_of_repeat(const Input *input, int64_t line);

// Of a last row that is labelled as a total. `ends_table` says that it is the last of a value that has rows to slice.
void ts_warn_of_total(const Input *input, int64_t line, bool ends_table);

// Of the first column whose integers are too long for the floats that they become. It says whether there is one.
bool ts_warn_of_rounding(const Input *input, const TableLayout *layout, bool row_by_row);

// Of what more rows have shown, after a pause made a reader settle on the `early` layout.
void ts_warn_of_haste(const Input *input, const TableLayout *early, const TableLayout *later);

#endif
