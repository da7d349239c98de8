#include "tensor/formats/tables/column.h"

#include <inttypes.h>
#include <stdio.h>

enum { NOT_NUMERIC = SEEN_TEXT | SEEN_CODE | SEEN_BOOL };

void ts_note_cell(TableColumn *column, const TableCell *cell, Evidence seen, int64_t line) {
    bool is_first_in_doubt = (seen & SEEN_EITHER) && !(column->seen & SEEN_EITHER);
    if (is_first_in_doubt && cell->length < sizeof column->example) {
        memcpy(column->example, cell->text, cell->length);
        column->example_line = line;
    }
    column->seen |= seen;
}

bool ts_shows_decimal_commas(const TableColumn *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Evidence seen = columns[i].seen;
        if ((seen & SEEN_COMMA) && !(seen & (SEEN_POINT | NOT_NUMERIC)))
            return true;
    }
    return false;
}

bool ts_has_decimal_comma(Evidence seen, bool among_commas) {
    return (seen & SEEN_COMMA) || (among_commas && (seen & SEEN_DOTTED));
}

DType ts_column_dtype(Evidence seen, bool decimal_comma) {
    if (seen == SEEN_BOOL)
        return TS_BOOL;
    if (seen & SEEN_TIME)
        return seen & ~(SEEN_TIME | SEEN_MISSING) ? TS_STR : TS_DATETIME;
    Evidence needs_other_mark = decimal_comma ? SEEN_POINT : SEEN_DOTTED;
    if (seen & (NOT_NUMERIC | needs_other_mark))
        return TS_STR;
    Evidence fraction_with_this_mark = decimal_comma ? SEEN_EITHER_COMMA : SEEN_EITHER_POINT;
    Evidence needs_float = SEEN_MISSING | SEEN_FRACTION | SEEN_HUGE | fraction_with_this_mark;
    if (seen == 0 || (seen & needs_float))
        return TS_F64;
    return TS_I64;
}

bool ts_is_ambiguous(const TableColumn *column, bool among_commas) {
    bool shows_its_mark = column->decimal_comma || (column->seen & SEEN_POINT);
    if (column->dtype == TS_STR || shows_its_mark)
        return false;
    return (column->seen & SEEN_EITHER_COMMA) || (among_commas && (column->seen & SEEN_EITHER_POINT));
}

void ts_decide_columns(TableColumn *columns, size_t count, DecimalOption decimal) {
    bool among_commas = ts_shows_decimal_commas(columns, count);
    for (TableColumn *column = columns; column < columns + count; column++) {
        column->decimal_comma = decimal == TS_DECIMAL_COMMA || ts_has_decimal_comma(column->seen, among_commas);
        column->dtype = ts_column_dtype(column->seen, column->decimal_comma);
    }
}

// A column keeps no example of a cell that lay beyond the sample.
const char *ts_doubtful_number(const TableColumn *column) {
    if (column->example[0])
        return column->example;
    return column->seen & SEEN_EITHER_COMMA ? "1,234" : "1.234";
}

VisibleText ts_column_label(const String *name, size_t index) {
    if (name)
        return ts_visible_text(name->bytes, name->length, '"');
    VisibleText label;
    snprintf(label.text, sizeof label.text, "%zu", index + 1);
    return label;
}

static bool fail_ambiguous(const TableColumn *column, size_t index, const ReaderHost *host) {
    ts_error_set(TS_INVALID,
                 "column %s can be read two ways, since a number such as %s may have a decimal mark "
                 "or a thousands separator; say which mark is decimal with %s",
                 ts_column_label(column->name, index).text, ts_doubtful_number(column), host->either_decimal);
    if (column->example[0])
        ts_error_prefix("line %" PRId64 ": ", column->example_line);
    return false;
}

bool ts_check_columns(const TableColumn *columns, size_t count, DecimalOption decimal, const ReaderHost *host) {
    if (decimal != TS_DECIMAL_DETECT)
        return true;
    bool among_commas = ts_shows_decimal_commas(columns, count);
    for (size_t i = 0; i < count; i++)
        if (ts_is_ambiguous(&columns[i], among_commas))
            return fail_ambiguous(&columns[i], i, host);
    return true;
}
