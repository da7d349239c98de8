#include "tensor/formats/xlsx/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"

#define BLANKS " \t\r\n"

enum {
    MAX_CLOCK_DAYS = 366, // a greater number that is shown as a time of day has a real date in it
    MAX_DURATION_DAYS = 10000000,
    MAX_EXACT_DIGITS = 15,
};

bool ts_stored_type_named(const char *name, StoredType *type) {
    static const struct {
        const char *name;
        StoredType type;
    } types[] = {{"n", STORED_NUMBER},  {"s", STORED_SHARED}, {"str", STORED_TEXT},  {"inlineStr", STORED_TEXT},
                 {"b", STORED_BOOLEAN}, {"e", STORED_ERROR},  {"d", STORED_ISO_DATE}};
    *type = STORED_NUMBER;
    if (!name || !name[0])
        return true;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (ts_xml_is(name, types[i].name)) {
            *type = types[i].type;
            return true;
        }
    }
    return ts_fail("it has the unknown type %s", TS_QUOTE(name, strlen(name)));
}

typedef struct {
    Transcript *transcript;
    const Workbook *workbook;
    const StoredCell *cell;
} CellWriter;

static void put(const CellWriter *writer, CellType type, const char *text, size_t length) {
    ts_transcribe_cell(writer->transcript, writer->cell->row, writer->cell->column, type, text, length);
}

// No cell can hold NaN or an infinity, so programs write them as text. Text of only blanks looks empty, and is.
static void put_text(const CellWriter *writer, const char *text, size_t length) {
    size_t blanks = 0;
    while (blanks < length && ts_is_one_of(text[blanks], BLANKS))
        blanks++;
    if (blanks == length)
        return;
    ParsedNumber number;
    bool ends_in_letter = text[length - 1] > '9';
    bool is_infinity_or_nan = ends_in_letter && ts_parse_number(text, length, &number);
    put(writer, is_infinity_or_nan ? CELL_UNTYPED : CELL_TEXT, text, length);
}

static void put_time(const CellWriter *writer, int64_t time) {
    char text[TS_TIME_TEXT_MAX];
    put(writer, CELL_TIME, text, ts_format_time(text, time, time % TS_DAY == 0));
}

static void put_clock(const CellWriter *writer, int64_t time) {
    char text[TS_NUMBER_MAX];
    int length = snprintf(text, sizeof text, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, time / TS_HOUR,
                          time % TS_HOUR / TS_MINUTE, time % TS_MINUTE / TS_SECOND);
    if (time % TS_SECOND != 0)
        length += snprintf(text + length, sizeof text - (size_t)length, ".%03" PRId64, time % TS_SECOND / 1000);
    put(writer, CELL_TEXT, text, (size_t)length);
}

static void put_integer(const CellWriter *writer, int64_t value) {
    char text[TS_NUMBER_MAX];
    put(writer, CELL_UNTYPED, text, ts_format_int(text, value));
}

static void put_float(const CellWriter *writer, double value) {
    char text[TS_NUMBER_MAX];
    put(writer, CELL_UNTYPED, text, ts_format_float(text, value, TS_F64));
}

// Says whether the style makes a time of the number.
static bool put_as_time(const CellWriter *writer, double days) {
    const CellStyles *styles = &writer->workbook->styles;
    size_t style = (size_t)writer->cell->style;
    NumberMeaning meaning = style < styles->count ? styles->meanings[style] : SHOWN_AS_NUMBER;
    int64_t time;
    if (meaning == SHOWN_AS_NUMBER || !(fabs(days) < MAX_DURATION_DAYS))
        return false;
    if (meaning == SHOWN_AS_DURATION || (meaning == SHOWN_AS_CLOCK && days < 0))
        put_float(writer, (double)ts_days_as_time(days) / TS_SECOND);
    else if (meaning == SHOWN_AS_CLOCK && days < MAX_CLOCK_DAYS)
        put_clock(writer, ts_days_as_time(days));
    else if (ts_serial_as_time(days, writer->workbook->from_1904, &time))
        put_time(writer, time);
    else
        return false;
    return true;
}

static bool put_number(const CellWriter *writer, const char *text, size_t length) {
    ParsedNumber number;
    if (!ts_parse_number(text, length, &number))
        return ts_fail("it is stored as a number, but holds %s", TS_QUOTE(text, length));
    if (put_as_time(writer, number.real))
        return true;
    // A sheet has one kind of number. Some programs store 3 as 3.0, and Excel stores 0.1 as 0.10000000000000001, which
    // a column of text would show.
    bool is_whole = number.real == trunc(number.real) && fabs(number.real) < 0x1p53;
    if (number.kind == TS_NUMBER_FLOAT && is_whole)
        put_integer(writer, (int64_t)number.real);
    else if (number.kind == TS_NUMBER_FLOAT && number.digits > MAX_EXACT_DIGITS)
        put_float(writer, number.real);
    else
        put(writer, CELL_UNTYPED, text, length);
    return true;
}

static bool put_shared(const CellWriter *writer, const char *text, size_t length) {
    const SharedStrings *strings = &writer->workbook->strings;
    ParsedNumber index;
    bool is_integer = ts_parse_number(text, length, &index) && index.kind == TS_NUMBER_INTEGER;
    if (!is_integer || (uint64_t)index.integer >= strings->count)
        return ts_fail("it refers to the shared string %s, and the workbook has %zu", TS_QUOTE(text, length),
                       strings->count);
    const char *string = ts_shared_string(strings, (size_t)index.integer, &length);
    put_text(writer, string, length);
    return true;
}

// What is no date is a time of day or a duration, and stays as it is written.
static void put_iso_date(const CellWriter *writer, const char *text, size_t length) {
    int64_t time;
    if (ts_parse_time(text, length, &time) && time != TS_MISSING_TIME)
        put_time(writer, time);
    else
        put_text(writer, text, length);
}

static bool put_value(const CellWriter *writer, const char *text, size_t length) {
    switch (writer->cell->type) {
    case STORED_NUMBER: return put_number(writer, text, length);
    case STORED_SHARED: return put_shared(writer, text, length);
    case STORED_ISO_DATE: put_iso_date(writer, text, length); return true;
    case STORED_ERROR: put(writer, CELL_GAP, text, length); return true;
    default: break;
    }
    assert(writer->cell->type == STORED_BOOLEAN);
    const char *truth = ts_is_one_of(text[0], "0fF") ? "false" : "true";
    put(writer, CELL_UNTYPED, truth, strlen(truth));
    return true;
}

bool ts_transcribe_stored(Transcript *transcript, const Workbook *workbook, StoredCell *cell) {
    CellWriter writer = {transcript, workbook, cell};
    char *text = cell->value.data;
    size_t length = cell->value.length;
    if (cell->type == STORED_TEXT) {
        put_text(&writer, text, ts_unescape_cell_text(text, length));
        return true;
    }
    while (length > 0 && ts_is_one_of(text[length - 1], BLANKS))
        length--;
    for (; length > 0 && ts_is_one_of(text[0], BLANKS); length--)
        text++;
    return length == 0 || put_value(&writer, text, length);
}
