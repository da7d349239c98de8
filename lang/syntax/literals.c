// Numbers, strings and the text of f-strings.
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "lang/syntax/lexer_state.h"

// An exponent is clamped to this, which is still beyond what the digits of any source could make up for.
#define MAX_EXPONENT INT64_C(100000000000)
enum { MAX_EXPONENT_BYTES = 24, MAX_CODE_POINT_DIGITS = 6 };

// Adds a byte to the string or the digits that are being read.
static bool keep_byte(Lexer *lexer, int byte) {
    if (!arena_grow(&lexer->job->arena, &lexer->bytes, &lexer->byte_capacity, lexer->byte_count, 1))
        return false;
    lexer->bytes[lexer->byte_count++] = (char)byte;
    return true;
}

// Gives -1 for what is not a digit in the base.
static int digit_value(int c, int base) {
    if (is_digit(c))
        return c - '0';
    int lower = c | 0x20;
    if (base == 16 && lower >= 'a' && lower <= 'f')
        return lower - 'a' + 10;
    return -1;
}

// Keeps a run of digits, in which an underscore may stand between two.
static bool keep_digits(Lexer *lexer, int base) {
    while (digit_value(lexer_peek(lexer, 0), base) >= 0) {
        if (!keep_byte(lexer, lexer_peek(lexer, 0)))
            return false;
        lexer->at++;
        if (lexer_peek(lexer, 0) == '_' && digit_value(lexer_peek(lexer, 1), base) >= 0)
            lexer->at++;
    }
    return true;
}

// The value of the digits kept from `first` on, or UINT64_MAX if that is less.
static uint64_t kept_value(const Lexer *lexer, size_t first, int base) {
    uint64_t value = 0;
    for (size_t i = first; i < lexer->byte_count; i++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(lexer->bytes[i], base), &value))
            return UINT64_MAX;
    return value;
}

static bool check_number_ends(Lexer *lexer, uint32_t start) {
    CompileJob *job = lexer->job;
    SourceSpan number = lexer_span(lexer, start);
    int next = lexer_peek(lexer, 0);
    if (next == '.') {
        const char *hint = lexer->text[lexer->at - 1] == '.' ? "a range is written `range(1, 10)`" : NULL;
        return lexer_fail(lexer, (SourceSpan){start, number.length + 1},
                          job_format(job, "a `.` cannot follow the number `%s`", job_excerpt(job, number)), hint);
    }
    uint32_t end = lexer->at;
    lexer_skip_name(lexer);
    if (lexer->at == end)
        return true;
    const char *hint = "an `_` in a number goes between two digits";
    if (number.length == 1 && lexer->text[start] == '0' && (next == 'b' || next == 'o' || next == 'x'))
        hint = "write an integer in decimal, or in hexadecimal as `0xff`";
    else if (next != '_')
        hint = job_format(job, "a name cannot start with a digit; to multiply, write `%s * %s`",
                          job_excerpt(job, number), job_excerpt(job, lexer_span(lexer, end)));
    SourceSpan all = lexer_span(lexer, start);
    return lexer_fail(lexer, all, job_format(job, "`%s` is not a number", job_excerpt(job, all)), hint);
}

static bool finish_integer(Lexer *lexer, uint32_t start, int base) {
    AstNode *node = ast_leaf(lexer->job, NODE_INTEGER, lexer_span(lexer, start));
    if (!node || !check_number_ends(lexer, start))
        return false;
    uint64_t value = kept_value(lexer, 0, base);
    node->too_large = value > INT64_MAX;
    if (!node->too_large)
        node->integer = (int64_t)value;
    else if (value - 1 == INT64_MAX)
        node->integer = INT64_MIN; // A minus sign may yet make it fit.
    return lexer_emit(lexer, TOKEN_NUMBER, start, node);
}

// The number goes to strtod as digits and an exponent. Without a decimal point, it reads the same in every locale.
static bool finish_float(Lexer *lexer, uint32_t start, int64_t exponent) {
    bool imaginary = lexer_peek(lexer, 0) == 'j';
    if (imaginary)
        lexer->at++;
    AstNode *node = ast_leaf(lexer->job, imaginary ? NODE_IMAGINARY : NODE_FLOAT, lexer_span(lexer, start));
    if (!node || !check_number_ends(lexer, start))
        return false;
    char ending[MAX_EXPONENT_BYTES];
    int length = snprintf(ending, sizeof ending, "e%" PRId64, exponent);
    for (int i = 0; i <= length; i++)
        if (!keep_byte(lexer, ending[i]))
            return false;
    node->real = strtod(lexer->bytes, NULL);
    return lexer_emit(lexer, TOKEN_NUMBER, start, node);
}

// Adds what is written after an `e`, if there is one, to `exponent`.
static bool scan_exponent(Lexer *lexer, int64_t *exponent) {
    int sign = lexer_peek(lexer, 1);
    uint32_t prefix = sign == '+' || sign == '-' ? 2 : 1;
    if ((lexer_peek(lexer, 0) | 0x20) != 'e' || !is_digit(lexer_peek(lexer, prefix)))
        return true;
    lexer->at += prefix;
    size_t first = lexer->byte_count;
    if (!keep_digits(lexer, 10))
        return false;
    uint64_t written = kept_value(lexer, first, 10);
    lexer->byte_count = first;
    if (written > MAX_EXPONENT)
        written = MAX_EXPONENT;
    if (sign == '-')
        *exponent -= (int64_t)written;
    else
        *exponent += (int64_t)written;
    return true;
}

bool scan_number(Lexer *lexer) {
    uint32_t start = lexer->at;
    lexer->byte_count = 0;
    if (lexer_peek(lexer, 0) == '0' && (lexer_peek(lexer, 1) | 0x20) == 'x' &&
        digit_value(lexer_peek(lexer, 2), 16) >= 0) {
        lexer->at += 2;
        if (!keep_digits(lexer, 16))
            return false;
        return finish_integer(lexer, start, 16);
    }
    if (!keep_digits(lexer, 10))
        return false;
    uint32_t whole_end = lexer->at;
    size_t whole_digits = lexer->byte_count;
    if (lexer_peek(lexer, 0) == '.') {
        lexer->at++;
        if (!keep_digits(lexer, 10))
            return false;
    }
    int64_t exponent = -(int64_t)(lexer->byte_count - whole_digits);
    if (!scan_exponent(lexer, &exponent))
        return false;
    if (lexer->at == whole_end && lexer_peek(lexer, 0) != 'j')
        return finish_integer(lexer, start, 10);
    return finish_float(lexer, start, exponent);
}

static bool keep_character(Lexer *lexer) {
    uint32_t start = lexer->at;
    if (!lexer_advance(lexer))
        return false;
    for (; start < lexer->at; start++)
        if (!keep_byte(lexer, lexer->text[start]))
            return false;
    return true;
}

// Keeps a code point as UTF-8.
static bool keep_code_point(Lexer *lexer, uint32_t code) {
    static const int lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (!keep_byte(lexer, lead_bits[continuations] | (int)(code >> 6 * continuations)))
        return false;
    for (int i = continuations - 1; i >= 0; i--)
        if (!keep_byte(lexer, 0x80 | (int)(code >> 6 * i & 0x3f)))
            return false;
    return true;
}

// Reads up to `limit` hexadecimal digits, and says how many there were.
static int scan_hexadecimal(Lexer *lexer, int limit, uint32_t *value) {
    *value = 0;
    for (int count = 0; count < limit; count++) {
        int digit = digit_value(lexer_peek(lexer, 0), 16);
        if (digit < 0)
            return count;
        *value = *value * 16 + (uint32_t)digit;
        lexer->at++;
    }
    return limit;
}

static bool skip_byte(Lexer *lexer, int byte) {
    if (lexer_peek(lexer, 0) != byte)
        return false;
    lexer->at++;
    return true;
}

static bool scan_code_point(Lexer *lexer, uint32_t start) {
    uint32_t code;
    if (!skip_byte(lexer, '{') || !scan_hexadecimal(lexer, MAX_CODE_POINT_DIGITS, &code) || !skip_byte(lexer, '}'))
        return lexer_fail(lexer, lexer_span(lexer, start), "expected a code point in braces after `\\u`",
                          "write one to six hexadecimal digits, as in `\\u{e9}`");
    if (!source_is_character(code))
        return lexer_fail(lexer, lexer_span(lexer, start),
                          job_format(lexer->job, "U+%04X is not a Unicode character", code), NULL);
    return keep_code_point(lexer, code);
}

static bool scan_escape(Lexer *lexer) {
    CompileJob *job = lexer->job;
    uint32_t start = lexer->at++;
    uint32_t byte;
    int c = lexer_peek(lexer, 0);
    if (ends_line(c))
        return true; // The caller finds that the string is not closed.
    if (!lexer_advance(lexer))
        return false;
    switch (c) {
    case 'n': return keep_byte(lexer, '\n');
    case 't': return keep_byte(lexer, '\t');
    case 'r': return keep_byte(lexer, '\r');
    case '0': return keep_byte(lexer, 0);
    case '\\':
    case '"':
    case '\'': return keep_byte(lexer, c);
    case 'u': return scan_code_point(lexer, start);
    case 'x':
        if (scan_hexadecimal(lexer, 2, &byte) == 2)
            return keep_byte(lexer, (int)byte);
        return lexer_fail(lexer, lexer_span(lexer, start), "expected two hexadecimal digits after `\\x`", NULL);
    default:
        return lexer_fail(lexer, lexer_span(lexer, start),
                          job_format(job, "unknown escape `%s`", job_excerpt(job, lexer_span(lexer, start))),
                          "write `\\\\` for a backslash, or use a raw string, as in `r\"\\d+\"`");
    }
}

// Keeps one character of a string, or what an escape stands for.
static bool scan_string_character(Lexer *lexer, bool raw) {
    if (lexer_peek(lexer, 0) == '\\' && !raw)
        return scan_escape(lexer);
    return keep_character(lexer);
}

static bool fail_unclosed(Lexer *lexer, uint32_t start, int quote) {
    const char *hint = "in an f-string, end each hole with `}`, and write `{{` for a brace";
    if (!lexer->holes)
        hint = job_format(lexer->job, "end it with `%c`; a line break is written `\\n`", quote);
    return lexer_fail(lexer, lexer_span(lexer, start), "this string is not closed on its line", hint);
}

bool scan_string(Lexer *lexer, uint32_t start) {
    bool raw = start < lexer->at;
    int quote = lexer_peek(lexer, 0);
    if (lexer_peek(lexer, 1) == quote && lexer_peek(lexer, 2) == quote)
        return lexer_fail(lexer, (SourceSpan){lexer->at, 3}, "there are no triple-quoted strings",
                          "start a comment with `#`; in a string, a line break is written `\\n`");
    lexer->at++;
    lexer->byte_count = 0;
    while (!skip_byte(lexer, quote)) {
        if (ends_line(lexer_peek(lexer, 0)))
            return fail_unclosed(lexer, start, quote);
        if (!scan_string_character(lexer, raw))
            return false;
    }
    return lexer_emit_symbol(lexer, TOKEN_STRING, start, lexer->bytes, lexer->byte_count);
}

// The quotation mark of the f-string that a token starts.
static int format_quote(const Lexer *lexer, const Token *opening) {
    assert(opening->kind == TOKEN_FORMAT_START);
    return (uint8_t)lexer->text[opening->span.offset + 1];
}

// Keeps text up to the start of a hole or the closing quotation mark. `{{` and `}}` stand for one brace.
static bool keep_format_text(Lexer *lexer) {
    const Token *opening = &lexer->tokens->items[lexer->open];
    int quote = format_quote(lexer, opening);
    for (;;) {
        int c = lexer_peek(lexer, 0);
        bool is_doubled = lexer_peek(lexer, 1) == c;
        if (c == quote || (c == '{' && !is_doubled))
            return true;
        if (ends_line(c))
            return fail_unclosed(lexer, opening->span.offset, quote);
        if (c == '}' && !is_doubled)
            return lexer_fail(lexer, (SourceSpan){lexer->at, 1}, "this `}` in an f-string closes no hole",
                              "write `}}` for a brace");
        if (c == '{' || c == '}')
            lexer->at++;
        if (!scan_string_character(lexer, false))
            return false;
    }
}

bool scan_format_text(Lexer *lexer) {
    uint32_t start = lexer->at;
    lexer->byte_count = 0;
    if (!keep_format_text(lexer))
        return false;
    if (lexer->at > start && !lexer_emit_symbol(lexer, TOKEN_FORMAT_TEXT, start, lexer->bytes, lexer->byte_count))
        return false;
    uint32_t mark = lexer->at++;
    if (lexer->text[mark] != '{')
        return lexer_emit(lexer, TOKEN_FORMAT_END, mark, NULL);
    lexer->holes++;
    return lexer_emit(lexer, TOKEN_HOLE_START, mark, NULL);
}

bool scan_hole_end(Lexer *lexer) {
    const Token *hole = &lexer->tokens->items[lexer->open];
    int quote = format_quote(lexer, &lexer->tokens->items[hole->enclosing]);
    uint32_t start = lexer->at;
    skip_byte(lexer, ':');
    uint32_t spec = lexer->at;
    while (lexer_peek(lexer, 0) != '}') {
        int c = lexer_peek(lexer, 0);
        if (c == '{')
            return lexer_fail(lexer, (SourceSpan){lexer->at, 1}, "a format spec cannot have a hole in it",
                              "write the width and the precision as numbers, as in `{x:8.3f}`");
        if (ends_line(c) || c == quote)
            return lexer_fail(lexer, hole->span, "this `{` in an f-string is not closed",
                              "end the hole with `}`, or write `{{` for a brace");
        if (!lexer_advance(lexer))
            return false;
    }
    uint32_t length = lexer->at - spec;
    lexer->at++;
    lexer->holes--;
    return lexer_emit_symbol(lexer, TOKEN_HOLE_END, start, lexer->text + spec, length);
}
