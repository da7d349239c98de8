#include "tensor/formats/tables/layout.h"

#include <inttypes.h>
#include <stdio.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/tables/sample.h"

enum { FIRST_YEAR = 1800, LAST_YEAR = 2100 };

void ts_layout_free(Layout *layout) {
    for (size_t i = 0; layout->columns && i < layout->declared; i++)
        ts_string_release(layout->columns[i].name);
    ts_free(layout->columns);
    *layout = (Layout){0};
}

// Takes the line `sep=;`, with which a file tells Excel its delimiter.
static bool take_separator_line(Scanner *scanner, TableOptions *options) {
    const char *start = scanner->at;
    int64_t line = scanner->line;
    ts_scanner_set_dialect(scanner, (Dialect){NO_DELIMITER, .quote = true});
    size_t quoted = start < scanner->end && *start == '"';
    if ((size_t)(scanner->end - start) <= 4 + quoted || strncasecmp(start + quoted, "sep=", 4) != 0)
        return true;
    ScanResult result = ts_scan_row(scanner);
    if (result == SCAN_ROW && scanner->cells[0].length <= 5 && ts_is_delimiter(start[quoted + 4])) {
        options->delimiter = options->delimiter ? options->delimiter : start[quoted + 4];
    } else {
        scanner->at = start;
        scanner->line = line;
    }
    return result != SCAN_FAILED;
}

// Delimiters that end every row make no columns. The first row may be without them.
static bool set_widths(Layout *layout, const RowSummary *rows, size_t count) {
    size_t first = rows[0].width;
    layout->declared = layout->widest = first;
    layout->count = 1;
    bool all_longer = count > 1;
    for (size_t i = 0; i < count; i++) {
        all_longer &= i == 0 || (rows[i].width > first && rows[i].width == rows[1].width && rows[i].reach <= first);
        if (rows[i].reach > layout->count)
            layout->count = rows[i].reach < first ? rows[i].reach : first;
    }
    if (all_longer)
        layout->widest = rows[1].width;
    layout->columns = ts_alloc_zeroed(first, sizeof(Column));
    return layout->columns != NULL;
}

static void note_row(Layout *layout, const Scanner *scanner) {
    for (size_t i = 0; i < layout->count; i++) {
        ParsedNumber number;
        Evidence seen = ts_judge_cell(&scanner->cells[i], layout->decimal, false, &number);
        ts_note_cell(&layout->columns[i], &scanner->cells[i], seen, scanner->row_line);
    }
}

// Gathers evidence from the rows below the first. What is wrong in them is reported when they are read.
static bool survey(Layout *layout, Scanner *scanner, const RowSummary *first, bool comments) {
    layout->dialect.comments = comments;
    ts_scanner_set_dialect(scanner, layout->dialect);
    scanner->at = first->start;
    scanner->line = first->line;
    scanner->after_cr = false;
    for (size_t i = 0; i < layout->count; i++)
        layout->columns[i] = (Column){0};
    ScanResult result = ts_scan_row(scanner);
    for (layout->rows = 0; layout->rows < SAMPLE_ROWS && result != SCAN_END && result != SCAN_FAILED;) {
        result = ts_scan_row(scanner);
        layout->rows += result == SCAN_ROW;
        if (result == SCAN_ROW && ts_row_fits(layout, scanner))
            note_row(layout, scanner);
    }
    scanner->at = first->start;
    scanner->line = first->line;
    scanner->after_cr = false;
    return result != SCAN_FAILED || ts_error_status() == TS_INVALID;
}

static Evidence judge(const Layout *layout, const Cell *cell) {
    ParsedNumber number;
    return ts_judge_cell(cell, layout->decimal, false, &number);
}

static bool is_header(const Layout *layout, const Cell *cells) {
    bool all_text = true, any_text = false;
    for (size_t i = 0; i < layout->count; i++) {
        Evidence top = judge(layout, &cells[i]), below = layout->columns[i].seen;
        if (top == SEEN_TEXT && ts_is_typed(below))
            return true;
        all_text &= !ts_is_typed(top | below);
        any_text |= top == SEEN_TEXT;
    }
    return all_text && any_text && (layout->count > 1 || layout->columns[0].seen == SEEN_MISSING);
}

// Whether the cells count up by one as labels do: years, or the 0, 1, 2 that pandas writes over unnamed columns.
static bool is_numbered(const Layout *layout, const Cell *cells) {
    size_t first = layout->count;
    while (first > 0 && cells[first - 1].plain && cells[first - 1].number.kind == TS_NUMBER_INTEGER &&
           (first == layout->count ||
            (uint64_t)cells[first - 1].number.integer + 1 == (uint64_t)cells[first].number.integer))
        first--;
    size_t count = layout->count - first;
    bool corner = first == 1 && cells[0].length == 0, above_fractions = count > 1 && layout->dialect.delimiter != ' ';
    for (size_t i = 0; i < layout->count; i++) {
        if (i < first && ts_is_typed(judge(layout, &cells[i])))
            return false;
        above_fractions &= i < first || (layout->columns[i].seen & SEEN_FRACTION);
    }
    if (count == 0 || layout->rows == 0)
        return false;
    int64_t label = cells[first].number.integer;
    return label == 0 ? corner || above_fractions : count > 1 && label >= FIRST_YEAR && label <= LAST_YEAR;
}

// The columns by name, in open addressing.
typedef struct {
    struct NameSlot {
        const String *name;
        size_t last_suffix;
    } * slots;
    size_t size;
} NameSet;

static struct NameSlot *find_name(const NameSet *set, const char *bytes, size_t length) {
    for (size_t i = ts_hash_bytes(bytes, length) % set->size;; i = (i + 1) % set->size) {
        const String *name = set->slots[i].name;
        if (!name || (name->length == length && memcmp(name->bytes, bytes, length) == 0))
            return &set->slots[i];
    }
}

// Takes over a name, and gives one that is neither empty nor in the set, which it joins.
static String *make_unique(NameSet *set, String *name, size_t index) {
    Sink text = {0};
    if (name->length == 0)
        ts_sink_printf(&text, "column_%zu", index + 1);
    ts_sink_write(&text, name->bytes, name->length);
    ts_string_release(name);
    size_t stem = text.length;
    struct NameSlot *first = text.error ? NULL : find_name(set, text.data, stem), *slot = first;
    while (!text.error && slot->name) {
        text.length = stem;
        ts_sink_printf(&text, "_%zu", ++first->last_suffix);
        slot = find_name(set, text.data, text.length);
    }
    name = ts_sink_finish(&text);
    if (name && slot)
        *slot = (struct NameSlot){name, 1};
    return name;
}

static bool name_columns(Layout *layout, const Cell *cells) {
    NameSet set = {.size = 2 * layout->declared + 1};
    bool ok = (set.slots = ts_alloc_zeroed(set.size, sizeof *set.slots)) != NULL;
    for (size_t i = 0; ok && i < layout->declared; i++) {
        String *name = ts_cell_string(&cells[i], &layout->dialect);
        ok = name && (layout->columns[i].name = make_unique(&set, name, i));
    }
    ts_free(set.slots);
    return ok;
}

static Column *find_column(const Layout *layout, const String *name) {
    for (size_t i = 0; layout->header && i < layout->count; i++)
        if (ts_string_compare(layout->columns[i].name, name) == 0)
            return &layout->columns[i];
    const char *text = ts_string_bytes(name);
    size_t prefix = strncmp(text, "column_", strlen("column_")) == 0 ? strlen("column_") : 0;
    ParsedNumber number;
    if (ts_parse_number(text + prefix, ts_string_length(name) - prefix, &number) && number.kind == TS_NUMBER_INTEGER &&
        number.integer >= 1 && (size_t)number.integer <= layout->count)
        return &layout->columns[number.integer - 1];
    return ts_fail_null("there is no column %s to keep as text; give a name from the header, or a number from 1 to %zu",
                        TS_QUOTE(text, ts_string_length(name)), layout->count);
}

static bool mark_text_columns(Layout *layout, const TableOptions *options) {
    for (size_t i = 0; i < options->text_count; i++) {
        Column *column = find_column(layout, options->text[i]);
        if (!column)
            return false;
        column->seen |= SEEN_TEXT;
    }
    return true;
}

// Whether the first column is numeric, so that a `#` cannot start one of its cells.
static bool allows_comments(const Layout *layout, const Scanner *first_row) {
    Evidence below = layout->columns[0].seen;
    Evidence seen = below & ~(Evidence)SEEN_MISSING ? below : judge(layout, &first_row->cells[0]);
    return (seen & SEEN_NUMBER) && !(seen & (SEEN_TEXT | SEEN_CODE | SEEN_BOOL));
}

// The comment just above the values may name the columns. It is taken to if its `#` is a name, as in `#,name,x`, or if
// the options ask for a header. `*line` is a scanner of its own.
static bool name_from_comment(Layout *layout, Scanner *line, const RowSummary *first, HeaderOption option) {
    const char *mark = memchr(first->comment, '#', (size_t)(first->start - first->comment));
    bool named = mark[1] == layout->dialect.delimiter && mark[1] != ' ';
    ts_scanner_set_dialect(line, (Dialect){layout->dialect.delimiter, .quote = layout->dialect.quote});
    ts_scanner_set_text(line, mark + !named, (size_t)(first->start - mark) - !named, true, 0);
    ScanResult result = ts_scan_row(line);
    if (result != SCAN_ROW || line->count != layout->declared || !is_header(layout, line->cells))
        return result != SCAN_FAILED || ts_error_status() == TS_INVALID;
    layout->header = named || option == TS_HEADER_PRESENT;
    if (!layout->header && mark[1] != ' ' && layout->count > 1)
        layout->doubtful_comment = first->line - 1;
    return !layout->header || name_columns(layout, line->cells);
}

// Sets the names, if there are any, and says whether the scanner's row gave them.
static bool find_header(Layout *layout, const Scanner *scanner, const RowSummary *first, HeaderOption option,
                        bool *taken) {
    *taken = option != TS_HEADER_ABSENT && is_header(layout, scanner->cells);
    if (!*taken && option != TS_HEADER_ABSENT && first->comment) {
        Scanner line = {0};
        bool ok = name_from_comment(layout, &line, first, option);
        ts_scanner_free(&line);
        if (!ok || layout->header)
            return ok;
    }
    layout->header = *taken = *taken || option == TS_HEADER_PRESENT;
    layout->doubtful_values = !*taken && option == TS_HEADER_DETECT && is_numbered(layout, scanner->cells);
    return !*taken || name_columns(layout, scanner->cells);
}

static bool lay_out(Layout *layout, Scanner *scanner, const RowSummary *rows, size_t count,
                    const TableOptions *options) {
    const char *text = scanner->at - layout->start;
    if (!set_widths(layout, rows, count) || !survey(layout, scanner, rows, layout->dialect.comments) ||
        ts_scan_row(scanner) != SCAN_ROW)
        return false;
    if (!allows_comments(layout, scanner) &&
        (!survey(layout, scanner, rows, false) || ts_scan_row(scanner) != SCAN_ROW))
        return false;
    bool taken;
    if (!find_header(layout, scanner, rows, options->header, &taken))
        return false;
    layout->start = (size_t)((taken ? scanner->at : rows->start) - text);
    layout->line = taken ? scanner->line : rows->line;
    if (!taken) {
        note_row(layout, scanner);
        layout->rows++;
    }
    if (!mark_text_columns(layout, options))
        return false;
    ts_decide_columns(layout->columns, layout->count, layout->decimal);
    return true;
}

static bool detect(Layout *layout, Scanner *scanner, Sample *sample, TableOptions options) {
    const char *text = scanner->at;
    if (!take_separator_line(scanner, &options) || !ts_take_sample(scanner, &options, sample))
        return false;
    layout->dialect = sample->dialect;
    layout->decimal = ts_possible_decimal(&options, sample->dialect.delimiter);
    layout->start = (size_t)(scanner->at - text);
    if (sample->count == 0)
        return !sample->broken;
    size_t titles = ts_count_titles(sample, options.header);
    if (titles > 0) {
        layout->first_title = sample->rows[0].line;
        layout->last_title = sample->rows[titles - 1].line;
    }
    return lay_out(layout, scanner, sample->rows + titles, sample->count - titles, &options);
}

bool ts_detect_layout(const Input *input, const TableOptions *options, Layout *layout) {
    ts_layout_free(layout);
    Scanner scanner = {0};
    ts_scanner_set_text(&scanner, input->data, input->length, input->ended,
                        options->skip + (options->skip < INT64_MAX));
    Sample *sample = ts_alloc(sizeof *sample);
    bool ok = sample && detect(layout, &scanner, sample, *options);
    ts_free(sample);
    ts_scanner_free(&scanner);
    return ok;
}

bool ts_layout_is_settled(const Layout *layout, const Input *input) {
    return input->ended || layout->rows >= (input->length < LAYOUT_MAX_BYTES ? LAYOUT_MIN_ROWS : 2);
}

static const char *describe_delimiter(char delimiter) {
    switch (delimiter) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case '|': return "bars";
    case ' ': return "spaces";
    default: return "the delimiter";
    }
}

bool ts_fail_ragged(const Layout *layout, const Scanner *scanner) {
    const char *hint =
        layout->dialect.delimiter == ',' && (layout->count == 1 || (layout->count == 2 && !layout->header &&
                                                                    scanner->count == 1 && scanner->cells[0].plain))
            ? "if the comma is a decimal mark, use --decimal-comma (decimal=\",\" in load)"
            : "--delimiter and --skip override what was detected";
    return ts_fail("line %" PRId64 " has %zu cell%s, but the rows above have %zu, split at %s; %s", scanner->row_line,
                   scanner->count, scanner->count == 1 ? "" : "s", layout->count,
                   describe_delimiter(layout->dialect.delimiter), hint);
}

bool ts_row_is_total(const Scanner *scanner) {
    static const char *const labels[] = {"total", "totals", "grand total"};
    const Cell *cell = scanner->cells;
    while (cell->length == 0 && cell + 1 < scanner->cells + scanner->count)
        cell++;
    size_t length = cell->length - (cell->length > 0 && cell->text[cell->length - 1] == ':');
    for (size_t i = 0; !cell->plain && scanner->count > 1 && i < sizeof labels / sizeof *labels; i++)
        if (length == strlen(labels[i]) && strncasecmp(cell->text, labels[i], length) == 0)
            return true;
    return false;
}

void ts_table_warn(Warner warner, const char *format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (warner.options->warn)
        warner.options->warn(warner.name, message);
}

void ts_warn_of_layout(Warner warner, const Layout *layout) {
    // One column of numbers with commas in them looks just like a title above two columns.
    bool doubtful = !layout->header && layout->count == 2 && layout->dialect.delimiter == ',';
    if (layout->first_title != layout->last_title)
        ts_table_warn(warner, "lines %" PRId64 " to %" PRId64 " were skipped as titles", layout->first_title,
                      layout->last_title);
    else if (layout->first_title)
        ts_table_warn(warner, "line %" PRId64 " was skipped as a title%s", layout->first_title,
                      doubtful
                          ? "; if it heads one column with decimal commas, use --decimal-comma (decimal=\",\" in load)"
                          : "");
    if (layout->doubtful_comment || layout->doubtful_values)
        ts_table_warn(warner, "line %" PRId64 " was %s; if it names the columns, use --header (header=true in load)",
                      layout->doubtful_comment ? layout->doubtful_comment : layout->line,
                      layout->doubtful_comment ? "skipped as a comment" : "read as values");
}

void ts_warn_of_blank(Warner warner, int64_t line) {
    ts_table_warn(warner,
                  "line %" PRId64 " is blank; blank lines between values are skipped, so write NA for a missing one",
                  line);
}

void ts_warn_of_total(Warner warner, int64_t line) {
    ts_table_warn(warner, "the last row, on line %" PRId64 ", is labelled as a total, and was kept as data", line);
}
