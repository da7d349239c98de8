// One table from several inputs, each of which has its own header, delimiter and order of columns.
//
// A column is judged on its cells in all of them. Each input starts from the evidence of the earlier ones, and adds its
// own. If that changes how the earlier ones would be read, as the first text in a column of `007`s does, the caller
// reads them again. Rows that were given out cannot be taken back, so for them it is an error.
//
// The decimal mark is the exception: no input changes the numbers that another has by itself.
#ifndef TENSOR_FORMATS_TABLES_KNOWN_H
#define TENSOR_FORMATS_TABLES_KNOWN_H

#include <limits.h>

#include "tensor/formats/tables/layout.h"

// What the inputs with one delimiter have shown of their decimal marks. They probably come from one program.
typedef struct {
    Evidence shown;
    String *with_commas; // the name of an input that has decimal commas
    String *in_doubt;    // of one in which a number such as `1.234` was read with a point, for lack of other evidence
    size_t position;     // that number's column, among the known ones
    char example[sizeof "-123.456"];
} KnownMarks;

// It starts zeroed, and the first input that has a row or a header fills it in.
struct KnownColumns {
    size_t count;
    Evidence *seen;
    String **names; // NULL without a header
    String *source; // the name of that first input
    char delimiter; // of a single column, whose other inputs are not to be split in another way; or 0

    // One column of text cannot show that it has a header, but a later input can.
    String *top;          // the first cell of such a column
    bool may_gain_header; // no row has been given out that it would change, but for lone ones that equal `top`

    KnownMarks marks[SCHAR_MAX + 1]; // by delimiter

    int64_t revision; // it grows when the inputs so far have to be read again
};

void ts_known_free(KnownColumns *known);

// For detection: what the earlier inputs say of the row that the scanner holds.
HeaderOption ts_expected_header(const KnownColumns *known, const TableLayout *layout, const TableCell *cells);

// Adds the known evidence to a layout's columns, and decides them again. It fails if they are other columns.
bool ts_recall_columns(const KnownColumns *known, TableLayout *layout);

// Adds the evidence of a layout to what is known. With `row_by_row`, it fails in place of a new revision.
bool ts_remember_columns(KnownColumns *known, const TableLayout *layout, const Input *input, bool row_by_row);

// Fails if, among the inputs with the layout's delimiter, one has decimal commas and another is in doubt. If the input
// is `finished`, so that no later row can settle a doubt, its marks are added to what is known.
bool ts_compare_marks(KnownColumns *known, const TableLayout *layout, const Input *input, bool finished);

#endif
