// Reading a table row by row, in constant memory.
#include <inttypes.h>

#include "tensor/core/machine.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/tables/layout.h"

// How long the first rows are held back, in the hope of more to judge the columns by.
#define PATIENCE_SECONDS 0.05

struct RowReader {
    Input *input;
    const TableOptions *options;
    Layout layout;
    Scanner scanner;
    bool started;
    size_t sampled;          // the bytes that the layout was detected from
    double deadline;         // for settling on it
    int64_t last_row, blank; // lines, or 0
    bool warned_of_blank, ends_in_total;
};

RowReader *ts_rows_new(Input *input, const TableOptions *options) {
    RowReader *reader = ts_input_skip_lines(input, options->skip) ? ts_alloc(sizeof *reader) : NULL;
    if (reader)
        *reader = (RowReader){.input = input, .options = options};
    return reader;
}

void ts_rows_free(RowReader *reader) {
    if (!reader)
        return;
    ts_layout_free(&reader->layout);
    ts_scanner_free(&reader->scanner);
    ts_free(reader);
}

static Warner warner(const RowReader *reader) {
    return (Warner){reader->options, reader->input->name};
}

// Reads for as long as bytes are there, up to what detection wants.
static bool gather(Input *input, int wait_ms) {
    size_t before;
    do {
        before = input->length;
        if (!ts_input_extend(input, wait_ms))
            return false;
        wait_ms = 0;
    } while (input->length > before && input->length < LAYOUT_BYTES);
    return true;
}

// Detects the layout from what has arrived. Once there is a row, it waits only briefly for more.
static RowStatus start(RowReader *reader, int wait_ms) {
    Input *input = reader->input;
    Layout *layout = &reader->layout;
    for (;;) {
        if (!gather(input, wait_ms))
            return TS_ROW_FAILED;
        bool grew = input->length > reader->sampled;
        reader->sampled = input->length;
        if ((grew || input->ended) && !ts_detect_layout(input, reader->options, layout))
            return TS_ROW_FAILED;
        if (layout->rows == 0)
            reader->deadline = 0;
        else if (reader->deadline == 0)
            reader->deadline = ts_now() + PATIENCE_SECONDS;
        // A file never pauses, so what is decided about it does not depend on the clock.
        bool impatient = layout->rows > 0 && input->size < 0 && ts_now() >= reader->deadline;
        if (impatient || (ts_layout_is_settled(layout, input) && (input->ended || input->length >= LAYOUT_BYTES)))
            break;
        if (!grew)
            return TS_ROW_NOT_YET;
    }
    reader->started = true;
    ts_warn_of_layout(warner(reader), layout);
    ts_input_consume(input, layout->count > 0 ? layout->start : input->length);
    ts_scanner_set_dialect(&reader->scanner, layout->dialect);
    reader->scanner.line = layout->line;
    return ts_check_columns(layout->columns, layout->count, layout->decimal) ? TS_ROW_READY : TS_ROW_FAILED;
}

static RowStatus accept_row(RowReader *reader) {
    const Scanner *scanner = &reader->scanner;
    if (!ts_row_fits(&reader->layout, scanner)) {
        ts_fail_ragged(&reader->layout, scanner);
        return TS_ROW_FAILED;
    }
    if (reader->blank && reader->layout.count == 1 && !reader->warned_of_blank) {
        ts_warn_of_blank(warner(reader), reader->blank);
        reader->warned_of_blank = true;
    }
    reader->last_row = scanner->row_line;
    reader->ends_in_total = ts_row_is_total(scanner);
    return TS_ROW_READY;
}

RowStatus ts_rows_next(RowReader *reader, int wait_ms) {
    RowStatus status = reader->started ? TS_ROW_READY : start(reader, wait_ms);
    Input *input = reader->input;
    Scanner *scanner = &reader->scanner;
    while (status == TS_ROW_READY) {
        ts_scanner_set_text(scanner, input->data, input->length, input->ended, scanner->line);
        ScanResult result = ts_scan_row(scanner);
        ts_input_consume(input, (size_t)(scanner->at - input->data));
        if (result == SCAN_ROW)
            return accept_row(reader);
        if (result == SCAN_BLANK && reader->last_row && !reader->blank)
            reader->blank = scanner->row_line;
        size_t before = input->length;
        if (result == SCAN_END && input->ended)
            status = TS_ROW_END;
        else if (result == SCAN_FAILED || (result == SCAN_END && !ts_input_extend(input, wait_ms)))
            status = TS_ROW_FAILED;
        else if (result == SCAN_END && input->length == before && !input->ended)
            status = TS_ROW_NOT_YET;
    }
    if (status == TS_ROW_END && reader->ends_in_total) {
        ts_warn_of_total(warner(reader), reader->last_row);
        reader->ends_in_total = false;
    }
    return status;
}

size_t ts_rows_width(const RowReader *reader) {
    return reader->layout.count;
}

String *ts_rows_name(const RowReader *reader, size_t column) {
    return reader->layout.columns[column].name;
}

// Adds what a cell shows that its column had not. Fails if the rows so far would then have been read differently.
static bool admit(RowReader *reader, size_t index, Evidence seen) {
    Layout *layout = &reader->layout;
    Column *column = &layout->columns[index], before = *column;
    const Cell *cell = &reader->scanner.cells[index];
    ts_note_cell(column, cell, seen, reader->scanner.row_line);
    ts_decide_columns(column, 1, layout->decimal);
    column->decimal_comma |= before.decimal_comma;
    if (before.decimal_comma && column->dtype == TS_STR && !(seen & ~(Evidence)(SEEN_DOTTED | SEEN_NUMBER | SEEN_BIG)))
        column->dtype = before.dtype;
    bool mark_changed = column->decimal_comma != before.decimal_comma && (before.seen & SEEN_EITHER_POINT);
    if (column->dtype != TS_STR && (column->dtype == TS_BOOL) == (before.dtype == TS_BOOL) && !mark_changed)
        return !(seen & SEEN_EITHER_COMMA) || ts_check_columns(layout->columns, layout->count, layout->decimal);
    return ts_fail("line %" PRId64
                   ": column %zu has %s, which does not fit the %s of its first rows; --text %zu (text= in "
                   "dataset.rows) reads it as text",
                   reader->scanner.row_line, index + 1, TS_QUOTE(cell->text, cell->length),
                   before.dtype == TS_BOOL ? "booleans" : "numbers", index + 1);
}

static bool read_field(RowReader *reader, size_t index, Field *field) {
    const Column *column = &reader->layout.columns[index];
    const Cell *cell = &reader->scanner.cells[index];
    if (column->dtype == TS_STR) {
        *field = (Field){TS_STR, .as.string = ts_cell_string(cell, &reader->layout.dialect)};
        return field->as.string != NULL;
    }
    ParsedNumber number;
    Evidence seen = ts_judge_cell(cell, reader->layout.decimal, column->decimal_comma, &number);
    if ((seen & ~column->seen) && !admit(reader, index, seen))
        return false;
    if (column->dtype == TS_BOOL || number.kind == TS_NUMBER_INTEGER)
        *field = (Field){column->dtype == TS_BOOL ? TS_BOOL : TS_I64, .as.integer = number.integer};
    else
        *field = (Field){TS_F64, .as.real = number.real};
    return true;
}

bool ts_rows_fields(RowReader *reader, Field *fields) {
    for (size_t i = 0; i < reader->layout.count; i++) {
        if (read_field(reader, i, &fields[i]))
            continue;
        while (i-- > 0)
            if (fields[i].dtype == TS_STR)
                ts_string_release(fields[i].as.string);
        return false;
    }
    return true;
}
