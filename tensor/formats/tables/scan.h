// Splitting text in memory into rows and cells. Plain numbers are converted on the way, so most bytes are seen once.
#ifndef TENSOR_FORMATS_TABLES_SCAN_H
#define TENSOR_FORMATS_TABLES_SCAN_H

#include "tensor/formats/tables/table.h"
#include "tensor/formats/text/number.h"

// As a delimiter: each line is one cell.
#define NO_DELIMITER '\n'

enum { MAX_ALIGNED_COLUMNS = 64 };

// The characters of a line, counted from 0, among which a column's cells lie.
typedef struct {
    uint32_t start, end;
} AlignedField;

// How the cells of an aligned table are told apart: see aligned/detect.h.
typedef struct {
    enum {
        ALIGNED_BY_PLACE,     // each lies in its field
        ALIGNED_BY_WORDS,     // each is one word, but the last takes the rest of the line
        ALIGNED_AFTER_LABELS, // likewise, but only the rows that start with a word such as `Mem:` have a first cell
    } kind;
    size_t count; // of the columns, or 0 if the table is not aligned
    AlignedField fields[MAX_ALIGNED_COLUMNS];
} Alignment;

typedef struct {
    char delimiter; // a space stands for any run of blanks
    bool quote;
    bool comments;          // a line that starts with `#` is no row
    bool framed;            // a bar starts each row, as in Markdown
    const GapSpelling *gap; // or NULL
    Alignment alignment;
    size_t first_column, sheet_columns; // what each row of a sheet's transcript spans; or 0
} Dialect;

// What a cell is known to be, whatever its text looks like. Only those of a worksheet are text or times, and
// the `number` of a time has it as its integer.
typedef enum { CELL_UNTYPED, CELL_GAP, CELL_TEXT, CELL_TIME } CellType;

// It points into the scanner's text.
typedef struct {
    const char *text; // without the quotes or the spaces around it
    size_t length;
    bool escaped; // quotes in it are doubled, or in a transcript some bytes are replaced
    bool plain;   // all of it is `number`, written as in a program
    uint8_t type; // a CellType; only an untyped cell is plain
    ParsedNumber number;
} TableCell;

typedef enum {
    SCAN_FAILED,
    SCAN_ROW,
    SCAN_BLANK, // nothing but blanks and delimiters
    SCAN_COMMENT,
    SCAN_RULE, // a line such as `|---|---|`, where bars are the delimiter
    SCAN_END,  // no whole line is left
} ScanResult;

// Apart from `host`, it starts zeroed.
typedef struct {
    const ReaderHost *host;
    const char *at, *end;
    bool final;    // nothing follows `end`
    int64_t line;  // the number of the one at `at`
    bool after_cr; // the text ended in a CR, so an LF that comes next belongs to it

    // The last row. After SCAN_ROW there is at least one cell.
    TableCell *cells;
    size_t count, capacity;
    int64_t row_line;
    const char *hash; // after SCAN_COMMENT, where the comment starts

    Dialect dialect;
    uint8_t classes[256]; // what each byte does in the dialect
} TableScanner;

// Each of these keeps what the other sets.
void ts_scanner_set_dialect(TableScanner *scanner, Dialect dialect);
void ts_scanner_set_text(TableScanner *scanner, const char *text, size_t length, bool final, int64_t line);

// Goes to the start of another line of the same text.
void ts_scanner_move_to(TableScanner *scanner, const char *at, int64_t line);

void ts_scanner_free(TableScanner *scanner);

ScanResult ts_scan_row(TableScanner *scanner);

// For detection, which looks ahead. Malformed text only ends its look, and is reported when those rows are really read.
// Any other failure, such as a lack of memory, must be passed on.
static inline bool ts_scan_must_fail(ScanResult result) {
    return result == SCAN_FAILED && ts_error_status() != TS_INVALID;
}

// The length of the error value, such as `#DIV/0!`, that is the first word of the text, or 0.
size_t ts_spreadsheet_error(const char *text, const char *end);

// Whether a spreadsheet would run the text as a formula, once any leading `'`s were taken off.
bool ts_is_formula(const char *text, size_t length);

// How many `'`s end the text, if it has no others. Otherwise 0.
//
// A cell such as `'-1'` is text between apostrophes, as ARFF and SQL have it, and no guarded formula. So the text `-1'`
// is not written in that way, but with its last `'` doubled.
size_t ts_closing_apostrophes(const char *text, size_t length);

// A cell's text, with its quoting undone. Outside TSV, the `'` that guards a formula is taken off too. That of
// a CELL_GAP is empty.
String *ts_cell_string(const TableCell *cell, const Dialect *dialect);

#endif
