#include "tensor/formats/tables/aligned/detect.h"

#include "tensor/formats/tables/aligned/fields.h"

// With fewer, words that only their count makes a table of may well be a title or prose.
enum { MIN_COUNTED_COLUMNS = 4 };

bool ts_may_head_aligned_table(const char *line, const char *end) {
    size_t count = 0;
    Word word = ts_before_words(line);
    while (ts_next_word(&word, end)) {
        ParsedNumber number;
        if (word.end > MAX_ALIGNED_HEADER_WIDTH || word.text[0] == '"' ||
            ts_parse_number(word.text, word.length, &number))
            return false;
        count++;
    }
    for (const char *p = line; p < word.text; p++)
        if (ts_is_one_of(*p, "\t,;|"))
            return false;
    return count >= 2;
}

static const AlignedColumn *last_column(const AlignedSurvey *survey) {
    return &survey->columns[survey->count - 1];
}

static bool has_row_labels(const AlignedSurvey *survey) {
    return survey->columns[0].name.length == 0;
}

bool ts_cells_are_flush(const AlignedSurvey *survey) {
    size_t filled = 0;
    size_t flush = 0;
    bool has_inner_gaps = false;
    for (const AlignedColumn *column = survey->columns; column <= last_column(survey); column++) {
        has_inner_gaps |= column < last_column(survey) && column->filled < survey->rows;
        if (column->name.length == 0)
            continue;
        filled += column->filled;
        flush += column->flush;
    }
    return has_inner_gaps ? flush == filled : 4 * flush >= 3 * filled;
}

static bool has_wide_gutters(const Alignment *alignment) {
    for (size_t i = 1; i < alignment->count; i++)
        if (alignment->fields[i].start < alignment->fields[i - 1].end + 2)
            return false;
    return true;
}

bool ts_has_merged_columns(const AlignedSurvey *survey, const Alignment *alignment) {
    for (const AlignedColumn *column = survey->columns; column <= last_column(survey); column++) {
        const TableCell *name = &column->name;
        if (memmem(name->text, name->length, "  ", 2) || column->spread == survey->rows)
            return true;
        bool may_be_names = memchr(name->text, ' ', name->length) && column->as_wordy == survey->rows;
        if (may_be_names && column->paths < survey->rows && !has_wide_gutters(alignment))
            return true;
    }
    return false;
}

bool ts_is_ragged_numbers(const AlignedSurvey *survey) {
    for (const AlignedColumn *column = survey->columns; column <= last_column(survey); column++)
        if (column->counted > 0)
            return true;
    const AlignedColumn *last = last_column(survey);
    bool lacks_number = last->numbers > 0 && last->numbers == last->filled && last->filled < survey->rows;
    return lacks_number && !has_row_labels(survey);
}

static bool is_in_capitals(const AlignedSurvey *survey) {
    bool any_capital = false;
    for (const AlignedColumn *column = survey->columns; column <= last_column(survey); column++) {
        for (size_t i = 0; i < column->name.length; i++) {
            char byte = column->name.text[i];
            if (byte >= 'a' && byte <= 'z')
                return false;
            any_capital |= byte >= 'A' && byte <= 'Z';
        }
    }
    return any_capital;
}

static bool starts_with_digit(const TableCell *cell) {
    return cell->length > 0 && cell->text[0] >= '0' && cell->text[0] <= '9';
}

bool ts_names_its_columns(const AlignedSurvey *survey) {
    for (const AlignedColumn *column = survey->columns; column <= last_column(survey); column++) {
        bool has_amounts = column->amounts == column->filled && 2 * column->filled > survey->rows;
        if (has_amounts && column->name.length > 0 && !starts_with_digit(&column->name))
            return true;
    }
    // A log's first line may be in capitals by chance, but then starts with its time.
    return is_in_capitals(survey) && !starts_with_digit(&survey->columns[0].name);
}

static bool is_split_by_places(const AlignedSurvey *survey, const Alignment *alignment) {
    bool has_two_names = survey->count - has_row_labels(survey) >= 2;
    bool padded = survey->padded_header || survey->padded_rows;
    if (survey->ragged || !padded || !has_two_names)
        return false;
    if (ts_has_merged_columns(survey, alignment) || ts_is_ragged_numbers(survey))
        return false;
    return ts_cells_are_flush(survey) && ts_names_its_columns(survey);
}

// Counting words gives the same cells then, and still will if a later row has a value that is too wide.
static bool has_one_word_to_a_cell(const AlignedSurvey *survey) {
    for (const AlignedColumn *column = survey->columns; column < last_column(survey); column++) {
        bool has_one_name = column->name.length > 0 && !memchr(column->name.text, ' ', column->name.length);
        if (!has_one_name || column->filled < survey->rows || column->phrases > 0)
            return false;
    }
    return last_column(survey)->filled == survey->rows;
}

bool ts_last_column_takes_rest(const AlignedSurvey *survey) {
    const AlignedColumn *last = last_column(survey);
    if (survey->ragged || last->number_lists > 0 || 2 * last->amounts >= survey->rows || last->spread == survey->rows)
        return false;
    bool has_numbers = false;
    for (const AlignedColumn *column = survey->columns; column < last; column++)
        has_numbers |= column->amounts == survey->rows && !starts_with_digit(&column->name);
    bool follows_amounts = last[-1].amounts == survey->rows;
    if (survey->padded_header)
        return has_numbers && (follows_amounts || last->early == 0);
    bool shows_header = is_in_capitals(survey) || last->paths == survey->rows;
    return has_numbers && follows_amounts && shows_header;
}

bool ts_has_labelled_amounts(const AlignedSurvey *survey) {
    if (survey->ragged || !has_row_labels(survey) || survey->columns[0].labels < survey->rows)
        return false;
    for (const AlignedColumn *column = &survey->columns[1]; column <= last_column(survey); column++)
        if (column->amounts < column->filled || column->phrases > 0)
            return false;
    return last_column(survey)->filled > 0;
}

// Counts the words of the header. `*continued` says whether the last continues the name before it.
static size_t count_names(const char *line, const char *end, bool *continued) {
    size_t count = 0;
    Word before = ts_before_words(line);
    for (Word word = before; ts_next_word(&word, end); before = word) {
        *continued = ts_continues_name(&before, &word);
        count++;
    }
    return count;
}

// Each of these sets the alignment if its rules hold. `survey` is only room to work in.

static bool try_places(TableScanner *scanner, AlignedSurvey *survey, Alignment *found) {
    Alignment alignment = ts_find_fields(scanner->at, scanner->end, scanner->final);
    if (alignment.count < 2)
        return true;
    if (!ts_survey_alignment(scanner, &alignment, survey))
        return false;
    if (!is_split_by_places(survey, &alignment))
        return true;
    *found = alignment;
    if (has_one_word_to_a_cell(survey))
        found->kind = ALIGNED_BY_WORDS;
    return true;
}

static bool try_words(TableScanner *scanner, Alignment alignment, AlignedSurvey *survey, Alignment *found) {
    if (found->count > 0 || alignment.count < MIN_COUNTED_COLUMNS || alignment.count > MAX_ALIGNED_COLUMNS)
        return true;
    if (!ts_survey_alignment(scanner, &alignment, survey))
        return false;
    if (alignment.kind == ALIGNED_BY_WORDS ? ts_last_column_takes_rest(survey) : ts_has_labelled_amounts(survey))
        *found = alignment;
    return true;
}

// The words of a header and those of its rows can be as many by chance, if each mount point has a space.
static bool try_despite_even_rows(TableScanner *scanner, size_t count, AlignedSurvey *survey, Alignment *found) {
    if (!try_words(scanner, (Alignment){ALIGNED_BY_WORDS, .count = count}, survey, found))
        return false;
    if (found->count > 0 && last_column(survey)->paths < survey->rows)
        *found = (Alignment){0};
    return true;
}

static bool find_alignment(TableScanner *scanner, bool is_even, AlignedSurvey *survey, Alignment *found) {
    bool continued = false;
    size_t words = count_names(scanner->at, scanner->end, &continued);
    if (is_even)
        return !continued || try_despite_even_rows(scanner, words - 1, survey, found);
    if (!try_places(scanner, survey, found))
        return false;
    if (!try_words(scanner, (Alignment){ALIGNED_AFTER_LABELS, .count = words + 1}, survey, found))
        return false;
    return try_words(scanner, (Alignment){ALIGNED_BY_WORDS, .count = words - continued}, survey, found);
}

static bool options_allow(const TableOptions *options) {
    bool other_delimiter = options->delimiter && options->delimiter != ' ';
    return !other_delimiter && !options->blanks_are_text && options->header != TS_HEADER_ABSENT;
}

bool ts_detect_alignment(TableScanner *scanner, const TableOptions *options, bool is_even, TableSample *sample) {
    if (!options_allow(options) || sample->count < 2 || sample->rows[1].after_blank)
        return true;
    const RowSummary *first = &sample->rows[0];
    if (!ts_may_head_aligned_table(first->start, scanner->end))
        return true;
    AlignedSurvey *survey = ts_alloc(sizeof *survey);
    if (!survey)
        return false;
    Alignment found = {0};
    ts_scanner_move_to(scanner, first->start, first->line);
    bool ok = find_alignment(scanner, is_even, survey, &found);
    ts_free(survey);
    if (!ok || found.count == 0)
        return ok;
    return ts_sample_dialect(scanner, options, (Dialect){' ', .alignment = found}, sample);
}
