#include "tensor/formats/tables/delimiter.h"

#include "tensor/formats/tables/known.h"

#define SEPARATOR_KEY "sep="

// The earlier wins a tie: a file with semicolons often has commas in its cells, and seldom the reverse.
static const char candidates[] = "\t;|, ";

bool ts_take_separator_line(TableScanner *scanner, char *delimiter) {
    const char *start = scanner->at;
    int64_t line = scanner->line;
    *delimiter = 0;
    const char *key = start;
    if (key < scanner->end && *key == '"')
        key++;
    size_t key_length = strlen(SEPARATOR_KEY);
    if ((size_t)(scanner->end - key) <= key_length || strncasecmp(key, SEPARATOR_KEY, key_length) != 0)
        return true;

    ts_scanner_set_dialect(scanner, (Dialect){NO_DELIMITER, .quote = true});
    ScanResult result = ts_scan_row(scanner);
    if (result == SCAN_ROW && scanner->cells[0].length <= key_length + 1 && ts_is_delimiter(key[key_length]))
        *delimiter = key[key_length];
    else
        ts_scanner_move_to(scanner, start, line);
    return result != SCAN_FAILED;
}

// About one number to a row: a header has none.
static bool has_number_in_each_row(const DelimiterScore *score) {
    return score->numbers + 1 >= score->agreeing;
}

bool ts_is_sound_table(const TableSample *sample, const DelimiterScore *score) {
    bool all_agree_below_titles = score->above + score->agreeing == sample->count;
    if (score->agreeing <= 2 || !all_agree_below_titles)
        return false;
    const RowSummary *header = &sample->rows[score->above];
    return header->numbers == 0 && has_number_in_each_row(score);
}

DelimiterScore ts_score_sample(const TableSample *sample) {
    DelimiterScore score = {.delimiter = sample->dialect.delimiter, .rows = sample->count};
    for (const RowSummary *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->width == sample->width && row->width > 1) {
            score.agreeing++;
            score.numbers += row->numbers;
            score.cells += row->numbers + row->texts;
        } else if (score.agreeing == 0) {
            score.above++;
        } else if (row->width == 1) {
            score.unsplit++;
        }
        if (row->numbers == row->width && row->width == 1)
            score.lone_number = true;
        if (row->numbers == row->width && row->width > 1)
            score.row_of_numbers = true;
    }
    score.sound = ts_is_sound_table(sample, &score);
    return score;
}

bool ts_punctuation_makes_table(const DelimiterScore *score) {
    if (score->agreeing == 0)
        return false;
    // Numbers of which only some lines are split are a ragged table. That is an error, which is better than text.
    if (score->lone_number)
        return true;
    bool mostly_split = score->unsplit <= score->agreeing;
    bool few_titles = score->above < score->agreeing;
    return mostly_split && (few_titles || score->numbers > 0);
}

bool ts_blanks_make_table(const DelimiterScore *score) {
    if (score->agreeing == 0)
        return false;
    // A column of numbers can have a header of several words, which is not a row of several cells.
    if (score->lone_number)
        return score->row_of_numbers || (score->unsplit == 0 && score->above < score->agreeing);
    // Words alone are a table only if every line has as many.
    if (score->numbers == 0)
        return score->agreeing == score->rows;
    return score->unsplit < score->agreeing && 2 * score->agreeing >= score->rows;
}

static bool is_log(const TableSample *sample) {
    size_t tagged = 0;
    for (size_t i = 0; i < sample->count; i++)
        tagged += sample->rows[i].tagged;
    return 2 * tagged > sample->count && sample->rows[0].tagged;
}

bool ts_chops_up_log(const TableSample *sample) {
    if (!is_log(sample))
        return false;
    bool occurs_in_prose = ts_is_one_of(sample->dialect.delimiter, " ,");
    for (const RowSummary *row = sample->rows; row < sample->rows + sample->count; row++) {
        bool is_prose = occurs_in_prose && row->numbers == 0;
        if (row->width != sample->width || is_prose || (row->tag_cut && !row->ends_in_number))
            return true;
    }
    return false;
}

static bool makes_table(const DelimiterScore *score) {
    return score->delimiter == ' ' ? ts_blanks_make_table(score) : ts_punctuation_makes_table(score);
}

bool ts_blanks_may_beat(const DelimiterScore *blanks, const DelimiterScore *best) {
    if (best->numbers == 0 || blanks->agreeing > 2 * best->agreeing)
        return true;
    bool all_numbers = blanks->numbers == blanks->cells;
    return all_numbers || (blanks->above == 0 && has_number_in_each_row(blanks));
}

bool ts_wins_by_rows(const DelimiterScore *score, const DelimiterScore *best) {
    return score->agreeing > best->agreeing && !best->sound;
}

bool ts_wins_by_numbers(const DelimiterScore *score, const DelimiterScore *best) {
    bool greater_share = score->numbers * best->cells > best->numbers * score->cells;
    if (score->agreeing < best->agreeing || !greater_share)
        return false;
    if (score->numbers == score->cells)
        return true;
    return score->delimiter != ' ' && score->numbers > best->numbers;
}

static bool beats(const DelimiterScore *score, const DelimiterScore *best) {
    if (score->delimiter == ' ' && !ts_blanks_may_beat(score, best))
        return false;
    return ts_wins_by_rows(score, best) || ts_wins_by_numbers(score, best);
}

static bool has_text_from(const TableSample *sample, size_t first) {
    for (size_t i = first; i < sample->count; i++)
        if (sample->rows[i].texts > 0)
            return true;
    return false;
}

bool ts_is_one_column_of_numbers(const TableSample *sample) {
    // A line that is alone is no header.
    return !has_text_from(sample, sample->count > 1 ? 1 : 0);
}

char ts_single_column_delimiter(const TableSample *sample, const TableOptions *options) {
    if (options->decimal != TS_DECIMAL_DETECT || sample->count == 0 || has_text_from(sample, 1))
        return NO_DELIMITER;
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].width > 1)
            return NO_DELIMITER;
    const RowSummary *middle = &sample->rows[sample->count / 2];
    const RowSummary *last = &sample->rows[sample->count - 1];
    return middle->numbers > 0 && last->numbers > 0 ? ',' : NO_DELIMITER;
}

static bool is_worth_trying(const TableScanner *scanner, const TableOptions *options, char delimiter) {
    if (delimiter == ' ' && options->blanks_are_text)
        return false;
    return memchr(scanner->at, delimiter, (size_t)(scanner->end - scanner->at));
}

// `sample` is only room to work in.
static bool choose_candidate(TableScanner *scanner, const TableOptions *options, TableSample *sample, char *chosen) {
    DelimiterScore best = {0};
    for (const char *delimiter = candidates; *delimiter; delimiter++) {
        if (!is_worth_trying(scanner, options, *delimiter))
            continue;
        if (!ts_take_sample(scanner, options, *delimiter, sample))
            return false;
        if (!options->blanks_are_text && ts_chops_up_log(sample))
            continue;
        DelimiterScore score = ts_score_sample(sample);
        if (makes_table(&score) && beats(&score, &best))
            best = score;
    }
    *chosen = best.delimiter;
    if (*chosen)
        return true;
    if (!ts_take_sample(scanner, options, ',', sample))
        return false;
    *chosen = ts_single_column_delimiter(sample, options);
    return true;
}

bool ts_detect_delimiter(TableScanner *scanner, const TableOptions *options, TableSample *sample) {
    char delimiter;
    if (!ts_take_separator_line(scanner, &delimiter))
        return false;
    if (options->delimiter)
        delimiter = options->delimiter;
    if (!delimiter && options->known)
        delimiter = options->known->delimiter;
    if (delimiter)
        return ts_take_sample(scanner, options, delimiter, sample);

    if (options->decimal == TS_DECIMAL_COMMA) {
        if (!ts_take_sample(scanner, options, NO_DELIMITER, sample))
            return false;
        if (ts_is_one_column_of_numbers(sample))
            return true;
    }
    if (!choose_candidate(scanner, options, sample, &delimiter))
        return false;
    // The last one tried may well have won.
    if (delimiter == sample->dialect.delimiter)
        return true;
    return ts_take_sample(scanner, options, delimiter, sample);
}
