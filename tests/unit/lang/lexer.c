// What the lexer refuses, and the full text of what it says.
#include "tests/unit/lang/compiling.h"
#include "tests/unit/test.h"

TEST(stray_characters_are_named) {
    static const Expected cases[] = {
        {"x = “a”", "1:5 the quotation mark U+201C can only be in a string or a comment (put a string between straight "
                    "ones: `\"text\"` or `'text'`)"},
        {"x = 1 − 2", "1:7 the dash U+2212 can only be in a string or a comment (the minus sign is `-`)"},
        {"x\302\240= 1",
         "1:2 the no-break space U+00A0 can only be in a string or a comment (replace it with a plain space)"},
        {"a–b", "1:2 the dash U+2013 can only be in a string or a comment (the minus sign is `-`)"},
        {"x\343\200\200= 1",
         "1:2 the space U+3000 can only be in a string or a comment (replace it with a plain space)"},
        {"x = 2 ^ 3", "1:7 unexpected character `^` (a power is written `x ** 2`, and exclusive or `a != b`)"},
        {"x = c ? 1 : 2", "1:7 unexpected character `?` (choose with `if c { a } else { b }`, or element by element "
                          "with `where(c, a, b)`)"},
        {"$x", "1:1 unexpected character `$` (a name needs no `$`; call a function as `f(x)` or `x |> f`)"},
        {"f = \\x -> x", "1:5 unexpected character `\\` (a function is written `x => x + 1`)"},
        {"x = 1 + \\\n2",
         "1:9 unexpected character `\\` (a statement goes on after an operator, or inside `( )` or `[ ]`)"},
        {"x²", "1:2 unexpected character U+00B2 (a power is written `x ** 2`)"},
        {"a = 1; a×2", "1:8 unknown name `a×2` (`×` and `÷` count as letters; the operators are `*` and `/`)"},
        {"x = `a`", "1:5 unexpected character U+0060 (put a string between `\"` or `'`; call a function as `f(a, b)`)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(malformed_numbers_are_explained) {
    static const Expected cases[] = {
        {"2x", "1:1 `2x` is not a number (a name cannot start with a digit; to multiply, write `2 * x`)"},
        {"1_", "1:1 `1_` is not a number (an `_` in a number goes between two digits)"},
        {"1__0", "1:1 `1__0` is not a number (an `_` in a number goes between two digits)"},
        {"0b11", "1:1 `0b11` is not a number (write an integer in decimal, or in hexadecimal as `0xff`)"},
        {"0x", "1:1 `0x` is not a number (write an integer in decimal, or in hexadecimal as `0xff`)"},
        {"1e", "1:1 `1e` is not a number (a name cannot start with a digit; to multiply, write `1 * e`)"},
        {"1.5.2", "1:1 a `.` cannot follow the number `1.5`"},
        {"1..5", "1:1 a `.` cannot follow the number `1.` (a range is written `range(1, 10)`)"},
        {"1.x", "1:1 `1.x` is not a number (a name cannot start with a digit; to multiply, write `1. * x`)"},
        {"9223372036854775808",
         "1:1 this integer does not fit in i64 (write it as a float, with a `.` or an exponent)"},
        {"-9223372036854775809",
         "1:2 this integer does not fit in i64 (write it as a float, with a `.` or an exponent)"},
        {"2 - 9223372036854775808",
         "1:5 this integer does not fit in i64 (write it as a float, with a `.` or an exponent)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(malformed_strings_are_explained) {
    static const Expected cases[] = {
        {"\"abc", "1:1 this string is not closed on its line (end it with `\"`; a line break is written `\\n`)"},
        {"'abc\n'", "1:1 this string is not closed on its line (end it with `'`; a line break is written `\\n`)"},
        {"\"a\\qb\"",
         "1:3 unknown escape `\\q` (write `\\\\` for a backslash, or use a raw string, as in `r\"\\d+\"`)"},
        {"\"\\x4\"", "1:2 expected two hexadecimal digits after `\\x`"},
        {"\"\\u41\"",
         "1:2 expected a code point in braces after `\\u` (write one to six hexadecimal digits, as in `\\u{e9}`)"},
        {"\"\\u{d800}\"", "1:2 U+D800 is not a Unicode character"},
        {"\"\\u{110000}\"", "1:2 U+110000 is not a Unicode character"},
        {"\"\"\"doc\"\"\"", "1:1 there are no triple-quoted strings (start a comment with `#`; in a string, a line "
                            "break is written `\\n`)"},
        {"f\"{1\"", "1:5 this string is not closed on its line (in an f-string, end each hole with `}`, and write `{{` "
                    "for a brace)"},
        {"f\"{1\n}\"",
         "1:3 this `{` in an f-string is not closed on its line (end the hole with `}`, or write `{{` for a brace)"},
        {"f\"a}b\"", "1:4 this `}` in an f-string closes no hole (write `}}` for a brace)"},
        {"f\"{}\"", "1:4 expected an expression in the hole, but found `}`"},
        {"f\"{1:{2}}\"",
         "1:6 a format spec cannot have a hole in it (write the width and the precision as numbers, as in `{x:8.3f}`)"},
        {"f\"{1:.2f\"", "1:3 this `{` in an f-string is not closed (end the hole with `}`, or write `{{` for a brace)"},
        {"f\"{pi!r}\"",
         "1:7 expected `}` to end the hole, but found `r` (there are no conversions such as `!r`; write `{x}`)"},
        {"f\"{pi=}\"", "1:6 expected `}` to end the hole, but found `=` (write the name out, as in `f\"x={x}\"`)"},
        {"fr\"a\"", "1:3 expected the end of the statement, but found `\"a\"` (a string's prefix is `f` or `r`, and "
                    "only one of them)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(text_must_be_utf8_with_whole_line_endings) {
    static const Expected cases[] = {
        {"\xef\xbb\xbf#!/usr/bin/env tsl\r\nx = 1\r\nx\r\n", ""},
        {"\xef\xbb\xbfx", "1:1 unknown name `x`"},
        {"x = \"caf\xe9\"", "1:9 the byte 0xe9 is not valid UTF-8 (save the file as UTF-8)"},
        {"# \xc0\x80", "1:3 the byte 0xc0 is not valid UTF-8 (save the file as UTF-8)"},
        {"\xed\xa0\x80", "1:1 the byte 0xed is not valid UTF-8 (save the file as UTF-8)"},
        {"x\xe2\x82", "1:2 the byte 0xe2 is not valid UTF-8 (save the file as UTF-8)"},
        {"# a\r1", "1:4 a carriage return is not followed by a line feed (save the file with LF or CRLF line endings)"},
        {"θ = 1; θ \033", "1:10 unexpected character U+001B"},
        {"µ = 1", "1:1 unexpected character U+00B5 (use the Greek letter `μ`, U+03BC)"},
    };
    ASSERT_MESSAGES(SOURCE_PROGRAM, cases);
}
END_TEST

TEST(an_earlier_syntax_error_comes_first) {
    Compiled compiled = test_compile(SOURCE_PROGRAM, "1 * * 2\n\"open");
    ck_assert_str_eq(compiled.messages, "1:5 expected an expression after `*`, but found `*`");
}
END_TEST
