// What the tests of the rules of table detection share. Each result lasts until the next call that gives its type.
#ifndef TESTS_UNIT_TENSOR_FORMATS_TABLES_H
#define TESTS_UNIT_TENSOR_FORMATS_TABLES_H

#include "tensor/formats/tables/layout.h"
#include "tests/unit/test.h"

// Options are then worded as `<no_quote>` and the like, and warnings are kept.
void use_test_host(Input *input);

// The last warning, and how many there have been.
extern char last_warning[TS_MESSAGE_MAX];
extern int warning_count;

// The caller frees it.
TableScanner scanner_of(const char *text, char delimiter);

const TableSample *sample_of(const char *text, char delimiter);

// The cells of one line.
const TableCell *cells_of(const char *line, char delimiter);

static inline const TableCell *cell_of(const char *text) {
    return cells_of(text, NO_DELIMITER);
}

// The evidence of cells that are separated by semicolons.
Evidence evidence_of_cells(const char *line);

// A layout with one row of values below its first row, before the header is detected.
TableLayout *layout_above(const char *values, char delimiter);

#endif
