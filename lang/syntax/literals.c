// Numbers, strings and the text of f-strings.
#include <inttypes.h>
#include <stdlib.h>

#include "lang/syntax/lexer_state.h"

// An exponent is clamped to this, which is still beyond what the digits of any source could make up for.
#define EXPONENT_MAX INT64_C(100000000000)
enum { EXPONENT_TEXT_MAX = 24, CODE_POINT_DIGITS = 6 };

static bool keep(Scanner *scanner, int byte) {
    if (!arena_grow(&scanner->job->arena, &scanner->bytes, &scanner->byte_capacity, scanner->byte_count, 1))
        return false;
    scanner->bytes[scanner->byte_count++] = (char)byte;
    return true;
}

// Gives -1 for what is not a digit in the base.
static int digit_value(int c, int base) {
    int lower = c | 0x20;
    int value = is_digit(c) ? c - '0' : lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
    return value < base ? value : -1;
}

// Keeps a run of digits, in which an underscore may stand between two.
static bool keep_digits(Scanner *scanner, int base) {
    while (digit_value(scanner_peek(scanner, 0), base) >= 0) {
        if (!keep(scanner, scanner_peek(scanner, 0)))
            return false;
        scanner->at += scanner_peek(scanner, 1) == '_' && digit_value(scanner_peek(scanner, 2), base) >= 0 ? 2 : 1;
    }
    return true;
}

// The value of the digits kept from `first` on, or UINT64_MAX if that is less.
static uint64_t kept_value(const Scanner *scanner, size_t first, int base) {
    uint64_t value = 0;
    for (size_t i = first; i < scanner->byte_count; i++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(scanner->bytes[i], base), &value))
            return UINT64_MAX;
    return value;
}

static bool check_number_ends(Scanner *scanner, uint32_t start) {
    Job *job = scanner->job;
    Span number = scanner_span(scanner, start);
    int next = scanner_peek(scanner, 0);
    if (next == '.') {
        const char *hint = scanner->text[scanner->at - 1] == '.' ? "a range is written `range(1, 10)`" : NULL;
        return scanner_fail(scanner, (Span){start, number.length + 1},
                            job_format(job, "a `.` cannot follow the number `%s`", job_excerpt(job, number)), hint);
    }
    uint32_t end = scanner->at;
    scanner_skip_name(scanner);
    if (scanner->at == end)
        return true;
    const char *hint = "an `_` in a number goes between two digits";
    if (number.length == 1 && scanner->text[start] == '0' && (next == 'b' || next == 'o' || next == 'x'))
        hint = "write an integer in decimal, or in hexadecimal as `0xff`";
    else if (next != '_')
        hint = job_format(job, "a name cannot start with a digit; to multiply, write `%s * %s`",
                          job_excerpt(job, number), job_excerpt(job, scanner_span(scanner, end)));
    Span all = scanner_span(scanner, start);
    return scanner_fail(scanner, all, job_format(job, "`%s` is not a number", job_excerpt(job, all)), hint);
}

static bool finish_integer(Scanner *scanner, uint32_t start, int base) {
    Node *node = ast_leaf(scanner->job, NODE_INTEGER, scanner_span(scanner, start));
    if (!node || !check_number_ends(scanner, start))
        return false;
    uint64_t value = kept_value(scanner, 0, base);
    node->too_large = value > INT64_MAX;
    node->integer = value <= INT64_MAX ? (int64_t)value : value - 1 == INT64_MAX ? INT64_MIN : 0;
    return scanner_emit(scanner, TOKEN_NUMBER, start, node);
}

// The number goes to strtod as digits and an exponent. Without a decimal point, it reads the same in every locale.
static bool finish_float(Scanner *scanner, uint32_t start, int64_t exponent) {
    bool imaginary = scanner_peek(scanner, 0) == 'j';
    scanner->at += imaginary;
    Node *node = ast_leaf(scanner->job, imaginary ? NODE_IMAGINARY : NODE_FLOAT, scanner_span(scanner, start));
    if (!node || !check_number_ends(scanner, start))
        return false;
    char ending[EXPONENT_TEXT_MAX];
    int length = snprintf(ending, sizeof ending, "e%" PRId64, exponent);
    for (int i = 0; i <= length; i++)
        if (!keep(scanner, ending[i]))
            return false;
    node->real = strtod(scanner->bytes, NULL);
    return scanner_emit(scanner, TOKEN_NUMBER, start, node);
}

// Adds what is written after an `e`, if there is one, to `exponent`.
static bool scan_exponent(Scanner *scanner, int64_t *exponent) {
    int sign = scanner_peek(scanner, 1);
    uint32_t prefix = sign == '+' || sign == '-' ? 2 : 1;
    if ((scanner_peek(scanner, 0) | 0x20) != 'e' || !is_digit(scanner_peek(scanner, prefix)))
        return true;
    scanner->at += prefix;
    size_t first = scanner->byte_count;
    if (!keep_digits(scanner, 10))
        return false;
    uint64_t written = kept_value(scanner, first, 10);
    scanner->byte_count = first;
    *exponent += (written < EXPONENT_MAX ? (int64_t)written : EXPONENT_MAX) * (sign == '-' ? -1 : 1);
    return true;
}

bool scan_number(Scanner *scanner) {
    uint32_t start = scanner->at;
    scanner->byte_count = 0;
    if (scanner_peek(scanner, 0) == '0' && (scanner_peek(scanner, 1) | 0x20) == 'x' &&
        digit_value(scanner_peek(scanner, 2), 16) >= 0) {
        scanner->at += 2;
        return keep_digits(scanner, 16) && finish_integer(scanner, start, 16);
    }
    if (!keep_digits(scanner, 10))
        return false;
    uint32_t whole_end = scanner->at;
    size_t whole_digits = scanner->byte_count;
    if (scanner_peek(scanner, 0) == '.') {
        scanner->at++;
        if (!keep_digits(scanner, 10))
            return false;
    }
    int64_t exponent = -(int64_t)(scanner->byte_count - whole_digits);
    if (!scan_exponent(scanner, &exponent))
        return false;
    if (scanner->at == whole_end && scanner_peek(scanner, 0) != 'j')
        return finish_integer(scanner, start, 10);
    return finish_float(scanner, start, exponent);
}

static bool keep_character(Scanner *scanner) {
    uint32_t start = scanner->at;
    if (!scanner_advance(scanner))
        return false;
    for (; start < scanner->at; start++)
        if (!keep(scanner, scanner->text[start]))
            return false;
    return true;
}

static bool keep_code_point(Scanner *scanner, uint32_t code) {
    static const int lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    bool kept = keep(scanner, lead_bits[more] | (int)(code >> 6 * more));
    while (kept && more--)
        kept = keep(scanner, 0x80 | (int)(code >> 6 * more & 0x3f));
    return kept;
}

// Reads up to `limit` hexadecimal digits, and says how many there were.
static int scan_hexadecimal(Scanner *scanner, int limit, uint32_t *value) {
    int count = 0;
    for (*value = 0; count < limit && digit_value(scanner_peek(scanner, 0), 16) >= 0; count++, scanner->at++)
        *value = *value * 16 + (uint32_t)digit_value(scanner_peek(scanner, 0), 16);
    return count;
}

static bool skip_byte(Scanner *scanner, int byte) {
    bool found = scanner_peek(scanner, 0) == byte;
    scanner->at += found;
    return found;
}

static bool scan_code_point(Scanner *scanner, uint32_t start) {
    uint32_t code;
    if (!skip_byte(scanner, '{') || !scan_hexadecimal(scanner, CODE_POINT_DIGITS, &code) || !skip_byte(scanner, '}'))
        return scanner_fail(scanner, scanner_span(scanner, start), "expected a code point in braces after `\\u`",
                            "write one to six hexadecimal digits, as in `\\u{e9}`");
    if (!source_is_character(code))
        return scanner_fail(scanner, scanner_span(scanner, start),
                            job_format(scanner->job, "U+%04X is not a Unicode character", code), NULL);
    return keep_code_point(scanner, code);
}

static bool ends_line(int c) {
    return c < 0 || c == '\n' || c == '\r';
}

static bool scan_escape(Scanner *scanner) {
    Job *job = scanner->job;
    uint32_t start = scanner->at++, byte;
    int c = scanner_peek(scanner, 0);
    if (ends_line(c))
        return true; // The caller finds that the string is not closed.
    if (!scanner_advance(scanner))
        return false;
    switch (c) {
    case 'n': return keep(scanner, '\n');
    case 't': return keep(scanner, '\t');
    case 'r': return keep(scanner, '\r');
    case '0': return keep(scanner, 0);
    case '\\':
    case '"':
    case '\'': return keep(scanner, c);
    case 'u': return scan_code_point(scanner, start);
    case 'x':
        if (scan_hexadecimal(scanner, 2, &byte) == 2)
            return keep(scanner, (int)byte);
        return scanner_fail(scanner, scanner_span(scanner, start), "expected two hexadecimal digits after `\\x`", NULL);
    default:
        return scanner_fail(scanner, scanner_span(scanner, start),
                            job_format(job, "unknown escape `%s`", job_excerpt(job, scanner_span(scanner, start))),
                            "write `\\\\` for a backslash, or use a raw string, as in `r\"\\d+\"`");
    }
}

static bool fail_unclosed(Scanner *scanner, uint32_t start, int quote) {
    const char *hint = scanner->holes
                           ? "in an f-string, end each hole with `}`, and write `{{` for a brace"
                           : job_format(scanner->job, "end it with `%c`; a line break is written `\\n`", quote);
    return scanner_fail(scanner, scanner_span(scanner, start), "this string is not closed on its line", hint);
}

bool scan_string(Scanner *scanner, uint32_t start) {
    bool raw = start < scanner->at;
    int quote = scanner_peek(scanner, 0);
    if (scanner_peek(scanner, 1) == quote && scanner_peek(scanner, 2) == quote)
        return scanner_fail(scanner, (Span){scanner->at, 3}, "there are no triple-quoted strings",
                            "start a comment with `#`; in a string, a line break is written `\\n`");
    scanner->at++;
    scanner->byte_count = 0;
    while (!skip_byte(scanner, quote)) {
        int c = scanner_peek(scanner, 0);
        if (ends_line(c))
            return fail_unclosed(scanner, start, quote);
        if (!(c == '\\' && !raw ? scan_escape(scanner) : keep_character(scanner)))
            return false;
    }
    return scanner_emit_symbol(scanner, TOKEN_STRING, start, scanner->bytes, scanner->byte_count);
}

bool scan_format_text(Scanner *scanner) {
    uint32_t opening = scanner->tokens->items[scanner->open].span.offset, start = scanner->at;
    int quote = (uint8_t)scanner->text[opening + 1], c;
    scanner->byte_count = 0;
    while ((c = scanner_peek(scanner, 0)) != quote && (c != '{' || scanner_peek(scanner, 1) == '{')) {
        if (ends_line(c))
            return fail_unclosed(scanner, opening, quote);
        if (c == '}' && scanner_peek(scanner, 1) != '}')
            return scanner_fail(scanner, (Span){scanner->at, 1}, "this `}` in an f-string closes no hole",
                                "write `}}` for a brace");
        scanner->at += c == '{' || c == '}';
        if (!(c == '\\' ? scan_escape(scanner) : keep_character(scanner)))
            return false;
    }
    if (scanner->at > start &&
        !scanner_emit_symbol(scanner, TOKEN_FORMAT_TEXT, start, scanner->bytes, scanner->byte_count))
        return false;
    scanner->holes += c == '{';
    return scanner_emit(scanner, c == '{' ? TOKEN_HOLE_START : TOKEN_FORMAT_END, scanner->at++, NULL);
}

bool scan_hole_end(Scanner *scanner) {
    const Token *hole = &scanner->tokens->items[scanner->open];
    int quote = (uint8_t)scanner->text[scanner->tokens->items[hole->enclosing].span.offset + 1];
    uint32_t start = scanner->at;
    skip_byte(scanner, ':');
    uint32_t spec = scanner->at;
    for (int c; (c = scanner_peek(scanner, 0)) != '}';) {
        if (c == '{')
            return scanner_fail(scanner, (Span){scanner->at, 1}, "a format spec cannot have a hole in it",
                                "write the width and the precision as numbers, as in `{x:8.3f}`");
        if (ends_line(c) || c == quote)
            return scanner_fail(scanner, hole->span, "this `{` in an f-string is not closed",
                                "end the hole with `}`, or write `{{` for a brace");
        if (!scanner_advance(scanner))
            return false;
    }
    scanner->holes--;
    uint32_t length = scanner->at++ - spec;
    return scanner_emit_symbol(scanner, TOKEN_HOLE_END, start, scanner->text + spec, length);
}
