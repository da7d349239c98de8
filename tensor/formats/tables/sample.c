#include "tensor/formats/tables/sample.h"

enum { MAX_TITLES = 64 };

// The earlier wins a tie: a file with semicolons often has commas in its cells, and seldom the reverse.
static const char candidates[] = "\t;|, ";

DecimalOption ts_possible_decimal(const TableOptions *options, char delimiter) {
    return options->decimal == TS_DECIMAL_DETECT && delimiter == ',' ? TS_DECIMAL_POINT : options->decimal;
}

static void summarise(const Scanner *scanner, DecimalOption decimal, RowSummary *row) {
    row->line = scanner->row_line;
    row->width = scanner->count;
    row->first_filled = scanner->cells[0].length > 0;
    for (size_t i = 0; i < scanner->count; i++) {
        ParsedNumber number;
        Evidence seen = ts_judge_cell(&scanner->cells[i], decimal, false, &number);
        row->texts += seen == SEEN_TEXT;
        row->numbers += ts_is_typed(seen);
        if (scanner->cells[i].length > 0) {
            row->filled++;
            row->reach = i + 1;
        }
    }
}

static size_t count_width(const Sample *sample, size_t width) {
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        count += sample->rows[i].width == width;
    return count;
}

// Of widths that are as common, the first counts, unless each occurs once: a title comes before its table.
static size_t commonest_width(const Sample *sample) {
    size_t best = 1, best_count = 0;
    for (size_t i = 0; i < sample->count && i < 2 * MAX_TITLES; i++) {
        size_t width = sample->rows[i].width, count = width > 1 && width != best ? count_width(sample, width) : 0;
        if (count > best_count || (count == 1 && best_count == 1 && width > best)) {
            best = width;
            best_count = count;
        }
    }
    return best;
}

// Leaves the scanner where it was.
static bool sample_dialect(Scanner *scanner, const TableOptions *options, Dialect dialect, Sample *sample) {
    const char *start = scanner->at, *comment = NULL;
    int64_t line = scanner->line;
    sample->dialect = dialect;
    sample->count = 0;
    sample->ruled = false;
    ts_scanner_set_dialect(scanner, sample->dialect);
    ScanResult result = SCAN_ROW;
    while (sample->count < SAMPLE_ROWS && result != SCAN_END && result != SCAN_FAILED) {
        RowSummary row = {.start = scanner->at, .comment = comment, .after_blank = result == SCAN_BLANK};
        result = ts_scan_row(scanner);
        comment = result == SCAN_COMMENT ? row.start : NULL;
        sample->ruled |= result == SCAN_RULE;
        if (result == SCAN_ROW) {
            summarise(scanner, ts_possible_decimal(options, dialect.delimiter), &row);
            sample->rows[sample->count++] = row;
        }
    }
    sample->width = commonest_width(sample);
    sample->broken = result == SCAN_FAILED;
    scanner->at = start;
    scanner->line = line;
    scanner->after_cr = false;
    return !sample->broken || ts_error_status() == TS_INVALID;
}

// Whether the whole text is lines such as `#ff0000`. With no table for them to be above, they are values.
static bool is_all_tags(const Scanner *scanner) {
    for (const char *p = scanner->at; scanner->final && p < scanner->end; p++) {
        if (*p == '\n' || *p == '\r')
            continue;
        if (*p != '#' || p + 1 == scanner->end || ts_is_one_of(p[1], " \t\r\n#!"))
            return false;
        while (p + 1 < scanner->end && p[1] != '\n' && p[1] != '\r')
            p++;
    }
    return scanner->final;
}

static bool is_framed(const Sample *sample) {
    for (size_t i = 0; sample->ruled && i < sample->count; i++)
        if (sample->rows[i].width > 1 && sample->rows[i].first_filled)
            return false;
    return sample->ruled;
}

static bool sample_with(Scanner *scanner, const TableOptions *options, char delimiter, Sample *sample) {
    Dialect dialect = {delimiter, .quote = !options->no_quote, .comments = !is_all_tags(scanner)};
    if (!sample_dialect(scanner, options, dialect, sample))
        return false;
    dialect.framed = is_framed(sample);
    return !dialect.framed || sample_dialect(scanner, options, dialect, sample);
}

typedef struct {
    size_t agreeing;       // rows of the commonest width
    size_t numbers, cells; // in those rows
    size_t before;         // other rows, before the first of those
    size_t unsplit;        // rows of one cell, after it
    bool lone_numbers;     // some row is one number
    bool split_numbers;    // some row is several, and nothing else
    bool headed;           // below any titles, a row of text is followed by nothing but such rows, with numbers
} Score;

static Score score(const Sample *sample) {
    Score score = {0};
    for (const RowSummary *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->width == sample->width && row->width > 1) {
            score.agreeing++;
            score.numbers += row->numbers;
            score.cells += row->numbers + row->texts;
        }
        score.before += score.agreeing == 0;
        score.unsplit += score.agreeing > 0 && row->width == 1;
        score.lone_numbers |= row->width == 1 && row->numbers == 1;
        score.split_numbers |= row->width > 1 && row->numbers == row->width;
    }
    score.headed = score.agreeing > 2 && score.before + score.agreeing == sample->count &&
                   sample->rows[score.before].numbers == 0 && score.numbers + 1 >= score.agreeing;
    return score;
}

// Whether the rows are a table, sound or ragged, and not lines of text that happen to hold the delimiter.
static bool is_table(const Sample *sample, Score score) {
    if (score.agreeing == 0)
        return false;
    if (sample->dialect.delimiter != ' ')
        return score.lone_numbers ||
               (score.unsplit <= score.agreeing && (score.before < score.agreeing || score.numbers > 0));
    if (score.lone_numbers)
        return score.split_numbers || (score.unsplit == 0 && score.before < score.agreeing);
    return score.numbers == 0 ? score.agreeing == sample->count
                              : score.unsplit < score.agreeing && 2 * score.agreeing >= sample->count;
}

static bool is_better(Score a, char delimiter, Score b) {
    // Blanks are in most text, so they win only by finding numbers in the rows, or by far.
    bool convincing = a.numbers == a.cells || (a.before == 0 && a.numbers + 1 >= a.agreeing);
    if (delimiter == ' ' && !convincing && a.agreeing <= 2 * b.agreeing && b.numbers > 0)
        return false;
    // That a title holds the delimiter too is no reason to give up a sound table.
    if (a.agreeing < b.agreeing || (a.agreeing > b.agreeing && !b.headed))
        return a.agreeing > b.agreeing;
    // A comma also finds numbers by cutting `1,5` in two, so it has to find more of them.
    return a.numbers * b.cells > b.numbers * a.cells &&
           (a.numbers == a.cells || (delimiter != ' ' && a.numbers > b.numbers));
}

// Where nothing splits a column of numbers, a comma further down is a ragged row, and is not taken as a decimal mark.
static char single_column_delimiter(const Sample *sample, const TableOptions *options) {
    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].width > 1)
            return NO_DELIMITER;
    bool numeric =
        sample->count > 0 && sample->rows[sample->count - 1].numbers > 0 && sample->rows[sample->count / 2].numbers > 0;
    for (size_t i = 1; i < sample->count; i++)
        numeric &= sample->rows[i].texts == 0;
    return numeric && options->decimal == TS_DECIMAL_DETECT ? ',' : NO_DELIMITER;
}

// Whether each line but the first is one number, as a column with decimal commas is.
static bool is_column_of_numbers(const Sample *sample) {
    for (size_t i = sample->count > 1; i < sample->count; i++)
        if (sample->rows[i].texts > 0)
            return false;
    return true;
}

bool ts_take_sample(Scanner *scanner, const TableOptions *options, Sample *sample) {
    if (options->delimiter)
        return sample_with(scanner, options, options->delimiter, sample);
    if (options->decimal == TS_DECIMAL_COMMA) {
        if (!sample_with(scanner, options, NO_DELIMITER, sample))
            return false;
        if (is_column_of_numbers(sample))
            return true;
    }
    char best = NO_DELIMITER;
    Score best_score = {0};
    for (const char *delimiter = candidates; *delimiter; delimiter++) {
        if (!memchr(scanner->at, *delimiter, (size_t)(scanner->end - scanner->at)) ||
            (*delimiter == ' ' && options->blanks_are_text))
            continue;
        if (!sample_with(scanner, options, *delimiter, sample))
            return false;
        Score candidate = score(sample);
        if (is_table(sample, candidate) && is_better(candidate, *delimiter, best_score)) {
            best = *delimiter;
            best_score = candidate;
        }
    }
    if (best == NO_DELIMITER) {
        if (!sample_with(scanner, options, ',', sample))
            return false;
        best = single_column_delimiter(sample, options);
    }
    return (best == sample->dialect.delimiter) || sample_with(scanner, options, best, sample);
}

// Whether the row at `index` is a header, and every row above it a title.
static bool heads_table(const Sample *sample, size_t index) {
    const RowSummary *header = &sample->rows[index], *below = index + 1 < sample->count ? header + 1 : NULL;
    bool above_numbers = below && below->numbers > 0;
    if (header->texts == 0 || header->texts < header->filled || (below && below->width < header->reach))
        return false;
    // A title can have as many words as a table has columns, and is then told by the blank line below it.
    bool unmarked = sample->dialect.delimiter == ' ' || sample->width == 1;
    bool set_off = unmarked && header->after_blank && above_numbers;
    for (const RowSummary *row = sample->rows; row < header; row++) {
        bool sparser =
            above_numbers ? row->filled < header->filled : row->first_filled && 2 * row->filled <= header->filled;
        bool wordy = sample->dialect.delimiter == ' ' && above_numbers && row->width > header->width &&
                     row->texts > row->numbers;
        if (!sparser && !wordy && !(set_off && row->texts > 0))
            return false;
    }
    return true;
}

size_t ts_count_titles(const Sample *sample, HeaderOption header) {
    size_t limit = sample->count < MAX_TITLES ? sample->count : MAX_TITLES, most = 0, titles = 0;
    for (size_t index = limit; header != TS_HEADER_ABSENT && index-- > 1;)
        if (heads_table(sample, index))
            return index;

    for (size_t i = 0; i < sample->count; i++)
        if (sample->rows[i].width == sample->width && sample->rows[i].filled > most)
            most = sample->rows[i].filled;
    for (; titles + 1 < limit; titles++) {
        const RowSummary *row = &sample->rows[titles];
        bool padded =
            header == TS_HEADER_DETECT && row->filled == 1 && row->first_filled && (most > 2 || row[1].after_blank);
        bool wordy = sample->dialect.delimiter == ' ' && row->width > sample->width && row[1].after_blank;
        if (row->texts == 0 || !(wordy || (row->filled < most && (row->width < sample->width || padded))))
            break;
    }
    // One longer row does not make a title of what is above it: that is a ragged table.
    return titles > 0 && titles + 1 == sample->count && sample->rows[titles - 1].width > 1 ? 0 : titles;
}
