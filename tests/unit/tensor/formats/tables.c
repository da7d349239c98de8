#include "tests/unit/tensor/formats/tables.h"

#include <stdio.h>

enum { MAX_CELLS = 8 };

char last_warning[TS_MESSAGE_MAX];
int warning_count;

static void keep_warning(void *context, const String *name, const char *message) {
    (void)context;
    (void)name;
    snprintf(last_warning, sizeof last_warning, "%s", message);
    warning_count++;
}

static OptionPhrase text_column(const String *name, size_t number, bool row_by_row) {
    (void)name;
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "<text %zu%s>", number, row_by_row ? " by row" : "");
    return phrase;
}

static OptionPhrase delimiter_option(char delimiter) {
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "<delimiter %c>", delimiter);
    return phrase;
}

static OptionPhrase skip(int64_t lines) {
    OptionPhrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "<skip %d>", (int)lines);
    return phrase;
}

static const ReaderHost test_host = {
    .encoding = "<encoding>",
    .header = "<header>",
    .no_header = "<no_header>",
    .no_comments = "<no_comments>",
    .no_quote = "<no_quote>",
    .decimal_comma = "<decimal_comma>",
    .either_decimal = "<either_decimal>",
    .delimiter_and_skip = "<delimiter_and_skip>",
    .several_files = "<several_files>",
    .delimiter = delimiter_option,
    .text_column = text_column,
    .skip = skip,
};

void use_test_host(Input *input) {
    input->host = &test_host;
    input->listener.warn = keep_warning;
}

TableScanner scanner_of(const char *text, char delimiter) {
    TableScanner scanner = {.host = &test_host};
    ts_scanner_set_dialect(&scanner, (Dialect){delimiter, .quote = true});
    ts_scanner_set_text(&scanner, text, strlen(text), true, 1);
    return scanner;
}

const TableSample *sample_of(const char *text, char delimiter) {
    static TableSample sample;
    TableScanner scanner = scanner_of(text, delimiter);
    ASSERT_OK(ts_take_sample(&scanner, &(TableOptions){0}, delimiter, &sample));
    ts_scanner_free(&scanner);
    return &sample;
}

static size_t scan_line(const char *line, char delimiter, TableCell cells[MAX_CELLS]) {
    TableScanner scanner = scanner_of(line, delimiter);
    ck_assert(ts_scan_row(&scanner) == SCAN_ROW && scanner.count <= MAX_CELLS);
    size_t count = scanner.count;
    memcpy(cells, scanner.cells, count * sizeof *cells);
    ts_scanner_free(&scanner);
    return count;
}

const TableCell *cells_of(const char *line, char delimiter) {
    static TableCell cells[MAX_CELLS];
    scan_line(line, delimiter, cells);
    return cells;
}

Evidence evidence_of_cells(const char *line) {
    TableCell cells[MAX_CELLS];
    size_t count = scan_line(line, ';', cells);
    Evidence seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= ts_evidence_of(&cells[i], TS_DECIMAL_DETECT);
    return seen;
}

TableLayout *layout_above(const char *values, char delimiter) {
    static TableLayout layout;
    static TableColumn columns[MAX_CELLS];
    TableCell cells[MAX_CELLS];
    size_t count = scan_line(values, delimiter, cells);
    for (size_t i = 0; i < count; i++)
        columns[i] = (TableColumn){.seen = ts_evidence_of(&cells[i], TS_DECIMAL_DETECT)};
    layout = (TableLayout){.dialect.delimiter = delimiter, .columns = columns, .rows = 1};
    layout.count = layout.first_row_width = layout.max_width = count;
    return &layout;
}
