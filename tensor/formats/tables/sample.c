#include "tensor/formats/tables/sample.h"

DecimalOption ts_possible_decimal(const TableOptions *options, char delimiter) {
    if (options->decimal == TS_DECIMAL_DETECT && delimiter == ',')
        return TS_DECIMAL_POINT;
    return options->decimal;
}

static size_t count_rows_of_width(const TableSample *sample, size_t width) {
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        count += sample->rows[i].width == width;
    return count;
}

size_t ts_commonest_width(const TableSample *sample) {
    size_t best = 1;
    size_t best_count = 0;
    // The table starts within its limit of titles, so widths that first occur far below that need no counting.
    for (size_t i = 0; i < sample->count && i < 2 * MAX_TITLES; i++) {
        size_t width = sample->rows[i].width;
        if (width == 1 || width == best)
            continue;
        size_t count = count_rows_of_width(sample, width);
        bool each_once = count == 1 && best_count == 1;
        if (count > best_count || (each_once && width > best)) {
            best = width;
            best_count = count;
        }
    }
    return best;
}

bool ts_is_even(const TableSample *sample) {
    return !sample->malformed && sample->width > 1 && count_rows_of_width(sample, sample->width) == sample->count;
}

bool ts_is_all_hash_values(const TableScanner *scanner) {
    if (!scanner->final)
        return false;
    const char *p = scanner->at;
    const char *end = scanner->end;
    while (p < end) {
        if (ts_is_line_end(*p)) {
            p++;
            continue;
        }
        // `# note`, `## heading` and `#!/bin/sh` are no values.
        if (*p != '#' || p + 1 == end || ts_is_one_of(p[1], " \t\r\n#!"))
            return false;
        while (p < end && !ts_is_line_end(*p))
            p++;
    }
    return true;
}

bool ts_is_framed(const TableSample *sample) {
    if (!sample->ruled)
        return false;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].width > 1 && sample->rows[i].first_filled)
            return false;
    return true;
}

static void summarise(const TableScanner *scanner, DecimalOption decimal, RowSummary *row) {
    assert(scanner->count > 0);
    row->line = scanner->row_line;
    row->width = scanner->count;
    row->first_filled = scanner->cells[0].length > 0;
    const char *first = scanner->cells[0].text;
    bool is_quoted = first > row->start && first[-1] == '"';
    row->tagged = row->first_filled && *first == '[' && !is_quoted;
    row->tag_cut = row->tagged && !memchr(first, ']', scanner->cells[0].length);
    for (size_t i = 0; i < scanner->count; i++) {
        Evidence seen = ts_evidence_of(&scanner->cells[i], decimal);
        if (seen == SEEN_TIME)
            seen = SEEN_TEXT;
        row->texts += seen == SEEN_TEXT;
        row->numbers += ts_is_typed(seen);
        row->ends_in_number = ts_is_typed(seen);
        if (scanner->cells[i].length > 0) {
            row->filled++;
            row->used_width = i + 1;
        }
    }
}

// Gives the result of the last line that it scanned.
static ScanResult summarise_rows(TableScanner *scanner, DecimalOption decimal, TableSample *sample) {
    const char *comment = NULL;
    ScanResult result = SCAN_ROW;
    while (sample->count < MAX_SAMPLE_ROWS && result != SCAN_END && result != SCAN_FAILED) {
        RowSummary row = {.start = scanner->at, .comment = comment, .after_blank = result == SCAN_BLANK};
        result = ts_scan_row(scanner);
        comment = result == SCAN_COMMENT ? row.start : NULL;
        if (result == SCAN_RULE)
            sample->ruled = true;
        if (result == SCAN_ROW) {
            summarise(scanner, decimal, &row);
            sample->rows[sample->count++] = row;
        }
    }
    return result;
}

bool ts_sample_dialect(TableScanner *scanner, const TableOptions *options, Dialect dialect, TableSample *sample) {
    DecimalOption decimal = ts_possible_decimal(options, dialect.delimiter);
    if (options->gap.given)
        dialect.gap = &options->gap;
    const char *start = scanner->at;
    int64_t line = scanner->line;
    sample->dialect = dialect;
    sample->count = 0;
    sample->ruled = false;
    ts_scanner_set_dialect(scanner, dialect);
    ScanResult result = summarise_rows(scanner, decimal, sample);
    sample->width = ts_commonest_width(sample);
    sample->malformed = result == SCAN_FAILED;
    ts_scanner_move_to(scanner, start, line);
    return !ts_scan_must_fail(result);
}

bool ts_take_sample(TableScanner *scanner, const TableOptions *options, char delimiter, TableSample *sample) {
    bool comments = !options->no_comments && !ts_is_all_hash_values(scanner);
    Dialect dialect = {delimiter, .quote = !options->no_quote, .comments = comments};
    if (!ts_sample_dialect(scanner, options, dialect, sample))
        return false;
    if (!ts_is_framed(sample))
        return true;
    dialect.framed = true;
    return ts_sample_dialect(scanner, options, dialect, sample);
}
