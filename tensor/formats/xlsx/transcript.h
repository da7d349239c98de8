// A worksheet's *transcript* is its cells as text that the readers of tables can scan. So the rules for titles and
// headers, the options, reading row by row and joining several files all serve workbooks as they are.
//
// Line n of the transcript is row n of the sheet. It has the row's filled cells, separated by tabs. Each is its column
// from 0, a letter for its type, and its text:
//
//     0Tname    1T02134    3N1.5    4E#DIV/0!    5D2024-03-01
//
// Within a text, tabs and line ends are replaced by bytes that UTF-8 never has.
#ifndef TENSOR_FORMATS_XLSX_TRANSCRIPT_H
#define TENSOR_FORMATS_XLSX_TRANSCRIPT_H

#include "tensor/formats/tables/scan.h"

enum { TS_SHEET_ROWS = 1 << 20, TS_SHEET_COLUMNS = 1 << 14 };

// Where the filled cells lie.
struct SheetExtent {
    int32_t last_row[TS_SHEET_COLUMNS]; // of each column, from 1; or 0 if it is empty
};

// It starts zeroed but for `extent`, which points to zeros.
typedef struct {
    Sink text; // what has been written since the caller last emptied it
    SheetExtent *extent;
    int32_t row; // of the last cell, or 0
} Transcript;

// The rows must come in order. A CELL_UNTYPED is a number or a boolean as a program writes it, and a CELL_TIME is in
// ISO 8601.
void ts_transcribe_cell(Transcript *transcript, int32_t row, int32_t column, CellType type, const char *text,
                        size_t length);

// The dialect whose rows span the columns that are filled from a row on.
Dialect ts_transcript_dialect(const SheetExtent *extent, int64_t first_row);

// Scans the line at `p` into cells for the dialect's columns, and gives its end, or NULL on failure. A line that fills
// none of them has no cells.
const char *ts_scan_transcript(TableScanner *scanner, const char *p, bool *filled);

// Puts the tabs and line ends back into the text of a cell.
void ts_restore_transcribed(String *text);

#endif
