#include "tensor/formats/tables/messages.h"

#include <inttypes.h>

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
    int64_t first = layout->first_title;
    if (first != layout->last_title)
        ts_input_warn(input, "lines %" PRId64 " to %" PRId64 " were skipped as titles", first, layout->last_title);
    else if (may_be_split_at_decimal_commas(layout))
        ts_input_warn(input,
                      "line %" PRId64 " was skipped as a title; if it heads one column with decimal commas, use %s",
                      first, layout->host->decimal_comma);
    else
        ts_input_warn(input, "line %" PRId64 " was skipped as a title", first);
}

static void warn_of_header(const Input *input, int64_t line, const char *treatment) {
    ts_input_warn(input, "line %" PRId64 " was %s; if it names the columns, use %s", line, treatment,
                  input->host->header);
}

void ts_warn_of_layout(const Input *input, const TableLayout *layout) {
    if (layout->first_title)
        warn_of_titles(input, layout);
    if (layout->doubtful_comment)
        warn_of_header(input, layout->doubtful_comment, "skipped as a comment");
    else if (layout->doubtful_values)
        warn_of_header(input, layout->line, "read as values");
}

void ts_warn_of_blank(const Input *input, int64_t line) {
    ts_input_warn(input,
                  "line %" PRId64 " is blank; blank lines between values are skipped, so write NA for a missing one",
                  line);
}

void ts_warn_of_total(const Input *input, int64_t line) {
    ts_input_warn(input, "the last row, on line %" PRId64 ", is labelled as a total, and was kept as data", line);
}
