#include "tensor/formats/tables/aligned/row_names.h"

enum { MIN_SENTENCE_WORD_BYTES = 3 };

bool ts_has_short_header(const TableSample *sample) {
    const RowSummary *header = &sample->rows[0];
    if (sample->count < 2 || sample->rows[1].after_blank || header->filled < header->width || header->texts == 0)
        return false;
    bool fills_last_cell = false;
    for (const RowSummary *row = header + 1; row < sample->rows + sample->count; row++) {
        if (row->width != header->width + 1 || !row->first_filled)
            return false;
        fills_last_cell |= row->used_width == row->width;
    }
    return fills_last_cell;
}

// Whether all its bytes from a position on are letters in lower case.
static bool is_lower_from(const TableCell *cell, size_t start) {
    for (size_t i = start; i < cell->length; i++)
        if (cell->text[i] < 'a' || cell->text[i] > 'z')
            return false;
    return cell->length > start;
}

bool ts_is_like_sentence(const TableScanner *scanner) {
    const TableCell *cells = scanner->cells;
    const TableCell *last = &cells[scanner->count - 1];
    if (last->text[last->length - 1] == ':')
        return true;
    if (scanner->dialect.delimiter != ' ')
        return scanner->count > 1 && cells[1].text[-1] == ' ';
    bool is_capitalised = cells->text[0] >= 'A' && cells->text[0] <= 'Z' && is_lower_from(cells, 1);
    if (!is_capitalised || cells->length < MIN_SENTENCE_WORD_BYTES)
        return false;
    for (const TableCell *cell = cells + 1; cell <= last; cell++)
        if (is_lower_from(cell, 0))
            return true;
    return false;
}

static bool is_quoted(const TableCell *cell, const RowSummary *row) {
    return cell->text > row->start && cell->text[-1] == '"';
}

// What all the cells of the header, or all the first cells of the rows, have in common.
typedef struct {
    bool quoted_names, worded_names, sentence;
    bool quoted, text, counting, unique;
} RowNameSigns;

static bool scan_sampled_row(TableScanner *scanner, const RowSummary *row) {
    ts_scanner_move_to(scanner, row->start, row->line);
    return ts_scan_row(scanner) == SCAN_ROW;
}

static bool occurs_among(const TableCell *cell, const TableCell *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (others[i].length == cell->length && memcmp(others[i].text, cell->text, cell->length) == 0)
            return true;
    return false;
}

// `labels` has room for the first cell of each row.
static bool gather_signs(TableScanner *scanner, const TableSample *sample, TableCell *labels, RowNameSigns *signs) {
    ts_scanner_set_dialect(scanner, sample->dialect);
    if (!scan_sampled_row(scanner, &sample->rows[0]))
        return false;
    *signs = (RowNameSigns){.quoted_names = true, .quoted = true, .text = true, .counting = true, .unique = true};
    signs->worded_names = sample->rows[0].texts == sample->rows[0].width;
    signs->sentence = ts_is_like_sentence(scanner);
    for (size_t i = 0; i < scanner->count; i++)
        signs->quoted_names &= is_quoted(&scanner->cells[i], &sample->rows[0]);
    for (size_t i = 1; i < sample->count; i++) {
        if (!scan_sampled_row(scanner, &sample->rows[i]))
            return false;
        const TableCell *label = scanner->cells;
        signs->quoted &= is_quoted(label, &sample->rows[i]);
        signs->text &= !ts_is_typed(ts_evidence_of(label, TS_DECIMAL_DETECT));
        signs->counting &=
            label->plain && label->number.kind == TS_NUMBER_INTEGER && label->number.integer == (int64_t)i;
        signs->unique &= !occurs_among(label, labels, i - 1);
        labels[i - 1] = *label;
    }
    return true;
}

static RowNames judge_signs(const TableSample *sample, const RowNameSigns *signs) {
    const RowSummary *header = &sample->rows[0];
    char delimiter = sample->dialect.delimiter;
    // A second row without numbers may be the true header. Spreadsheets, which write titles, do not split at spaces.
    bool has_values_below = sample->rows[1].numbers > 0;
    if (!signs->unique)
        return NO_ROW_NAMES;
    if (signs->quoted_names && signs->quoted) {
        bool may_be_title = header->width == 1 && !signs->counting && strncmp(header->start, "\"x\"", 3) != 0;
        return !may_be_title && (has_values_below || delimiter == ' ') ? CERTAIN_ROW_NAMES : NO_ROW_NAMES;
    }
    if (header->width == 1 || !has_values_below || !signs->worded_names || !(signs->text || signs->counting))
        return NO_ROW_NAMES;
    if (delimiter == '\t')
        return CERTAIN_ROW_NAMES;
    if (signs->sentence)
        return NO_ROW_NAMES;
    if (delimiter == ' ' && header->start[0] == ' ')
        return CERTAIN_ROW_NAMES;
    // One longer row is a ragged table.
    return sample->count > 2 ? LIKELY_ROW_NAMES : NO_ROW_NAMES;
}

static bool judge_sample(TableScanner *scanner, const TableSample *sample, RowNames *found) {
    if (sample->malformed || sample->ruled || !ts_has_short_header(sample))
        return true;
    TableCell *labels = ts_alloc_array(sample->count, sizeof *labels);
    RowNameSigns signs;
    bool ok = labels && gather_signs(scanner, sample, labels, &signs);
    ts_free(labels);
    if (ok)
        *found = judge_signs(sample, &signs);
    return ok;
}

// Words of which one line has fewer are no table to the rules for delimiters, so they have left the lines whole.
static bool judge_split_at_blanks(TableScanner *scanner, const TableOptions *options, TableSample *sample,
                                  RowNames *found) {
    TableSample *split = ts_alloc(sizeof *split);
    if (!split)
        return false;
    ts_scanner_move_to(scanner, sample->rows[0].start, sample->rows[0].line);
    bool ok = ts_take_sample(scanner, options, ' ', split) && judge_sample(scanner, split, found);
    if (*found != NO_ROW_NAMES)
        *sample = *split;
    ts_free(split);
    return ok;
}

bool ts_detect_row_names(TableScanner *scanner, const TableOptions *options, TableSample *sample, RowNames *found) {
    *found = NO_ROW_NAMES;
    if (options->header == TS_HEADER_ABSENT)
        return true;
    bool is_unsplit = sample->dialect.delimiter == NO_DELIMITER && !options->blanks_are_text;
    if (is_unsplit && sample->rows[0].start[0] == '"')
        return judge_split_at_blanks(scanner, options, sample, found);
    return judge_sample(scanner, sample, found);
}

bool ts_add_row_names_cell(TableScanner *scanner) {
    if (!ts_reserve(&scanner->cells, &scanner->capacity, scanner->count + 1, sizeof(TableCell)))
        return false;
    memmove(scanner->cells + 1, scanner->cells, scanner->count * sizeof(TableCell));
    scanner->cells[0] = (TableCell){.text = scanner->cells[1].text};
    scanner->count++;
    return true;
}
