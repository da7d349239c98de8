#include "tensor/formats/tables/column.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "tensor/core/utf8.h"

enum { LONGEST_MARKED_NUMBER = 128, GROUP_DIGITS = 3, EITHER = SEEN_EITHER_POINT | SEEN_EITHER_COMMA };

static bool is_word(const Cell *cell, const char *word) {
    return cell->length == strlen(word) && strncasecmp(cell->text, word, cell->length) == 0;
}

static bool is_missing(const Cell *cell) {
    if (cell->length > 0 && cell->text[0] == '#')
        return ts_spreadsheet_error(cell->text, cell->text + cell->length) == cell->length;
    return cell->length == 0 || is_word(cell, "na") || is_word(cell, "n/a") || is_word(cell, "null");
}

static size_t match(const char *p, const char *end, const char *text) {
    size_t length = strlen(text);
    return (size_t)(end - p) >= length && memcmp(p, text, length) == 0 ? length : 0;
}

// The length of the thousands separator at `p`, or 0. Besides the other mark it may be a straight or curly
// apostrophe, or a no-break space, in UTF-8 or Windows-1252.
static size_t separator_length(const char *p, const char *end, char mark) {
    if (*p == (mark == '.' ? ',' : '.') || *p == '\'' || *p == '\x92' || *p == '\xa0')
        return 1;
    return *p > 0 ? 0 : match(p, end, "\xc2\xa0") + match(p, end, "\xe2\x80\xaf") + match(p, end, "\xe2\x80\x99");
}

static const char *copy_digits(const char *p, const char *end, char **to) {
    while (p < end && *p >= '0' && *p <= '9')
        *(*to)++ = *p++;
    return p;
}

// Reads a number that has this decimal mark, and perhaps thousands separators or a typographic minus.
static bool read_marked(const Cell *cell, char mark, ParsedNumber *number) {
    char plain[LONGEST_MARKED_NUMBER], *to = plain;
    const char *p = cell->text, *end = p + cell->length;
    if (cell->length > sizeof plain)
        return false;
    size_t minus = *p == '-' ? 1 : match(p, end, "\xe2\x88\x92");
    if (minus)
        *to++ = '-';
    const char *first = p + (*p == '+' ? 1 : minus);
    p = copy_digits(first, end, &to);
    bool can_group = p > first && p - first <= GROUP_DIGITS && *first != '0';
    for (size_t separator; can_group && p < end && (separator = separator_length(p, end, mark));) {
        const char *group = p + separator;
        p = copy_digits(group, end, &to);
        if (p - group != GROUP_DIGITS)
            return false;
    }
    if (p < end && *p == mark) {
        *to++ = '.';
        const char *fraction = p + 1;
        p = copy_digits(fraction, end, &to);
        if (mark == ',' && p == fraction)
            return false;
    }
    if (p < end && (*p | 0x20) != 'e')
        return false;
    memcpy(to, p, (size_t)(end - p));
    return ts_parse_number(plain, (size_t)(to - plain + (end - p)), number);
}

// Whether a plain float could not be thousands with a point between them. That spares most a second reading.
static bool shows_point(const Cell *cell) {
    return cell->length <= GROUP_DIGITS || cell->length > sizeof "-123.456" ||
           cell->text[cell->length - GROUP_DIGITS - 1] != '.';
}

static Evidence judge_marked(const Cell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number) {
    ParsedNumber by_point = cell->number, by_comma;
    bool point = decimal != TS_DECIMAL_COMMA && (cell->plain || read_marked(cell, '.', &by_point));
    bool comma =
        decimal != TS_DECIMAL_POINT && !(cell->plain && shows_point(cell)) && read_marked(cell, ',', &by_comma);
    if (!point && !comma)
        return SEEN_TEXT;
    *number = comma && (decimal_comma || !point) ? by_comma : by_point;
    if (decimal != TS_DECIMAL_DETECT || (point && comma && by_point.kind == by_comma.kind))
        return ts_judge_number(number);
    if (point && comma)
        return SEEN_NUMBER | (by_point.kind == TS_NUMBER_FLOAT ? SEEN_EITHER_POINT : SEEN_EITHER_COMMA);
    return ts_judge_number(number) | (point                                   ? SEEN_POINT
                                      : memchr(cell->text, ',', cell->length) ? SEEN_COMMA
                                                                              : SEEN_DOTTED);
}

// Text that is copied from a web page has no-break spaces around its numbers.
static Cell trim_no_break_spaces(Cell cell) {
    for (size_t size;
         cell.length > 0 && (size = match(cell.text, cell.text + cell.length, "\xc2\xa0") + (*cell.text == '\xa0'));) {
        cell.text += size;
        cell.length -= size;
    }
    while (cell.length > 0 && cell.text[cell.length - 1] == '\xa0')
        cell.length -= cell.length > 1 && cell.text[cell.length - 2] == '\xc2' ? 2 : 1;
    return cell;
}

Evidence ts_judge_any_cell(const Cell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number) {
    if (cell->plain && !memchr(cell->text, '.', cell->length)) {
        *number = cell->number;
        bool code = number->kind != TS_NUMBER_FLOAT && cell->length >= CODE_DIGITS && cell->text[0] == '0';
        return code ? SEEN_CODE : ts_judge_number(number);
    }
    *number = (ParsedNumber){.kind = TS_NUMBER_FLOAT, .real = NAN};
    if (cell->plain)
        return judge_marked(cell, decimal, decimal_comma, number);
    if (is_missing(cell))
        return SEEN_MISSING;
    Cell trimmed = trim_no_break_spaces(*cell);
    if (trimmed.length < cell->length) {
        trimmed.plain = ts_parse_number(trimmed.text, trimmed.length, &trimmed.number);
        return ts_judge_any_cell(&trimmed, decimal, decimal_comma, number);
    }
    if (is_word(cell, "true") || is_word(cell, "false")) {
        number->integer = is_word(cell, "true");
        return SEEN_BOOL;
    }
    // The scanner does not look for a number in a cell that starts with a letter, as `inf` and `nan` do.
    ParsedNumber word;
    if (ts_parse_number(cell->text, cell->length, &word)) {
        *number = word;
        return ts_judge_number(number);
    }
    return judge_marked(cell, decimal, decimal_comma, number);
}

static bool has(Evidence seen, Evidence all) {
    return (seen & all) == all;
}

static bool shows_comma(const Column *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if ((columns[i].seen & (SEEN_COMMA | SEEN_POINT | SEEN_TEXT | SEEN_CODE | SEEN_BOOL)) == SEEN_COMMA)
            return true;
    return false;
}

static DType column_dtype(Evidence seen, bool decimal_comma) {
    if (seen == SEEN_BOOL)
        return TS_BOOL;
    if (seen & (SEEN_TEXT | SEEN_CODE | SEEN_BOOL | (decimal_comma ? SEEN_POINT : SEEN_DOTTED)))
        return TS_STR;
    Evidence inexact =
        SEEN_MISSING | SEEN_FRACTION | SEEN_HUGE | (decimal_comma ? SEEN_EITHER_COMMA : SEEN_EITHER_POINT);
    return seen && !(seen & inexact) ? TS_I64 : TS_F64;
}

void ts_decide_columns(Column *columns, size_t count, DecimalOption decimal) {
    bool among_commas = shows_comma(columns, count);
    for (Column *column = columns; column < columns + count; column++) {
        Evidence seen = column->seen;
        column->decimal_comma =
            decimal == TS_DECIMAL_COMMA || has(seen, SEEN_COMMA) || (among_commas && has(seen, SEEN_DOTTED));
        column->dtype = column_dtype(seen, column->decimal_comma);
    }
}

static bool fail_ambiguous(const Column *column, size_t index) {
    char place[64] = "";
    const char *example = column->example[0] ? column->example : column->seen & SEEN_EITHER_COMMA ? "1,234" : "1.234";
    if (column->example[0])
        snprintf(place, sizeof place, "line %" PRId64 ": ", column->example_line);
    VisibleText name;
    if (column->name)
        name = ts_visible_text(column->name->bytes, column->name->length, '"');
    else
        snprintf(name.text, sizeof name.text, "%zu", index + 1);
    return ts_fail(
        "%scolumn %s can be read two ways, since a number such as %s may have a decimal mark or a thousands "
        "separator; say which mark is decimal with --decimal-comma or --decimal-point (decimal=\",\" or \".\" in load)",
        place, name.text, example);
}

bool ts_check_columns(const Column *columns, size_t count, DecimalOption decimal) {
    // A point is normally the decimal mark, and is in doubt only where another column has decimal commas.
    Evidence doubtful = shows_comma(columns, count) ? EITHER : SEEN_EITHER_COMMA;
    for (size_t i = 0; decimal == TS_DECIMAL_DETECT && i < count; i++) {
        const Column *column = &columns[i];
        if (column->dtype != TS_STR && (column->seen & doubtful) && !column->decimal_comma &&
            !has(column->seen, SEEN_POINT))
            return fail_ambiguous(column, i);
    }
    return true;
}

void ts_note_cell(Column *column, const Cell *cell, Evidence seen, int64_t line) {
    if ((seen & EITHER) && !(column->seen & EITHER) && cell->length < sizeof column->example) {
        memcpy(column->example, cell->text, cell->length);
        column->example_line = line;
    }
    column->seen |= seen;
}
