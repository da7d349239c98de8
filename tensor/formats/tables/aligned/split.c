#include "tensor/formats/tables/aligned/split.h"

#include <inttypes.h>

#include "tensor/core/text/utf8.h"

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

bool ts_next_word(Word *word, const char *end) {
    const char *p = word->text + word->length;
    size_t place = word->end;
    for (; p < end && is_blank(*p); p++)
        place++;
    *word = (Word){.text = p, .start = place};
    for (; p < end && !is_blank(*p) && !ts_is_line_end(*p); p++)
        place += starts_character(*p);
    word->length = (size_t)(p - word->text);
    word->end = place;
    return word->length > 0;
}

// The field that a word touches or, if it lies in a gutter, the one before that. The search starts at `column`.
static size_t field_of(const Alignment *alignment, const Word *word, size_t column) {
    while (column + 1 < alignment->count && word->end > alignment->fields[column + 1].start)
        column++;
    return column;
}

// `next` is the first column that has no word yet.
static size_t column_of(const Alignment *alignment, const Word *word, size_t next) {
    if (alignment->kind == ALIGNED_BY_PLACE)
        return field_of(alignment, word, next > 0 ? next - 1 : 0);
    bool lacks_label = alignment->kind == ALIGNED_AFTER_LABELS && next == 0 && word->text[word->length - 1] != ':';
    if (lacks_label)
        return 1;
    return (size_t)ts_min(next, alignment->count - 1);
}

static bool crosses_gutter(const Alignment *alignment, const Word *word, size_t column) {
    return alignment->kind == ALIGNED_BY_PLACE && column > 0 && word->start < alignment->fields[column - 1].end;
}

static void add_word(TableCell *cell, const Word *word) {
    if (cell->length == 0)
        cell->text = word->text;
    cell->length = (size_t)(word->text + word->length - cell->text);
}

static const char *fail_misaligned(const TableScanner *scanner, const Word *word) {
    return ts_fail_null("line %" PRId64 " has %s across two columns, which the rows above keep apart; "
                        "%s override what was detected",
                        scanner->line, TS_QUOTE(word->text, word->length), scanner->host->delimiter_and_skip);
}

const char *ts_scan_aligned(TableScanner *scanner, const char *line, bool *filled) {
    const Alignment *alignment = &scanner->dialect.alignment;
    if (!ts_reserve(&scanner->cells, &scanner->capacity, alignment->count, sizeof(TableCell)))
        return NULL;
    for (size_t i = 0; i < alignment->count; i++)
        scanner->cells[i] = (TableCell){.text = line};
    size_t next = 0;
    Word word = ts_before_words(line);
    while (ts_next_word(&word, scanner->end)) {
        size_t column = column_of(alignment, &word, next);
        // A word at the end of the text may not be whole yet.
        if (word.text + word.length == scanner->end && !scanner->final)
            return scanner->end;
        if (crosses_gutter(alignment, &word, column))
            return fail_misaligned(scanner, &word);
        add_word(&scanner->cells[column], &word);
        next = column + 1;
    }
    for (TableCell *cell = scanner->cells; cell < scanner->cells + next; cell++)
        cell->plain = cell->length > 0 && ts_parse_number(cell->text, cell->length, &cell->number);
    *filled = next > 0;
    // Only places or labels show that a short row has gaps, and is not ragged.
    scanner->count = next == 0 || alignment->kind == ALIGNED_BY_WORDS ? next : alignment->count;
    return word.text;
}
