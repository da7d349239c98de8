#include "tensor/formats/tables/messages.h"

#include <inttypes.h>
#include <stdio.h>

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

OptionPhrase ts_text_option(const TableLayout *layout, size_t index, bool row_by_row) {
    const TableColumn *column = &layout->columns[index];
    return layout->host->text_column(column->name, (size_t)((int64_t)index + column->shift + 1), row_by_row);
}

const char *ts_kind_of_cells(Evidence seen) {
    if (seen & SEEN_TIME)
        return "dates";
    return seen & SEEN_BOOL ? "booleans" : "numbers";
}

// One column of numbers with commas in them looks just like two columns without a header.
static bool may_be_split_in_numbers(const TableLayout *layout) {
    return layout->dialect.delimiter == ',' && layout->count == 2 && !layout->header;
}

// In such a column, some numbers have one cell and the others two.
static bool commas_in_numbers_explain_row(const TableLayout *layout, const TableScanner *scanner) {
    if (layout->dialect.delimiter == ',' && layout->count == 1)
        return true;
    return may_be_split_in_numbers(layout) && scanner->count == 1 && scanner->cells[0].plain;
}

// Only digits stand around a decimal comma, as they do not around that of `1,234.50`. `more` is from another row.
static bool commas_may_be_decimal(const TableLayout *layout, Evidence more) {
    Evidence seen = layout->columns[0].seen | layout->columns[layout->count - 1].seen | more;
    return layout->decimal != TS_DECIMAL_COMMA && !(seen & (SEEN_TEXT | SEEN_BOOL | SEEN_FRACTION));
}

bool ts_fail_ragged(const TableLayout *layout, const TableScanner *scanner) {
    const ReaderHost *host = layout->host;
    if (!commas_in_numbers_explain_row(layout, scanner))
        ts_error_set(TS_INVALID, "%s override what was detected", host->delimiter_and_skip);
    else if (commas_may_be_decimal(layout, ts_evidence_of(&scanner->cells[scanner->count - 1], layout->decimal)))
        ts_error_set(TS_INVALID, "if the comma is a decimal mark, use %s", host->decimal_comma);
    else
        ts_error_set(TS_INVALID, "if each line is one cell, use %s", host->delimiter(layout->absent_delimiter).text);
    ts_error_prefix("line %" PRId64 " has %zu cell%s, but the rows above have %zu, split at %s; ", scanner->row_line,
                    scanner->count, scanner->count == 1 ? "" : "s", layout->count,
                    describe_delimiter(layout->dialect.delimiter));
    return false;
}

static void warn_of_titles(const Input *input, const TableLayout *layout) {
    const ReaderHost *host = input->host;
    int64_t first = layout->first_title;
    int64_t last = layout->last_title;
    OptionPhrase whole_lines = host->delimiter(layout->absent_delimiter);
    const char *keep = whole_lines.text;
    const char *condition = "each line is one cell";
    if (layout->titles_fit) {
        keep = host->no_header;
        condition = first == last ? "it belongs to the table" : "they belong to the table";
    } else if (first == last && may_be_split_in_numbers(layout) && commas_may_be_decimal(layout, 0)) {
        keep = host->decimal_comma;
        condition = "it heads one column with decimal commas";
    }
    if (first == last)
        ts_input_warn(input, "line %" PRId64 " was skipped as a title; use %s if it is one, or %s if %s", first,
                      host->skip(last).text, keep, condition);
    else
        ts_input_warn(input, "lines %" PRId64 " to %" PRId64 " were skipped as titles; use %s if they are, or %s if %s",
                      first, last, host->skip(last).text, keep, condition);
}

static void warn_of_header(const Input *input, int64_t line, const char *treatment) {
    ts_input_warn(input, "line %" PRId64 " was %s; if it names the columns, use %s", line, treatment,
                  input->host->header);
}

static void warn_of_names(const Input *input, const TableLayout *layout) {
    char reason[sizeof "line  is like it" + TS_NUMBER_MAX] = "it has numbers";
    if (layout->echo)
        snprintf(reason, sizeof reason, "line %" PRId64 " is like it", layout->echo);
    ts_input_warn(input, "line %" PRId64 " was taken for the header, though %s; if it holds values, use %s",
                  layout->doubtful_names, reason, input->host->no_header);
}

static bool has_doubts(const TableLayout *layout) {
    return layout->doubtful_comment || layout->doubtful_values || layout->doubtful_names;
}

static void warn_of_doubts(const Input *input, const TableLayout *layout) {
    if (layout->doubtful_comment)
        warn_of_header(input, layout->doubtful_comment, "skipped as a comment");
    else if (layout->doubtful_values)
        warn_of_header(input, layout->line, "read as values");
    else if (layout->doubtful_names)
        warn_of_names(input, layout);
}

void ts_warn_of_layout(const Input *input, const TableLayout *layout) {
    if (layout->first_title)
        warn_of_titles(input, layout);
    if (layout->doubtful_row_names)
        ts_input_warn(input,
                      "line %" PRId64 " was taken for a header that has no name for the first column; "
                      "if it is a title, use %s",
                      layout->doubtful_row_names, input->host->skip(layout->doubtful_row_names).text);
    warn_of_doubts(input, layout);
    if (layout->fitting_comment)
        ts_warn_of_comment(input, layout->fitting_comment);
}

static void warn_of_pause(const Input *input, const char *finding, const char *option) {
    ts_input_warn(input, "its first rows were given before later ones showed %s; to read it so, use %s", finding,
                  option);
}

void ts_warn_of_haste(const Input *input, const TableLayout *early, const TableLayout *later) {
    const ReaderHost *host = input->host;
    if (later->last_title > early->last_title)
        warn_of_pause(input, "a table below a title", host->skip(later->last_title).text);
    else if (later->dialect.alignment.count > 0 && later->count != early->count)
        ts_input_warn(input,
                      "its first rows were given before later ones showed an aligned table; read it whole instead");
    else if (later->count > early->count && later->dialect.delimiter != early->dialect.delimiter)
        warn_of_pause(input, "a table of several columns", host->delimiter(later->dialect.delimiter).text);
    else if (later->header && !early->header)
        warn_of_pause(input, "a header", host->header);
    else if (!has_doubts(early))
        warn_of_doubts(input, later);
}

void ts_warn_of_comment(const Input *input, int64_t line) {
    ts_input_warn(input,
                  "line %" PRId64 " starts with # and was skipped as a comment, though it fits the table; "
                  "to keep such lines, use %s",
                  line, input->host->no_comments);
}

void ts_warn_of_gaps(const Input *input, const TableLayout *layout, int64_t line) {
    if (layout->count == 1)
        ts_input_warn(
            input, "line %" PRId64 " is blank; blank lines between values are skipped, so write NA for a missing one",
            line);
    else
        ts_input_warn(input,
                      "line %" PRId64 " is an empty row; rows of only delimiters are skipped, "
                      "so write NA or \"\" in a cell of one that is to be kept",
                      line);
}

void ts_warn_of_repeat(const Input *input, int64_t line) {
    ts_input_warn(input,
                  "the header repeats on line %" PRId64 ", which was read as values; if files were joined, use %s",
                  line, input->host->several_files);
}

void ts_warn_of_total(const Input *input, int64_t line, bool ends_table) {
    const char *remedy = ends_table ? "the slice [:-1] of the table" : "selecting the rows with other labels";
    ts_input_warn(input,
                  "the last row, on line %" PRId64 ", is labelled as a total, and was kept as data; %s leaves it out",
                  line, remedy);
}

bool ts_warn_of_rounding(const Input *input, const TableLayout *layout, bool row_by_row) {
    bool any_float = false;
    for (size_t i = 0; i < layout->count; i++)
        any_float |= layout->columns[i].dtype == TS_F64;
    bool all_floats = any_float && ts_is_matrix(layout);
    for (size_t i = 0; i < layout->count; i++) {
        const TableColumn *column = &layout->columns[i];
        // Among fractions, a long integer that is not rounded is only a double that was printed in full.
        Evidence at_risk = column->seen & SEEN_FRACTION ? SEEN_ROUNDED : SEEN_BIG;
        if (!(column->seen & at_risk) || !(all_floats || column->dtype == TS_F64))
            continue;
        ts_input_warn(input, "column %zu is f64, which rounds its largest integers; %s keeps their digits", i + 1,
                      ts_text_option(layout, i, row_by_row).text);
        return true;
    }
    return false;
}
