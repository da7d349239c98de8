#include "tensor/formats/tables/layout.h"

#include "tensor/core/text/utf8.h"
#include "tensor/formats/tables/aligned/detect.h"
#include "tensor/formats/tables/aligned/row_names.h"
#include "tensor/formats/tables/delimiter.h"
#include "tensor/formats/tables/header.h"
#include "tensor/formats/tables/known.h"
#include "tensor/formats/tables/skipped.h"
#include "tensor/formats/tables/titles.h"
#include "tensor/formats/xlsx/transcript.h"

void ts_layout_free(TableLayout *layout) {
    for (size_t i = 0; layout->columns && i < layout->first_row_width; i++)
        ts_string_release(layout->columns[i].name);
    ts_free(layout->columns);
    ts_string_release(layout->top);
    *layout = (TableLayout){0};
}

// Whether the rows below the first are all longer than it by the same empty cells.
static bool only_first_row_is_unpadded(const RowSummary *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        bool padded = rows[i].width > rows[0].width && rows[i].used_width <= rows[0].width;
        if (!padded || rows[i].width != rows[1].width)
            return false;
    }
    return count > 1;
}

void ts_count_columns(TableLayout *layout, const RowSummary *rows, size_t count) {
    assert(count > 0);
    int64_t used_width = 1;
    for (size_t i = 0; i < count; i++)
        used_width = ts_max(used_width, (int64_t)rows[i].used_width);
    layout->count = (size_t)ts_min(used_width, (int64_t)rows[0].width);
    layout->first_row_width = rows[0].width;
    layout->max_width = only_first_row_is_unpadded(rows, count) ? rows[1].width : rows[0].width;
}

static void note_row(TableLayout *layout, const TableScanner *scanner) {
    assert(scanner->count >= layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        const TableCell *cell = &scanner->cells[i];
        ts_note_cell(&layout->columns[i], cell, ts_evidence_of(cell, layout->decimal), scanner->row_line);
    }
}

// Gathers evidence afresh from the rows below the first, and leaves the first in the scanner.
static bool gather_evidence(TableLayout *layout, TableScanner *scanner, const RowSummary *first) {
    for (size_t i = 0; i < layout->count; i++)
        layout->columns[i] = (TableColumn){0};
    layout->rows = 0;
    ts_scanner_set_dialect(scanner, layout->dialect);
    ts_scanner_move_to(scanner, first->start, first->line);
    ScanResult result = ts_scan_row(scanner);
    while (layout->rows < MAX_SAMPLE_ROWS && result != SCAN_END && result != SCAN_FAILED) {
        result = ts_scan_row(scanner);
        if (result != SCAN_ROW)
            continue;
        layout->rows++;
        if (ts_row_fits(layout, scanner))
            note_row(layout, scanner);
    }
    if (ts_scan_must_fail(result))
        return false;
    ts_scanner_move_to(scanner, first->start, first->line);
    return ts_scan_row(scanner) == SCAN_ROW;
}

bool ts_allows_comments(const TableLayout *layout, const TableCell *first_cell) {
    Evidence seen = layout->columns[0].seen;
    // The first row may be a header, so it counts only if there is nothing else to go by.
    if (seen == 0 || seen == SEEN_MISSING)
        seen = ts_evidence_of(first_cell, layout->decimal);
    return (seen & SEEN_NUMBER) && !(seen & (SEEN_TEXT | SEEN_CODE | SEEN_BOOL));
}

// The column that `3` or `column_3` stands for, or NULL.
static TableColumn *column_by_number(const TableLayout *layout, const char *text, size_t length) {
    static const char prefix[] = "column_";
    if (strncmp(text, prefix, strlen(prefix)) == 0) {
        text += strlen(prefix);
        length -= strlen(prefix);
    }
    ParsedNumber number;
    if (!ts_parse_number(text, length, &number) || number.kind != TS_NUMBER_INTEGER)
        return NULL;
    if (number.integer < 1 || (size_t)number.integer > layout->count)
        return NULL;
    return &layout->columns[number.integer - 1];
}

static TableColumn *find_column(const TableLayout *layout, const String *name) {
    for (size_t i = 0; layout->header && i < layout->count; i++)
        if (ts_string_compare(layout->columns[i].name, name) == 0)
            return &layout->columns[i];
    return column_by_number(layout, ts_string_bytes(name), ts_string_length(name));
}

static bool mark_text_columns(TableLayout *layout, const TableOptions *options) {
    // Numbers count the columns of the first input. The later ones, whose order may differ, recall its text by name.
    if (options->known && options->known->names)
        return true;
    for (size_t i = 0; i < options->text_count; i++) {
        const String *name = options->text[i];
        TableColumn *column = find_column(layout, name);
        if (!column)
            return ts_fail("there is no column %s to keep as text; "
                           "give a name from the header, or a number from 1 to %zu",
                           TS_QUOTE(ts_string_bytes(name), ts_string_length(name)), layout->count);
        column->seen |= SEEN_TEXT;
    }
    return true;
}

// Makes the columns of a table that has these rows, with their evidence. The scanner then holds the first row.
static bool make_columns(TableLayout *layout, TableScanner *scanner, const RowSummary *rows, size_t count) {
    ts_count_columns(layout, rows, count);
    // All the columns of a sheet are known, even those that only late rows fill.
    if (layout->dialect.sheet_columns > 0)
        layout->count = layout->dialect.sheet_columns;
    layout->columns = ts_alloc_zeroed(layout->first_row_width, sizeof(TableColumn));
    if (!layout->columns)
        return false;
    if (!gather_evidence(layout, scanner, rows))
        return false;
    if (ts_allows_comments(layout, &scanner->cells[0]))
        return true;
    layout->dialect.comments = false;
    return gather_evidence(layout, scanner, rows);
}

// What the options say of the row that the scanner holds, directly or by what they imply.
static HeaderOption header_option(const TableLayout *layout, const TableCell *cells, const TableOptions *options) {
    if (options->header != TS_HEADER_DETECT)
        return options->header;
    if (layout->dialect.alignment.count > 0)
        return TS_HEADER_PRESENT;
    for (size_t i = 0; layout->count == 1 && !cells->plain && i < options->text_count; i++) {
        const String *name = options->text[i];
        if (ts_string_length(name) == cells->length && memcmp(ts_string_bytes(name), cells->text, cells->length) == 0)
            return TS_HEADER_PRESENT;
    }
    return options->known ? ts_expected_header(options->known, layout, cells) : TS_HEADER_DETECT;
}

// Counts the row that the scanner holds among the values.
static bool add_first_row(TableLayout *layout, const TableScanner *scanner, HeaderOption option) {
    layout->rows++;
    note_row(layout, scanner);
    bool may_be_name = layout->count == 1 && ts_evidence_of(scanner->cells, layout->decimal) == SEEN_TEXT;
    if (!may_be_name || option != TS_HEADER_DETECT)
        return true;
    layout->top = ts_cell_string(scanner->cells, &layout->dialect);
    return layout->top != NULL;
}

// Looks at the comments that may have been rows. Those above a header were none, but where a table is all text, the
// last of them may be the true header. The text starts at `text`, on `line`.
static bool check_comments(TableLayout *layout, TableScanner *scanner, const RowSummary *first, const char *text,
                           int64_t line) {
    if (!layout->header) {
        ts_scanner_move_to(scanner, text, line);
    } else if (first->comment && ts_is_table_of_text(layout, scanner->cells)) {
        ts_scanner_move_to(scanner, first->comment, first->line - 1);
    } else {
        return true;
    }
    return ts_check_comments_above(layout, scanner, first->start);
}

// Takes the titles off the sample.
static void skip_titles(TableLayout *layout, TableSample *sample, size_t titles) {
    if (titles == 0)
        return;
    layout->first_title = sample->rows[0].line;
    layout->last_title = sample->rows[titles - 1].line;
    layout->titles_fit = sample->rows[0].width == sample->rows[titles].width;
    sample->count -= titles;
    memmove(sample->rows, sample->rows + titles, sample->count * sizeof(RowSummary));
}

// These two sample the table from its first row, below any titles.

// A table may start at C5 under a title at A1, and then has no columns A and B.
static bool sample_sheet(TableLayout *layout, TableScanner *scanner, TableSample *sample, const TableOptions *options) {
    if (!ts_sample_dialect(scanner, options, ts_transcript_dialect(options->sheet, scanner->line), sample))
        return false;
    size_t titles = sample->count > 0 ? ts_count_titles(sample, options->header) : 0;
    if (titles == 0)
        return true;
    skip_titles(layout, sample, titles);
    ts_scanner_move_to(scanner, sample->rows[0].start, sample->rows[0].line);
    return ts_sample_dialect(scanner, options, ts_transcript_dialect(options->sheet, scanner->line), sample);
}

static bool sample_text(TableLayout *layout, TableScanner *scanner, TableSample *sample, const TableOptions *options,
                        RowNames *row_names) {
    if (!ts_detect_delimiter(scanner, options, sample))
        return false;
    if (sample->count == 0)
        return true;
    size_t titles = ts_count_titles(sample, options->header);
    if (!ts_detect_alignment(scanner, options, ts_is_even(sample), sample))
        return false;
    if (sample->dialect.alignment.count > 0)
        return true;
    if (!ts_detect_row_names(scanner, options, sample, row_names))
        return false;
    RowSummary *first = &sample->rows[0];
    if (*row_names == NO_ROW_NAMES) {
        skip_titles(layout, sample, titles);
        return true;
    }
    if (*row_names == LIKELY_ROW_NAMES && options->header == TS_HEADER_DETECT)
        layout->doubtful_row_names = first->line;
    first->width++;
    first->used_width++;
    return true;
}

static bool detect(TableLayout *layout, TableScanner *scanner, TableSample *sample, const TableOptions *options) {
    const char *text = scanner->at;
    int64_t line = scanner->line;
    RowNames row_names = NO_ROW_NAMES;
    bool sampled = options->sheet ? sample_sheet(layout, scanner, sample, options)
                                  : sample_text(layout, scanner, sample, options, &row_names);
    if (!sampled)
        return false;
    layout->dialect = sample->dialect;
    layout->decimal = ts_possible_decimal(options, sample->dialect.delimiter);
    if (sample->count == 0)
        return !sample->malformed && ts_check_comments_above(layout, scanner, scanner->end);

    const RowSummary *first = &sample->rows[0];
    if (!make_columns(layout, scanner, first, sample->count))
        return false;
    if (row_names != NO_ROW_NAMES && !ts_add_row_names_cell(scanner))
        return false;

    HeaderOption option =
        row_names != NO_ROW_NAMES ? TS_HEADER_PRESENT : header_option(layout, scanner->cells, options);
    // The layout is left without rows, so that a reader waits for the next.
    if (option == TS_HEADER_DETECT && !scanner->final && ts_may_be_lone_name(layout, scanner->cells))
        return true;
    bool is_header;
    if (!ts_detect_header(layout, scanner, first, option, &is_header))
        return false;
    layout->start = (size_t)((is_header ? scanner->at : first->start) - text);
    layout->line = is_header ? scanner->line : first->line;
    if (!is_header && !add_first_row(layout, scanner, option))
        return false;
    if ((is_header || !layout->header) && !check_comments(layout, scanner, first, text, line))
        return false;

    if (!mark_text_columns(layout, options))
        return false;
    ts_decide_columns(layout->columns, layout->count, layout->decimal);
    return true;
}

static char absent_delimiter(const Input *input) {
    const char *delimiter = ";|~^`";
    while (delimiter[1] && input->length > 0 && memchr(input->data, *delimiter, input->length))
        delimiter++;
    return *delimiter;
}

bool ts_detect_layout(const Input *input, const TableOptions *options, TableLayout *layout) {
    assert(input->host);
    ts_layout_free(layout);
    layout->host = input->host;
    layout->absent_delimiter = absent_delimiter(input);
    TableSample *sample = ts_alloc(sizeof *sample);
    if (!sample)
        return false;
    TableScanner scanner = {.host = input->host};
    ts_scanner_set_text(&scanner, input->data, input->length, input->ended, input->skipped + 1);
    bool ok = detect(layout, &scanner, sample, options);
    ts_scanner_free(&scanner);
    ts_free(sample);
    return ok;
}

bool ts_layout_is_settled(const TableLayout *layout, const Input *input) {
    if (input->ended)
        return true;
    if (input->length >= MAX_DETECTION_BYTES)
        return layout->rows >= 2;
    return layout->rows >= MIN_DETECTION_ROWS;
}

bool ts_row_is_total(const TableScanner *scanner) {
    static const char *const labels[] = {"total", "totals", "grand total"};
    const TableCell *cell = scanner->cells;
    const TableCell *last = &scanner->cells[scanner->count - 1];
    while (cell->length == 0 && cell < last)
        cell++;
    if (cell->plain || scanner->count == 1)
        return false;
    size_t length = cell->length;
    if (length > 0 && cell->text[length - 1] == ':')
        length--;
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++)
        if (length == strlen(labels[i]) && strncasecmp(cell->text, labels[i], length) == 0)
            return true;
    return false;
}

// `cat` keeps the byte-order mark of each file, and pandas leaves the name of its index empty.
static bool is_name(const TableCell *cell, const String *name, bool first) {
    static const char mark[] = "\xef\xbb\xbf";
    size_t skipped = 0;
    if (first && cell->length >= strlen(mark) && memcmp(cell->text, mark, strlen(mark)) == 0)
        skipped = strlen(mark);
    size_t length = cell->length - skipped;
    if (first && length == 0)
        return strcmp(name->bytes, "column_1") == 0;
    return length == name->length && memcmp(cell->text + skipped, name->bytes, length) == 0;
}

bool ts_are_names(const TableLayout *layout, const TableCell *cells) {
    assert(layout->header);
    for (size_t i = 0; i < layout->count; i++)
        if (!is_name(&cells[i], layout->columns[i].name, i == 0))
            return false;
    return true;
}

bool ts_is_matrix(const TableLayout *layout) {
    for (size_t i = 0; i < layout->count; i++)
        if (layout->columns[i].dtype != TS_I64 && layout->columns[i].dtype != TS_F64)
            return false;
    return !layout->header && layout->count > 1;
}
