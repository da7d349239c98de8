// Splitting text in memory into rows and cells. Plain numbers are converted on the way, so most bytes are seen once.
#ifndef TENSOR_FORMATS_TABLES_SCAN_H
#define TENSOR_FORMATS_TABLES_SCAN_H

#include "tensor/formats/tables/table.h"
#include "tensor/formats/text/number.h"

// As a delimiter: each line is one cell.
#define NO_DELIMITER '\n'

typedef struct {
    char delimiter; // a space stands for any run of blanks
    bool quote;
    bool comments; // a line that starts with `#` is no row
    bool framed;   // a bar starts each row, as in Markdown
} Dialect;

typedef struct {
    const char *text; // without the quotes or the spaces around it
    size_t length;
    bool escaped; // quotes in it are doubled
    bool plain;   // all of it is `number`
    ParsedNumber number;
} Cell;

typedef enum {
    SCAN_FAILED,
    SCAN_ROW,
    SCAN_BLANK, // nothing but blanks and delimiters
    SCAN_COMMENT,
    SCAN_RULE, // a line such as `|---|---|`, where bars are the delimiter
    SCAN_END,  // no whole line is left
} ScanResult;

typedef struct {
    const char *at, *end;
    bool final;    // nothing follows `end`
    int64_t line;  // the number of the one at `at`
    bool after_cr; // the text ended in a CR, so an LF that comes next belongs to it

    // The last row. In a blank one there may be no cells.
    Cell *cells;
    size_t count, capacity;
    int64_t row_line;

    Dialect dialect;
    uint8_t classes[256];
} Scanner;

// Each of these keeps what the other sets. A scanner starts zeroed.
void ts_scanner_set_dialect(Scanner *scanner, Dialect dialect);
void ts_scanner_set_text(Scanner *scanner, const char *text, size_t length, bool final, int64_t line);
void ts_scanner_free(Scanner *scanner);

ScanResult ts_scan_row(Scanner *scanner);

// The length of the error value, such as `#DIV/0!`, that is the first word of the text, or 0.
size_t ts_spreadsheet_error(const char *text, const char *end);

// Whether a spreadsheet would run the text as a formula, once any leading `'`s were taken off.
bool ts_is_formula(const char *text, size_t length);

// A cell's text as UTF-8, with its quoting undone. Outside TSV, so is the guard of a formula.
String *ts_cell_string(const Cell *cell, const Dialect *dialect);

#endif
