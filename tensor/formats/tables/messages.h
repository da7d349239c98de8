// What both readers of tables say about what they skipped, doubted or could not read.
#ifndef TENSOR_FORMATS_TABLES_MESSAGES_H
#define TENSOR_FORMATS_TABLES_MESSAGES_H

#include "tensor/formats/tables/layout.h"

// For a row that does not fit the layout.
bool ts_fail_ragged(const TableLayout *layout, const TableScanner *scanner);

// Of titles, and of a header that may have been missed.
void ts_warn_of_layout(const Input *input, const TableLayout *layout);

// Of a blank line between the values of a single column, which may have been meant as a gap.
void ts_warn_of_blank(const Input *input, int64_t line);

void ts_warn_of_total(const Input *input, int64_t line);

#endif
