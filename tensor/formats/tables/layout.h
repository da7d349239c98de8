// A table's layout, detected from its first rows. Reading it whole and reading it row by row both start from this.
#ifndef TENSOR_FORMATS_TABLES_LAYOUT_H
#define TENSOR_FORMATS_TABLES_LAYOUT_H

#include "tensor/formats/tables/column.h"

// Detection looks at this much, or at more if that holds too few rows.
enum { LAYOUT_BYTES = 1 << 16, LAYOUT_MIN_ROWS = 32, LAYOUT_MAX_BYTES = 1 << 22 };

typedef struct {
    Dialect dialect;
    DecimalOption decimal; // which marks are possible
    bool header;
    Column *columns; // `declared` of them
    size_t count;
    size_t declared; // the cells of the first row: after the first `count`, they were empty in every row seen
    size_t widest;   // a row may have up to this many cells, if the extra ones are empty
    size_t start;    // the offset of the first row of values, and its line
    int64_t line;
    size_t rows;                     // of values, in the text seen
    int64_t first_title, last_title; // lines, or 0
    int64_t doubtful_comment;        // a line that was skipped as one but may be the header, or 0
    bool doubtful_values;            // the first row of values may be a header of numbers
} Layout;

// Detects the layout of the text in the window, in place of what `layout` held, which at first is zeros. Until the
// input ends, there may be no rows yet.
bool ts_detect_layout(const Input *input, const TableOptions *options, Layout *layout);
void ts_layout_free(Layout *layout);

// Whether more text would not change the layout much.
bool ts_layout_is_settled(const Layout *layout, const Input *input);

bool ts_fail_ragged(const Layout *layout, const Scanner *scanner);

// Whether the scanner's row has a cell for each column, and nothing beyond them.
static inline bool ts_row_fits(const Layout *layout, const Scanner *scanner) {
    for (size_t i = layout->count; i < scanner->count; i++)
        if (i >= layout->widest || scanner->cells[i].length > 0)
            return false;
    return scanner->count >= layout->count;
}

// Whether the first filled cell of the scanner's row labels it as a total.
bool ts_row_is_total(const Scanner *scanner);

// Where the warnings about one input go.
typedef struct {
    const TableOptions *options;
    const String *name;
} Warner;

TS_PRINTF(2) void ts_table_warn(Warner warner, const char *format, ...);
void ts_warn_of_layout(Warner warner, const Layout *layout);
void ts_warn_of_blank(Warner warner, int64_t line);
void ts_warn_of_total(Warner warner, int64_t line);

#endif
