#include "tensor/formats/tables/doubts.h"

#include "tensor/formats/tables/header.h"

enum { MIN_YEAR = 1800, MAX_YEAR = 2100, MAX_SURVEYED_ROWS = 100, MIN_COUNTING_LABELS = 5 };

static bool is_integer(const TableCell *cell) {
    return cell->plain && cell->number.kind == TS_NUMBER_INTEGER;
}

static bool is_year(int64_t number) {
    return number >= MIN_YEAR && number <= MAX_YEAR;
}

static bool counts_up_to(const TableCell *cell, const TableCell *next) {
    return is_integer(cell) && (uint64_t)cell->number.integer + 1 == (uint64_t)next->number.integer;
}

// Whether the row ends in integers that count up by one, has no other numbers, and has rows below it. `*first` is then
// the position of the first of those integers.
static bool find_labels(const TableLayout *layout, const TableCell *cells, size_t *first) {
    size_t at = layout->count - 1;
    if (layout->rows == 0 || !is_integer(&cells[at]))
        return false;
    while (at > 0 && counts_up_to(&cells[at - 1], &cells[at]))
        at--;
    for (size_t i = 0; i < at; i++)
        if (ts_is_typed(ts_evidence_of(&cells[i], layout->decimal)))
            return false;
    *first = at;
    return true;
}

bool ts_has_year_labels(const TableLayout *layout, const TableCell *cells) {
    size_t first;
    if (!find_labels(layout, cells, &first))
        return false;
    return layout->count - first > 1 && is_year(cells[first].number.integer);
}

bool ts_has_pandas_labels(const TableLayout *layout, const TableCell *cells) {
    size_t first;
    if (!find_labels(layout, cells, &first) || cells[first].number.integer != 0)
        return false;
    if (first == 1 && cells[0].length == 0)
        return true;
    // pandas does not separate cells with blanks.
    if (layout->count - first < 2 || layout->dialect.delimiter == ' ')
        return false;
    for (size_t i = first; i < layout->count; i++)
        if (!(layout->columns[i].seen & SEEN_FRACTION))
            return false;
    return true;
}

static bool starts_with_digit(const TableCell *cell) {
    return cell->length > 0 && cell->text[0] >= '0' && cell->text[0] <= '9';
}

// Whether a cell is the same text as the one at the top, or has its look, as one date has that of another.
static bool echoes(const TableCell *top, const TableCell *cell) {
    if (top->plain || top->length == 0 || top->type == CELL_GAP || cell->length != top->length)
        return false;
    if (starts_with_digit(top))
        return starts_with_digit(cell) && !cell->plain;
    return memcmp(top->text, cell->text, top->length) == 0;
}

// Within a tenth.
static bool is_near(const TableCell *top, const TableCell *cell) {
    return top->plain && cell->plain && 10 * fabs(cell->number.real - top->number.real) <= fabs(top->number.real);
}

static void survey_row(TableLayout *layout, const TableCell *top, const TableScanner *below) {
    layout->surveyed++;
    for (size_t i = 0; i < layout->count; i++) {
        const TableCell *cell = &below->cells[i];
        layout->columns[i].integers += is_integer(cell);
        layout->columns[i].near_top += is_integer(cell) && is_near(&top[i], cell);
        if (!layout->echo && echoes(&top[i], cell))
            layout->echo = below->row_line;
    }
}

bool ts_survey_columns(TableLayout *layout, const TableScanner *top) {
    TableScanner below = {.host = top->host};
    ts_scanner_set_dialect(&below, top->dialect);
    ts_scanner_set_text(&below, top->at, (size_t)(top->end - top->at), top->final, top->line);
    ScanResult result = SCAN_ROW;
    while (layout->surveyed < MAX_SURVEYED_ROWS && result != SCAN_END && result != SCAN_FAILED) {
        result = ts_scan_row(&below);
        if (result == SCAN_ROW && ts_row_fits(layout, &below) && !ts_row_is_header(layout, &below))
            survey_row(layout, top->cells, &below);
    }
    ts_scanner_free(&below);
    return !ts_scan_must_fail(result);
}

static bool is_month(int64_t number) {
    return is_year(number / 100) && number % 100 >= 1 && number % 100 <= 12;
}

// 2024, 202403 or 20240331.
static bool is_date(const TableCell *cell) {
    if (!is_integer(cell))
        return false;
    int64_t number = cell->number.integer;
    return is_year(number) || is_month(number) || (is_month(number / 100) && number % 100 >= 1 && number % 100 <= 31);
}

bool ts_has_dates_above_other_numbers(const TableLayout *layout, const TableCell *cells) {
    bool any_date = false;
    for (size_t i = 0; i < layout->count; i++) {
        if (!ts_is_typed(ts_evidence_of(&cells[i], layout->decimal)))
            continue;
        if (!is_date(&cells[i]) || 10 * layout->columns[i].near_top >= layout->surveyed)
            return false;
        any_date = true;
    }
    return any_date;
}

bool ts_has_rising_labels(const TableLayout *layout, const TableCell *cells) {
    if (layout->count < 3 || layout->surveyed < 2 || ts_is_typed(ts_evidence_of(&cells[0], layout->decimal)))
        return false;
    bool counts_up = layout->count > MIN_COUNTING_LABELS;
    bool unlike_those_below = true;
    for (size_t i = 1; i < layout->count; i++) {
        if (!cells[i].plain || (i > 1 && !(cells[i].number.real > cells[i - 1].number.real)))
            return false;
        counts_up &= is_integer(&cells[i]) && (i == 1 || counts_up_to(&cells[i - 1], &cells[i]));
        unlike_those_below &= layout->columns[i].integers == (is_integer(&cells[i]) ? 0 : layout->surveyed);
    }
    return counts_up || unlike_those_below;
}

bool ts_has_truth_above_numbers(const TableLayout *layout, const TableCell *cells) {
    for (size_t i = 0; i < layout->count; i++) {
        Evidence below = layout->columns[i].seen;
        if (ts_evidence_of(&cells[i], layout->decimal) == SEEN_BOOL && ts_is_typed(below) && !(below & SEEN_BOOL))
            return true;
    }
    return false;
}

// A byte that is not ASCII is taken to be part of one.
static bool has_letter(const TableCell *cell) {
    for (size_t i = 0; i < cell->length; i++) {
        char lower = (char)(cell->text[i] | ('a' - 'A'));
        if ((signed char)lower < 0 || (lower >= 'a' && lower <= 'z'))
            return true;
    }
    return false;
}

bool ts_has_values_among_names(const TableLayout *layout, const TableCell *cells) {
    bool any_value = false;
    bool starts_with_value = false;
    bool any_word = false;
    for (size_t i = 0; i < layout->count; i++) {
        if (!ts_is_typed(layout->columns[i].seen))
            continue;
        Evidence top = ts_evidence_of(&cells[i], layout->decimal);
        bool is_value = (top & SEEN_NUMBER) && !is_date(&cells[i]);
        any_value |= is_value;
        starts_with_value |= is_value && i == 0;
        any_word |= top == SEEN_TEXT && has_letter(&cells[i]);
    }
    // pandas numbers the columns that have no names, as in `0,1,label`.
    bool numbers_columns = layout->count > 1 && is_integer(&cells[1]) && counts_up_to(&cells[0], &cells[1]);
    return (any_value && !any_word) || (starts_with_value && !numbers_columns);
}

bool ts_doubt_values(TableLayout *layout, const TableScanner *top) {
    if (!ts_survey_columns(layout, top))
        return false;
    const TableCell *cells = top->cells;
    layout->doubtful_values = ts_has_year_labels(layout, cells) || ts_has_pandas_labels(layout, cells) ||
                              ts_has_dates_above_other_numbers(layout, cells) || ts_has_rising_labels(layout, cells) ||
                              ts_has_truth_above_numbers(layout, cells);
    return true;
}

bool ts_doubt_names(TableLayout *layout, const TableScanner *top) {
    bool doubtful;
    if (ts_has_text_above_values(layout, top->cells)) {
        doubtful = ts_has_values_among_names(layout, top->cells);
    } else {
        if (!ts_survey_columns(layout, top))
            return false;
        doubtful = layout->echo != 0;
    }
    if (doubtful)
        layout->doubtful_names = top->row_line;
    return true;
}
