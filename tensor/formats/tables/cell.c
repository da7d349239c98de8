#include "tensor/formats/tables/cell.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define NARROW_NO_BREAK_SPACE "\xe2\x80\xaf"
#define CURLY_APOSTROPHE "\xe2\x80\x99"
#define TYPOGRAPHIC_MINUS "\xe2\x88\x92"

enum { MAX_MARKED_NUMBER_BYTES = 128, GROUP_DIGITS = 3 };

static bool is_word(const TableCell *cell, const char *word) {
    return cell->length == strlen(word) && strncasecmp(cell->text, word, cell->length) == 0;
}

bool ts_is_missing(const TableCell *cell) {
    if (cell->length == 0 || cell->type == CELL_GAP)
        return true;
    if (cell->text[0] == '#')
        return ts_spreadsheet_error(cell->text, cell->text + cell->length) == cell->length;
    return is_word(cell, "na") || is_word(cell, "n/a") || is_word(cell, "null");
}

bool ts_read_boolean(const TableCell *cell, bool *truth) {
    *truth = is_word(cell, "true");
    return *truth || is_word(cell, "false");
}

// Moves `*p` past a text if that comes next.
static inline bool take(const char **p, const char *end, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(end - *p) < length || memcmp(*p, text, length) != 0)
        return false;
    *p += length;
    return true;
}

TableCell ts_trim_no_break_spaces(TableCell cell) {
    const char *start = cell.text;
    const char *end = start + cell.length;
    size_t space = strlen(NO_BREAK_SPACE);
    while (take(&start, end, NO_BREAK_SPACE))
        continue;
    while ((size_t)(end - start) >= space && memcmp(end - space, NO_BREAK_SPACE, space) == 0)
        end -= space;
    cell.text = start;
    cell.length = (size_t)(end - start);
    return cell;
}

// Rewrites a number as a program would have it, for ts_parse_number.
typedef struct {
    const char *at, *end; // what is left of the cell
    char *to;
} NumberRewriter;

// Gives how many there were.
static size_t copy_digits(NumberRewriter *rewriter) {
    const char *start = rewriter->at;
    const char *p = start;
    char *to = rewriter->to;
    while (p < rewriter->end && *p >= '0' && *p <= '9')
        *to++ = *p++;
    rewriter->at = p;
    rewriter->to = to;
    return (size_t)(p - start);
}

static void copy_sign(NumberRewriter *rewriter) {
    if (take(&rewriter->at, rewriter->end, "-") || take(&rewriter->at, rewriter->end, TYPOGRAPHIC_MINUS))
        *rewriter->to++ = '-';
    else
        take(&rewriter->at, rewriter->end, "+");
}

// Thousands are separated by the mark that is not the decimal one, by an apostrophe, or by a no-break space.
static bool take_thousands_separator(NumberRewriter *rewriter, char mark) {
    const char **at = &rewriter->at;
    const char *end = rewriter->end;
    if (mark == '.' ? take(at, end, ",") : take(at, end, "."))
        return true;
    return take(at, end, "'") || take(at, end, CURLY_APOSTROPHE) || take(at, end, NO_BREAK_SPACE) ||
           take(at, end, NARROW_NO_BREAK_SPACE);
}

// Gives false if a separator is followed by a group of the wrong length.
static bool copy_whole_part(NumberRewriter *rewriter, char mark) {
    const char *first = rewriter->at;
    size_t digits = copy_digits(rewriter);
    bool may_be_first_group = digits > 0 && digits <= GROUP_DIGITS && *first != '0';
    if (!may_be_first_group)
        return true;
    while (take_thousands_separator(rewriter, mark))
        if (copy_digits(rewriter) != GROUP_DIGITS)
            return false;
    return true;
}

// `1.` is a number, but `1,` is more likely the start of a list.
static bool copy_fraction(NumberRewriter *rewriter, char mark) {
    if (rewriter->at == rewriter->end || *rewriter->at != mark)
        return true;
    rewriter->at++;
    *rewriter->to++ = '.';
    size_t digits = copy_digits(rewriter);
    return digits > 0 || mark == '.';
}

bool ts_read_with_mark(const TableCell *cell, char mark, ParsedNumber *number) {
    // Nothing is longer for being rewritten.
    char plain[MAX_MARKED_NUMBER_BYTES];
    if (cell->length > sizeof plain)
        return false;
    NumberRewriter rewriter = {cell->text, cell->text + cell->length, plain};
    copy_sign(&rewriter);
    if (!copy_whole_part(&rewriter, mark) || !copy_fraction(&rewriter, mark))
        return false;
    size_t exponent_length = (size_t)(rewriter.end - rewriter.at);
    if (exponent_length > 0 && !ts_is_one_of(*rewriter.at, "eE"))
        return false;
    memcpy(rewriter.to, rewriter.at, exponent_length);
    return ts_parse_number(plain, (size_t)(rewriter.to - plain) + exponent_length, number);
}

// Whether a plain float is written as `1.234` is. Most are not, and so need no second reading with a decimal comma.
static bool may_be_thousands(const TableCell *cell) {
    return cell->length > GROUP_DIGITS && cell->length <= sizeof "-123.456" &&
           cell->text[cell->length - GROUP_DIGITS - 1] == '.';
}

static bool read_with_point(const TableCell *cell, DecimalOption decimal, ParsedNumber *number) {
    if (decimal == TS_DECIMAL_COMMA)
        return false;
    if (!cell->plain)
        return ts_read_with_mark(cell, '.', number);
    *number = cell->number;
    return true;
}

static bool read_with_comma(const TableCell *cell, DecimalOption decimal, ParsedNumber *number) {
    if (decimal == TS_DECIMAL_POINT || (cell->plain && !may_be_thousands(cell)))
        return false;
    return ts_read_with_mark(cell, ',', number);
}

// Tries each decimal mark that is possible. Which of them give a number is evidence of the column's mark.
static Evidence judge_by_marks(const TableCell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number) {
    ParsedNumber by_point, by_comma;
    bool point_fits = read_with_point(cell, decimal, &by_point);
    bool comma_fits = read_with_comma(cell, decimal, &by_comma);
    if (!point_fits && !comma_fits)
        return SEEN_TEXT;
    if (comma_fits && (decimal_comma || !point_fits))
        *number = by_comma;
    else
        *number = by_point;

    Evidence seen = ts_judge_number(number);
    if (fabs(number->real) >= 0x1p53 && ts_is_rounded_integer(cell->text, cell->length))
        seen |= SEEN_BIG | SEEN_ROUNDED;
    if (decimal != TS_DECIMAL_DETECT)
        return seen;
    if (!comma_fits)
        return seen | SEEN_POINT;
    if (!point_fits)
        return seen | (memchr(cell->text, ',', cell->length) ? SEEN_COMMA : SEEN_DOTTED);
    // A number with no mark at all, such as `1'234`, reads the same both ways.
    if (by_point.kind == by_comma.kind)
        return seen;
    return SEEN_NUMBER | (by_point.kind == TS_NUMBER_FLOAT ? SEEN_EITHER_POINT : SEEN_EITHER_COMMA);
}

Evidence ts_judge_any_cell(const TableCell *cell, DecimalOption decimal, bool decimal_comma, ParsedNumber *number) {
    if (cell->plain && !memchr(cell->text, '.', cell->length)) {
        *number = cell->number;
        return ts_is_code(cell) ? SEEN_CODE : ts_judge_number(number);
    }
    *number = (ParsedNumber){.kind = TS_NUMBER_FLOAT, .real = NAN};
    if (cell->plain)
        return judge_by_marks(cell, decimal, decimal_comma, number);
    if (ts_is_missing(cell))
        return SEEN_MISSING;
    if (cell->type != CELL_UNTYPED)
        return cell->type == CELL_TIME ? SEEN_TIME : SEEN_TEXT;
    TableCell trimmed = ts_trim_no_break_spaces(*cell);
    if (trimmed.length < cell->length) {
        trimmed.plain = ts_parse_number(trimmed.text, trimmed.length, &trimmed.number);
        return ts_judge_any_cell(&trimmed, decimal, decimal_comma, number);
    }
    bool truth;
    if (ts_read_boolean(cell, &truth)) {
        number->integer = truth;
        return SEEN_BOOL;
    }
    // The scanner does not look for a number in a cell that starts with a letter, as `inf` and `nan` do.
    ParsedNumber word;
    if (ts_parse_number(cell->text, cell->length, &word)) {
        *number = word;
        return ts_judge_number(number);
    }
    return judge_by_marks(cell, decimal, decimal_comma, number);
}
