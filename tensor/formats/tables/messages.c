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

// One column of numbers with decimal commas looks just like two columns without a header.
static bool may_be_split_at_decimal_commas(const TableLayout *layout) {
    return layout->dialect.delimiter == ',' && layout->count == 2 && !layout->header;
}

// In such a column, whole numbers have one cell and the others two.
static bool decimal_commas_explain_row(const TableLayout *layout, const TableScanner *scanner) {
    if (layout->dialect.delimiter == ',' && layout->count == 1)
        return true;
    return may_be_split_at_decimal_commas(layout) && scanner->count == 1 && scanner->cells[0].plain;
}

bool ts_fail_ragged(const TableLayout *layout, const TableScanner *scanner) {
    if (decimal_commas_explain_row(layout, scanner))
        ts_error_set(TS_INVALID, "if the comma is a decimal mark, use %s", layout->host->decimal_comma);
    else
        ts_error_set(TS_INVALID, "%s override what was detected", layout->host->delimiter_and_skip);
    ts_error_prefix("line %" PRId64 " has %zu cell%s, but the rows above have %zu, split at %s; ", scanner->row_line,
                    scanner->count, scanner->count == 1 ? "" : "s", layout->count,
                    describe_delimiter(layout->dialect.delimiter));
    return false;
}

static void warn_of_titles(const Input *input, const TableLayout *layout) {
    const ReaderHost *host = input->host;
    int64_t first = layout->first_title;
    int64_t last = layout->last_title;
    const char *keep = layout->titles_fit ? host->no_header : host->delimiter;
    if (first != last)
        ts_input_warn(input,
                      "lines %" PRId64 " to %" PRId64 " were skipped as titles; "
                      "use %s if they are, or %s if they belong to the table",
                      first, last, host->skip(last).text, keep);
    else if (may_be_split_at_decimal_commas(layout))
        ts_input_warn(input,
                      "line %" PRId64 " was skipped as a title; "
                      "use %s if it is one, or %s if it heads one column with decimal commas",
                      first, host->skip(last).text, host->decimal_comma);
    else
        ts_input_warn(input,
                      "line %" PRId64 " was skipped as a title; use %s if it is one, or %s if it belongs to the table",
                      first, host->skip(last).text, keep);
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

void ts_warn_of_layout(const Input *input, const TableLayout *layout) {
    if (layout->first_title)
        warn_of_titles(input, layout);
    if (layout->doubtful_comment)
        warn_of_header(input, layout->doubtful_comment, "skipped as a comment");
    else if (layout->doubtful_values)
        warn_of_header(input, layout->line, "read as values");
    else if (layout->doubtful_names)
        warn_of_names(input, layout);
    if (layout->fitting_comment)
        ts_warn_of_comment(input, layout->fitting_comment);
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

void ts_warn_of_total(const Input *input, int64_t line) {
    ts_input_warn(input,
                  "the last row, on line %" PRId64 ", is labelled as a total, and was kept as data; "
                  "the slice [:-1] of the table leaves it out",
                  line);
}

void ts_warn_of_rounding(const Input *input, size_t column, bool row_by_row) {
    ts_input_warn(input, "column %zu is f64, which rounds its largest integers; %s keeps their digits", column + 1,
                  input->host->text_column(column + 1, row_by_row).text);
}
