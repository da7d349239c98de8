#include "tensor/formats/tables/aligned/survey.h"

#include "tensor/core/text/utf8.h"
#include "tensor/formats/tables/aligned/split.h"

static size_t count_words(const TableCell *cell) {
    size_t count = 0;
    for (Word word = ts_before_words(cell->text); ts_next_word(&word, cell->text + cell->length);)
        count++;
    return count;
}

static bool has_padding(const char *line, const char *end) {
    Word word = ts_before_words(line);
    ts_next_word(&word, end);
    for (size_t last_end = word.end; ts_next_word(&word, end); last_end = word.end)
        if (word.start > last_end + 1)
            return true;
    return false;
}

static size_t indent_of(const char *line, const char *end) {
    Word word = ts_before_words(line);
    ts_next_word(&word, end);
    return word.start;
}

static bool is_number(const Word *word) {
    ParsedNumber number;
    return ts_parse_number(word->text, word->length, &number);
}

static void note_phrase(AlignedColumn *column, const TableCell *cell) {
    const char *end = cell->text + cell->length;
    Word word = ts_before_words(cell->text);
    ts_next_word(&word, end);
    column->phrases++;
    column->spread += has_padding(cell->text, end);
    if (!is_number(&word))
        return;
    column->number_lists++;
    Word last = word;
    while (ts_next_word(&word, end))
        last = word;
    column->counted += is_number(&last);
}

static AlignedField places_of(const TableCell *cell, const char *line) {
    size_t start = ts_utf8_count(line, (size_t)(cell->text - line));
    return (AlignedField){(uint32_t)start, (uint32_t)(start + ts_utf8_count(cell->text, cell->length))};
}

static void note_cell(AlignedColumn *column, const TableCell *cell, AlignedField places, AlignedField name) {
    char first = cell->text[0];
    size_t words = count_words(cell);
    column->filled++;
    column->numbers += cell->plain;
    column->amounts += cell->plain || (first >= '0' && first <= '9') || (first == '-' && cell->length == 1);
    column->paths += first == '/';
    column->labels += cell->text[cell->length - 1] == ':';
    column->flush += places.start == name.start || places.end == name.end;
    column->early += places.start < name.start;
    column->as_wordy += words >= count_words(&column->name);
    if (words > 1)
        note_phrase(column, cell);
}

static void note_row(AlignedSurvey *survey, const TableScanner *scanner, const char *line, const AlignedField *names) {
    size_t filled = 0;
    for (size_t i = 0; i < scanner->count; i++) {
        const TableCell *cell = &scanner->cells[i];
        if (cell->length == 0)
            continue;
        note_cell(&survey->columns[i], cell, places_of(cell, line), names[i]);
        filled++;
    }
    survey->rows++;
    survey->ragged |= scanner->count < survey->count || filled < 2;
}

// Gives the result of the last line that it scanned.
static ScanResult survey_rows(TableScanner *scanner, AlignedSurvey *survey) {
    const char *line = scanner->at;
    ScanResult result = ts_scan_row(scanner);
    if (result != SCAN_ROW || scanner->count < survey->count)
        return result;
    AlignedField names[MAX_ALIGNED_COLUMNS] = {0};
    for (size_t i = 0; i < scanner->count; i++) {
        survey->columns[i].name = scanner->cells[i];
        names[i] = places_of(&scanner->cells[i], line);
    }
    size_t indent = indent_of(line, scanner->at);
    survey->padded_header = has_padding(line, scanner->at);
    while (survey->rows < MAX_SAMPLE_ROWS - 1 && !survey->ragged && result != SCAN_END && result != SCAN_FAILED) {
        line = scanner->at;
        result = ts_scan_row(scanner);
        if (result != SCAN_ROW)
            continue;
        note_row(survey, scanner, line, names);
        survey->padded_rows =
            survey->padded_rows || has_padding(line, scanner->at) || indent_of(line, scanner->at) != indent;
    }
    return result;
}

bool ts_survey_alignment(TableScanner *scanner, const Alignment *alignment, AlignedSurvey *survey) {
    assert(alignment->count >= 2 && alignment->count <= MAX_ALIGNED_COLUMNS);
    const char *start = scanner->at;
    int64_t line = scanner->line;
    *survey = (AlignedSurvey){.count = alignment->count};
    ts_scanner_set_dialect(scanner, (Dialect){' ', .alignment = *alignment});
    ScanResult result = survey_rows(scanner, survey);
    survey->ragged |= result == SCAN_FAILED || survey->rows == 0;
    ts_scanner_move_to(scanner, start, line);
    return !ts_scan_must_fail(result);
}
