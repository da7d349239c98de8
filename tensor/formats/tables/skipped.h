// Noticing lines that the readers skip, though they may have been meant as rows. Each gets a warning.
#ifndef TENSOR_FORMATS_TABLES_SKIPPED_H
#define TENSOR_FORMATS_TABLES_SKIPPED_H

#include "tensor/formats/tables/layout.h"

// The rules.

// Whether a line without a filled cell stands for a row of gaps: it has delimiters, or the table has only one column.
static inline bool ts_may_be_gaps(const TableLayout *layout, const TableScanner *blank) {
    return layout->count == 1 || blank->count > 1;
}

// Whether what follows the `#` of a comment would do as a row. After a blank, as in `# see x, y`, only a number shows
// that it is more than prose.
bool ts_comment_fits(const TableLayout *layout, const TableScanner *rest, bool after_blank);

// Applies that rule to the comment that a scanner has just passed. If it holds, `*line` is set to the comment's.
bool ts_check_comment(const TableLayout *layout, const TableScanner *scanner, int64_t *line);

// Likewise for the comments from the scanner's place up to `end`, until one is noted in the layout.
bool ts_check_comments_above(TableLayout *layout, TableScanner *scanner, const char *end);

#endif
