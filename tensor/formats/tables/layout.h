// A table's layout, detected from its first rows. Reading it whole and reading it row by row both start from this.
//
// Detection goes in steps: the delimiter (delimiter.h), the titles (titles.h), any alignment or row names (aligned/),
// the number of columns, the evidence of their cells (cell.h), the header (header.h), and their dtypes (column.h). Each
// guess on the way is a function of its own, with a test in tests/unit/tensor/formats/.
#ifndef TENSOR_FORMATS_TABLES_LAYOUT_H
#define TENSOR_FORMATS_TABLES_LAYOUT_H

#include "tensor/formats/tables/column.h"
#include "tensor/formats/tables/sample.h"

// Detection looks at MIN_DETECTION_BYTES, and at more until it has MIN_DETECTION_ROWS. Past MAX_DETECTION_BYTES, two
// rows will do.
enum { MIN_DETECTION_BYTES = 1 << 16, MAX_DETECTION_BYTES = 1 << 22, MIN_DETECTION_ROWS = 32 };

// count <= first_row_width <= max_width, and they are 0 if there is no row at all.
typedef struct {
    const ReaderHost *host;
    Dialect dialect;
    DecimalOption decimal; // which marks are possible
    bool header;

    size_t count;           // of the table's columns
    size_t first_row_width; // after the first `count` of these cells, the rest were empty in every row seen
    size_t max_width;       // a row may have up to this many cells, if the extra ones are empty
    TableColumn *columns;   // `first_row_width` of them

    size_t start; // the offset of the first row of values
    int64_t line; // and its line
    size_t rows;  // of values, in the text seen

    String *top; // the first cell of a single column of text, if nothing says whether that is a header

    // For the warnings. A line is 0 if there is none.
    int64_t first_title, last_title;
    char absent_delimiter;      // one that the text seen does not have, and so would leave its lines whole
    bool titles_fit;            // the first has as many cells as the table
    int64_t doubtful_comment;   // it was skipped as a comment, but may be the header
    int64_t fitting_comment;    // it lies above the table, and would do as its first row
    bool doubtful_values;       // the first row of values may be a header
    int64_t doubtful_names;     // it was taken for the header, but may be values
    int64_t doubtful_row_names; // it was taken for a header without a name for the first column, but may be a title
    size_t surveyed;            // the rows that were compared with the first
    int64_t echo;               // the first of them that has a text like that of the first
} TableLayout;

// The rules.

// Sets the layout's three widths from the rows of the table. Delimiters that end every row make no columns, and the
// first row may be without them.
void ts_count_columns(TableLayout *layout, const RowSummary *rows, size_t count);

// Whether a `#` line within the table is a comment. It is if the first column is numeric, as no cell can then start so.
bool ts_allows_comments(const TableLayout *layout, const TableCell *first_cell);

// Whether the first filled cell of the scanner's row labels it as a total.
bool ts_row_is_total(const TableScanner *scanner);

// Whether the cells, one for each column, are the names in the layout's header.
bool ts_are_names(const TableLayout *layout, const TableCell *cells);

// Whether the scanner's row, which fits the layout, is the header again. One length rules out nearly every row.
static inline bool ts_row_is_header(const TableLayout *layout, const TableScanner *scanner) {
    size_t last = layout->count - 1;
    if (!layout->header || scanner->cells[last].length != layout->columns[last].name->length)
        return false;
    return ts_are_names(layout, scanner->cells);
}

// Whether the columns make one tensor, as several numeric ones without a header do.
bool ts_is_matrix(const TableLayout *layout);

// Whether the scanner's row has a cell for each column, and nothing beyond them.
static inline bool ts_row_fits(const TableLayout *layout, const TableScanner *scanner) {
    for (size_t i = layout->count; i < scanner->count; i++)
        if (i >= layout->max_width || scanner->cells[i].length > 0)
            return false;
    return scanner->count >= layout->count;
}

// Whether more text would not change the layout much.
bool ts_layout_is_settled(const TableLayout *layout, const Input *input);

// All the rules together. This detects the layout of the text in the window, in place of what `layout` held, which at
// first is zeros. Until the input ends, there may be no rows yet.
bool ts_detect_layout(const Input *input, const TableOptions *options, TableLayout *layout);
void ts_layout_free(TableLayout *layout);

#endif
