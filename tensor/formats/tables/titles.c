#include "tensor/formats/tables/titles.h"

// NULL below the last.
static const RowSummary *row_below(const TableSample *sample, size_t row) {
    return row + 1 < sample->count ? &sample->rows[row + 1] : NULL;
}

static bool is_above_numbers(const TableSample *sample, size_t row) {
    const RowSummary *below = row_below(sample, row);
    return below && below->numbers > 0;
}

static bool is_above_blank_line(const TableSample *sample, size_t row) {
    const RowSummary *below = row_below(sample, row);
    return below && below->after_blank;
}

static bool is_split_at_blanks(const TableSample *sample) {
    return sample->dialect.delimiter == ' ';
}

bool ts_may_be_header(const TableSample *sample, size_t row) {
    const RowSummary *header = &sample->rows[row];
    const RowSummary *below = row_below(sample, row);
    bool all_text = header->texts > 0 && header->texts == header->filled;
    return all_text && (!below || below->width >= header->used_width);
}

bool ts_is_sparser_than_header(const TableSample *sample, size_t row, size_t header) {
    const RowSummary *title = &sample->rows[row];
    size_t names = sample->rows[header].filled;
    if (is_above_numbers(sample, header))
        return title->filled < names;
    return title->first_filled && 2 * title->filled <= names;
}

bool ts_is_sentence_above_header(const TableSample *sample, size_t row, size_t header) {
    if (!is_split_at_blanks(sample) || !is_above_numbers(sample, header))
        return false;
    const RowSummary *title = &sample->rows[row];
    return title->width > sample->rows[header].width && title->texts > title->numbers;
}

bool ts_is_set_off_from_header(const TableSample *sample, size_t row, size_t header) {
    bool has_punctuation = !is_split_at_blanks(sample) && sample->width > 1;
    if (has_punctuation || !is_above_numbers(sample, header))
        return false;
    return sample->rows[header].after_blank && sample->rows[row].texts > 0;
}

static bool is_header_below_titles(const TableSample *sample, size_t header) {
    if (!ts_may_be_header(sample, header))
        return false;
    for (size_t row = 0; row < header; row++) {
        bool is_title = ts_is_sparser_than_header(sample, row, header) ||
                        ts_is_sentence_above_header(sample, row, header) ||
                        ts_is_set_off_from_header(sample, row, header);
        if (!is_title)
            return false;
    }
    return true;
}

// The most cells that a row of the table's width fills.
static size_t fullest_row(const TableSample *sample) {
    size_t most = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].width == sample->width && sample->rows[i].filled > most)
            most = sample->rows[i].filled;
    return most;
}

bool ts_is_short_title(const TableSample *sample, size_t row) {
    const RowSummary *title = &sample->rows[row];
    return title->width < sample->width && title->filled < fullest_row(sample);
}

bool ts_is_padded_title(const TableSample *sample, size_t row) {
    const RowSummary *title = &sample->rows[row];
    if (title->filled != 1 || !title->first_filled)
        return false;
    size_t columns = fullest_row(sample);
    return columns > 2 || (columns == 2 && is_above_blank_line(sample, row));
}

bool ts_is_long_title(const TableSample *sample, size_t row) {
    return is_split_at_blanks(sample) && sample->rows[row].width > sample->width && is_above_blank_line(sample, row);
}

static bool is_title_by_itself(const TableSample *sample, size_t row, HeaderOption option) {
    if (sample->rows[row].texts == 0)
        return false;
    // If the options say what the first row is, one of the table's width is that row.
    if (option == TS_HEADER_DETECT && ts_is_padded_title(sample, row))
        return true;
    return ts_is_short_title(sample, row) || ts_is_long_title(sample, row);
}

bool ts_is_ragged_rather_than_titled(const TableSample *sample, size_t titles) {
    bool leaves_one_row = titles > 0 && titles + 1 == sample->count;
    return leaves_one_row && sample->rows[titles - 1].width > 1;
}

size_t ts_count_titles(const TableSample *sample, HeaderOption option) {
    assert(sample->count > 0);
    size_t max_titles = (size_t)ts_min((int64_t)sample->count, MAX_TITLES) - 1;
    if (option != TS_HEADER_ABSENT)
        for (size_t header = max_titles; header > 0; header--)
            if (is_header_below_titles(sample, header))
                return header;

    size_t titles = 0;
    while (titles < max_titles && is_title_by_itself(sample, titles, option))
        titles++;
    return ts_is_ragged_rather_than_titled(sample, titles) ? 0 : titles;
}
