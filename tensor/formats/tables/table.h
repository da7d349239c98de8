// Delimited text, as people save it: read whole into columns, or row by row as it arrives, and written.
//
// A reader takes an input that has a host, which it tells of what was skipped or looks wrong.
#ifndef TENSOR_FORMATS_TABLES_TABLE_H
#define TENSOR_FORMATS_TABLES_TABLE_H

#include "tensor/core/tensor.h"
#include "tensor/formats/io/input.h"
#include "tensor/formats/io/sink.h"

enum { TS_MAX_COLUMNS = 1 << 24 };

typedef enum { TS_HEADER_DETECT, TS_HEADER_PRESENT, TS_HEADER_ABSENT } HeaderOption;
typedef enum { TS_DECIMAL_DETECT, TS_DECIMAL_POINT, TS_DECIMAL_COMMA } DecimalOption;

typedef struct KnownColumns KnownColumns;
typedef struct SheetExtent SheetExtent;

// One more way to write a missing value, which may be the empty text.
enum { TS_MAX_GAP_SPELLING = 63 };
typedef struct {
    bool given;
    char text[TS_MAX_GAP_SPELLING + 1];
    size_t length;
    double number; // if the text is one, which then stands for a gap however it is written; or else NaN
} GapSpelling;

bool ts_gap_spelled(const char *text, GapSpelling *gap);

// Zeroed options detect everything.
typedef struct {
    HeaderOption header;
    DecimalOption decimal;
    char delimiter;       // a space stands for any run of blanks
    bool blanks_are_text; // they are never detected as the delimiter
    bool no_quote;        // quotes are ordinary characters
    bool no_comments;     // and so is `#`
    String *const *text;  // columns that stay text: by name, or else by number from 1
    size_t text_count;
    GapSpelling gap;
    const SheetExtent *sheet; // if the text is the transcript of a worksheet: see xlsx/transcript.h
    KnownColumns *known;      // if the table is one of several inputs that make one: see known.h
} TableOptions;

// Whether a byte can separate cells.
bool ts_is_delimiter(char byte);

// One such character, or `\t` or `tab`.
bool ts_delimiter_named(const char *text, char *delimiter);

// Without a header, numeric columns make one matrix, which is then the only tensor. Numbers and booleans are weak.
typedef struct {
    size_t count;
    Tensor **columns;
    String **names; // NULL without a header
} Table;

// The caller frees the table, which starts zeroed, even after a failure.
bool ts_read_table(Input *input, const TableOptions *options, Table *table);
void ts_table_free(Table *table);

// One cell of a row. It is i64, f64, bool, str or datetime.
typedef struct {
    DType dtype;
    int digits; // of a number, as in a ParsedNumber
    union {
        int64_t integer; // also a bool or a datetime
        double real;
        String *string;
    } as;
} Field;

void ts_fields_release(const Field *fields, size_t count);

typedef struct RowReader RowReader;

// The input, which ts_decode_stream has seen, and the options are borrowed until the reader is freed.
RowReader *ts_rows_new(Input *input, const TableOptions *options);
void ts_rows_free(RowReader *reader);

typedef enum { TS_ROW_FAILED, TS_ROW_READY, TS_ROW_NOT_YET, TS_ROW_END } RowStatus;

// Reads a row, if one arrives within about the time given.
RowStatus ts_rows_next(RowReader *reader, int wait_ms);

// These two are known once a row is ready. Without a header there are no names.
size_t ts_rows_width(const RowReader *reader);
String *ts_rows_name(const RowReader *reader, size_t column);

// The cells of the row that is ready. The caller takes over the strings, if this succeeds.
bool ts_rows_fields(RowReader *reader, Field *fields);

typedef struct {
    char delimiter;
    bool quote;          // as RFC 4180 says, and wherever else the reader would see another value
    bool guard_formulas; // text that a spreadsheet would run gets a leading `'`
    bool visible;        // control characters are escaped, for a terminal
    bool bare_spaces;    // in a lone column, spaces need no quotes
    bool markdown;       // the delimiter is a bar, which also starts and ends each row
    const char *gap;     // what a gap is written as; or NULL, and it is written as any other element is
} CellStyle;

// Writes text as the cell at a position of a row, without the delimiter before it.
void ts_write_text_cell(Sink *sink, const CellStyle *style, const String *string, size_t column, size_t width);

// Likewise for an element of any dtype, which may be a gap. It says whether the cell has anything in it. `as_date` is
// as in ts_format_time.
bool ts_write_cell(Sink *sink, const CellStyle *style, DType dtype, const void *element, bool as_date, size_t column,
                   size_t width);

#endif
