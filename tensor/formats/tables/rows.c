// Reading a table row by row, in constant memory.
#include <inttypes.h>

#include "tensor/core/machine.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/tables/known.h"
#include "tensor/formats/tables/messages.h"
#include "tensor/formats/tables/skipped.h"

// How long the first rows are held back, in the hope of more to judge the columns by.
#define MAX_HOLD_SECONDS 0.05

struct RowReader {
    Input *input;
    const TableOptions *options;
    TableLayout layout;
    TableScanner scanner;

    // Until it has started, it is detecting the layout.
    bool started;
    size_t detected_bytes; // what the layout so far was detected from
    double deadline;       // for settling on it, or 0 while there is no row

    // For the warnings. A line is 0 if there is none.
    int64_t last_row, first_gaps, first_comment;
    bool has_big; // some column has an integer that an f64 might round
    bool warned_of_gaps, warned_of_rounding, ends_in_total;
};

RowReader *ts_rows_new(Input *input, const TableOptions *options) {
    RowReader *reader = ts_alloc(sizeof *reader);
    if (reader)
        *reader = (RowReader){.input = input, .options = options, .scanner.host = input->host};
    return reader;
}

void ts_rows_free(RowReader *reader) {
    if (!reader)
        return;
    ts_layout_free(&reader->layout);
    ts_scanner_free(&reader->scanner);
    ts_free(reader);
}

// Reads for as long as bytes are there, up to what detection wants.
static bool gather(Input *input, int wait_ms) {
    size_t before;
    do {
        before = input->length;
        if (!ts_input_extend(input, wait_ms))
            return false;
        wait_ms = 0;
    } while (input->length > before && input->length < MIN_DETECTION_BYTES);
    return true;
}

static bool has_seen_enough(const RowReader *reader) {
    const Input *input = reader->input;
    return input->ended || (input->length >= MIN_DETECTION_BYTES && ts_layout_is_settled(&reader->layout, input));
}

// The time runs from the first row. A file never pauses, so what is decided about it does not depend on the clock.
static bool has_waited_enough(RowReader *reader) {
    if (reader->layout.rows == 0) {
        reader->deadline = 0;
        return false;
    }
    if (reader->deadline == 0)
        reader->deadline = ts_now() + MAX_HOLD_SECONDS;
    return ts_input_may_pause(reader->input) && ts_now() >= reader->deadline;
}

// Detects the layout from what has arrived. Once there is a row, it waits only briefly for more.
static RowStatus settle_layout(RowReader *reader, int wait_ms) {
    Input *input = reader->input;
    for (;;) {
        if (!gather(input, wait_ms))
            return TS_ROW_FAILED;
        bool grew = input->length > reader->detected_bytes;
        reader->detected_bytes = input->length;
        if ((grew || input->ended) && !ts_detect_layout(input, reader->options, &reader->layout))
            return TS_ROW_FAILED;
        if (has_seen_enough(reader) || has_waited_enough(reader))
            return TS_ROW_READY;
        if (!grew)
            return TS_ROW_NOT_YET;
    }
}

// For a table that is one of several.
static bool share_columns(RowReader *reader) {
    KnownColumns *known = reader->options->known;
    if (!known)
        return true;
    if (!ts_recall_columns(known, &reader->layout))
        return false;
    return ts_remember_columns(known, &reader->layout, reader->input, true);
}

static RowStatus start(RowReader *reader, int wait_ms) {
    RowStatus status = settle_layout(reader, wait_ms);
    if (status != TS_ROW_READY)
        return status;
    Input *input = reader->input;
    const TableLayout *layout = &reader->layout;
    reader->started = true;
    if (!share_columns(reader))
        return TS_ROW_FAILED;
    ts_warn_of_layout(input, layout);
    reader->first_comment = layout->fitting_comment;
    ts_input_consume(input, layout->count > 0 ? layout->start : input->length);
    ts_scanner_set_dialect(&reader->scanner, layout->dialect);
    reader->scanner.line = layout->line;
    if (!ts_check_columns(layout->columns, layout->count, layout->decimal, layout->host))
        return TS_ROW_FAILED;
    return TS_ROW_READY;
}

static RowStatus accept_row(RowReader *reader) {
    const TableScanner *scanner = &reader->scanner;
    if (!ts_row_fits(&reader->layout, scanner)) {
        ts_fail_ragged(&reader->layout, scanner);
        return TS_ROW_FAILED;
    }
    if (reader->first_gaps && !reader->warned_of_gaps) {
        ts_warn_of_gaps(reader->input, &reader->layout, reader->first_gaps);
        reader->warned_of_gaps = true;
    }
    reader->last_row = scanner->row_line;
    reader->ends_in_total = ts_row_is_total(scanner);
    return TS_ROW_READY;
}

static RowStatus finish(RowReader *reader) {
    if (reader->ends_in_total)
        ts_warn_of_total(reader->input, reader->last_row);
    reader->ends_in_total = false;
    return TS_ROW_END;
}

// Notes the first lines that were skipped, and may have been meant as rows.
static bool note_skipped(RowReader *reader, ScanResult result) {
    const TableScanner *scanner = &reader->scanner;
    if (result == SCAN_BLANK && reader->last_row && !reader->first_gaps && ts_may_be_gaps(&reader->layout, scanner))
        reader->first_gaps = scanner->row_line;
    if (result != SCAN_COMMENT || reader->first_comment)
        return true;
    if (!ts_check_comment(&reader->layout, scanner, &reader->first_comment))
        return false;
    if (reader->first_comment)
        ts_warn_of_comment(reader->input, reader->first_comment);
    return true;
}

// The cells point into what is consumed here, which stays in place until more is read.
static ScanResult scan_window(RowReader *reader) {
    Input *input = reader->input;
    TableScanner *scanner = &reader->scanner;
    ts_scanner_set_text(scanner, input->data, input->length, input->ended, scanner->line);
    ScanResult result = ts_scan_row(scanner);
    ts_input_consume(input, (size_t)(scanner->at - input->data));
    return result;
}

RowStatus ts_rows_next(RowReader *reader, int wait_ms) {
    if (!reader->started) {
        RowStatus status = start(reader, wait_ms);
        if (status != TS_ROW_READY)
            return status;
    }
    Input *input = reader->input;
    for (;;) {
        ScanResult result = scan_window(reader);
        if (result == SCAN_ROW)
            return accept_row(reader);
        if (result == SCAN_FAILED || !note_skipped(reader, result))
            return TS_ROW_FAILED;
        if (result != SCAN_END)
            continue;
        if (input->ended)
            return finish(reader);
        size_t before = input->length;
        if (!ts_input_extend(input, wait_ms))
            return TS_ROW_FAILED;
        if (input->length == before && !input->ended)
            return TS_ROW_NOT_YET;
    }
}

size_t ts_rows_width(const RowReader *reader) {
    return reader->layout.count;
}

String *ts_rows_name(const RowReader *reader, size_t column) {
    assert(column < reader->layout.count);
    return reader->layout.columns[column].name;
}

// Decides a column again, with the evidence of one more cell. Alone, it cannot see that other columns gave it a decimal
// comma, so it keeps that, and with it takes `1.234.567` as a number.
static void decide_again(TableColumn *column, const TableColumn *before, Evidence seen, DecimalOption decimal) {
    ts_decide_columns(column, 1, decimal);
    if (!before->decimal_comma)
        return;
    column->decimal_comma = true;
    Evidence dotted_number = SEEN_DOTTED | SEEN_NUMBER | SEEN_BIG;
    if (column->dtype == TS_STR && !(seen & ~dotted_number))
        column->dtype = before->dtype;
}

// Whether the rows that were already given would now have been read differently.
static bool changes_earlier_rows(const TableColumn *column, const TableColumn *before) {
    bool was_bool = before->dtype == TS_BOOL;
    bool is_bool = column->dtype == TS_BOOL;
    if (column->dtype == TS_STR || is_bool != was_bool)
        return true;
    return column->decimal_comma != before->decimal_comma && (before->seen & SEEN_EITHER_POINT);
}

// Adds what a cell shows that its column had not.
static bool add_evidence(RowReader *reader, size_t index, Evidence seen) {
    TableLayout *layout = &reader->layout;
    TableColumn *column = &layout->columns[index];
    TableColumn before = *column;
    const TableCell *cell = &reader->scanner.cells[index];
    int64_t line = reader->scanner.row_line;
    ts_note_cell(column, cell, seen, line);
    decide_again(column, &before, seen, layout->decimal);
    if (changes_earlier_rows(column, &before))
        return ts_fail("line %" PRId64 ": column %zu has %s, which does not fit the %s of its first rows; "
                       "%s reads it as text",
                       line, index + 1, TS_QUOTE(cell->text, cell->length),
                       before.dtype == TS_BOOL ? "booleans" : "numbers",
                       layout->host->text_column(index + 1, true).text);
    if (seen & SEEN_EITHER_COMMA)
        return ts_check_columns(layout->columns, layout->count, layout->decimal, layout->host);
    return true;
}

// A row without names is one vector if it is all numbers, so one float among them makes floats of its integers.
static bool becomes_float_vector(const RowReader *reader, const Field *fields) {
    bool any_float = false;
    for (size_t i = 0; i < reader->layout.count; i++) {
        if (fields[i].dtype == TS_STR || fields[i].dtype == TS_BOOL)
            return false;
        any_float |= fields[i].dtype == TS_F64;
    }
    return any_float && !reader->layout.header;
}

// For a row that has a gap, or an integer which an f64 might round. A column with both is rounded only if its rows are
// stacked, but by then nothing knows where they came from.
static void warn_if_rounded(RowReader *reader, const Field *fields) {
    bool all_floats = becomes_float_vector(reader, fields);
    for (size_t i = 0; i < reader->layout.count && !reader->warned_of_rounding; i++) {
        const TableColumn *column = &reader->layout.columns[i];
        if (column->dtype == TS_STR || (column->seen & SEEN_FRACTION))
            continue;
        bool is_big = ts_evidence_of(&reader->scanner.cells[i], reader->layout.decimal) & SEEN_BIG;
        bool is_big_with_gaps = (column->seen & SEEN_BIG) && (column->seen & SEEN_MISSING);
        reader->warned_of_rounding = is_big_with_gaps || (is_big && (all_floats || fields[i].dtype == TS_F64));
        if (reader->warned_of_rounding)
            ts_warn_of_rounding(reader->input, i, true);
    }
}

// It adds what the cell shows to `*row_seen`.
static bool read_field(RowReader *reader, size_t index, Field *field, Evidence *row_seen) {
    const TableColumn *column = &reader->layout.columns[index];
    const TableCell *cell = &reader->scanner.cells[index];
    if (column->dtype == TS_STR) {
        *field = (Field){TS_STR, .as.string = ts_cell_string(cell, &reader->layout.dialect)};
        return field->as.string != NULL;
    }
    ParsedNumber number;
    Evidence seen = ts_judge_cell(cell, reader->layout.decimal, column->decimal_comma, &number);
    if ((seen & ~column->seen) && !add_evidence(reader, index, seen))
        return false;
    *row_seen |= seen;
    if (column->dtype == TS_BOOL)
        *field = (Field){TS_BOOL, .as.integer = number.integer};
    else if (number.kind == TS_NUMBER_INTEGER)
        *field = (Field){TS_I64, number.digits, .as.integer = number.integer};
    else
        *field = (Field){TS_F64, number.digits, .as.real = number.real};
    return true;
}

void ts_fields_release(const Field *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fields[i].dtype == TS_STR)
            ts_string_release(fields[i].as.string);
}

bool ts_rows_fields(RowReader *reader, Field *fields) {
    assert(reader->scanner.count >= reader->layout.count);
    Evidence seen = 0;
    for (size_t i = 0; i < reader->layout.count; i++) {
        if (!read_field(reader, i, &fields[i], &seen)) {
            ts_fields_release(fields, i);
            return false;
        }
    }
    reader->has_big |= (seen & SEEN_BIG) != 0;
    if ((seen & (SEEN_BIG | SEEN_MISSING)) && reader->has_big)
        warn_if_rounded(reader, fields);
    return true;
}
