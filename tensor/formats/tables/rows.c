// Reading a table row by row, in constant memory.
#include <inttypes.h>

#include "tensor/core/system/machine.h"
#include "tensor/core/text/utf8.h"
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
    bool warned_of_gaps, warned_of_repeat, warned_of_rounding, ends_in_total;

    // If a pause made it start on a few rows, it keeps the text until there is enough to detect the layout again.
    bool hasty;
    Sink head;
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
    ts_sink_free(&reader->head);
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

// After the evidence of the columns has grown. Integers among floats are rounded only if the rows are stacked, but by
// then nothing knows where they came from.
static bool review_columns(RowReader *reader) {
    const TableLayout *layout = &reader->layout;
    if (!reader->warned_of_rounding)
        reader->warned_of_rounding = ts_warn_of_rounding(reader->input, layout, true);
    KnownColumns *known = reader->options->known;
    return !known || ts_compare_marks(known, layout, reader->input, false);
}

static void consume(RowReader *reader, size_t length) {
    if (reader->hasty)
        ts_sink_write(&reader->head, reader->input->data, length);
    ts_input_consume(reader->input, length);
}

// It changes nothing, and only warns of what the first rows could not show.
static bool detect_again(RowReader *reader) {
    reader->hasty = false;
    if (!ts_sink_ok(&reader->head))
        return false;
    const Input *input = reader->input;
    Input head = {.data = reader->head.data,
                  .length = reader->head.length,
                  .ended = true,
                  .skipped = input->skipped,
                  .host = input->host};
    TableLayout later = {0};
    bool detected = ts_detect_layout(&head, reader->options, &later);
    if (detected)
        ts_warn_of_haste(input, &reader->layout, &later);
    ts_layout_free(&later);
    ts_sink_free(&reader->head);
    return detected || ts_error_status() == TS_INVALID;
}

static bool has_enough_head(const RowReader *reader) {
    return reader->scanner.line - reader->layout.line >= MIN_DETECTION_ROWS ||
           reader->head.length >= MIN_DETECTION_BYTES;
}

static RowStatus start(RowReader *reader, int wait_ms) {
    RowStatus status = settle_layout(reader, wait_ms);
    if (status != TS_ROW_READY)
        return status;
    Input *input = reader->input;
    const TableLayout *layout = &reader->layout;
    reader->started = true;
    reader->hasty = !ts_layout_is_settled(layout, input);
    if (!share_columns(reader))
        return TS_ROW_FAILED;
    ts_warn_of_layout(input, layout);
    reader->first_comment = layout->fitting_comment;
    consume(reader, layout->count > 0 ? layout->start : input->length);
    ts_scanner_set_dialect(&reader->scanner, layout->dialect);
    reader->scanner.line = layout->line;
    if (!ts_check_columns(layout->columns, layout->count, layout->decimal, layout->host))
        return TS_ROW_FAILED;
    return review_columns(reader) ? TS_ROW_READY : TS_ROW_FAILED;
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
    if (!scanner->cells[0].plain && !reader->warned_of_repeat && ts_row_is_header(&reader->layout, scanner)) {
        ts_warn_of_repeat(reader->input, scanner->row_line);
        reader->warned_of_repeat = true;
    }
    if (reader->hasty && has_enough_head(reader) && !detect_again(reader))
        return TS_ROW_FAILED;
    reader->last_row = scanner->row_line;
    reader->ends_in_total = ts_row_is_total(scanner);
    return TS_ROW_READY;
}

static RowStatus finish(RowReader *reader) {
    if (reader->hasty && !detect_again(reader))
        return TS_ROW_FAILED;
    KnownColumns *known = reader->options->known;
    if (known && !ts_compare_marks(known, &reader->layout, reader->input, true))
        return TS_ROW_FAILED;
    if (reader->ends_in_total)
        ts_warn_of_total(reader->input, reader->last_row, false);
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
    consume(reader, (size_t)(scanner->at - input->data));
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
    Evidence dotted_number = SEEN_DOTTED | SEEN_NUMBER | SEEN_BIG | SEEN_ROUNDED;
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
                       line, index + 1, TS_QUOTE(cell->text, cell->length), ts_kind_of_cells(before.seen),
                       ts_text_option(layout, index, true).text);
    if ((seen & SEEN_EITHER_COMMA) && !ts_check_columns(layout->columns, layout->count, layout->decimal, layout->host))
        return false;
    return review_columns(reader);
}

static bool read_field(RowReader *reader, size_t index, Field *field) {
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
    if (column->dtype == TS_BOOL)
        *field = (Field){TS_BOOL, .as.integer = number.integer};
    else if (column->dtype == TS_DATETIME)
        *field = (Field){TS_DATETIME, .as.integer = ts_cell_time(cell)};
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
    for (size_t i = 0; i < reader->layout.count; i++) {
        if (!read_field(reader, i, &fields[i])) {
            ts_fields_release(fields, i);
            return false;
        }
    }
    return true;
}
