// UTF-8: decoding, encoding, width on a terminal, and showing untrusted text safely. The user's locale plays no part.
#ifndef TENSOR_CORE_TEXT_UTF8_H
#define TENSOR_CORE_TEXT_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TS_UTF8_MAX = 4, TS_UTF8_INVALID = -1, TS_UTF8_REPLACEMENT = 0xfffd };

// Whether a number is a Unicode scalar value: at most 0x10ffff, and not a surrogate.
static inline bool ts_is_codepoint(int64_t value) {
    return value >= 0 && value <= 0x10ffff && (value < 0xd800 || value > 0xdfff);
}

// Reads the first character of a text that is not empty, and gives the number of bytes it takes. A byte that starts no
// valid character is taken alone, as TS_UTF8_INVALID.
size_t ts_utf8_decode(const char *text, size_t length, int32_t *codepoint);

// Writes a scalar value, and gives the number of bytes.
size_t ts_utf8_encode(int32_t codepoint, char out[TS_UTF8_MAX]);

// The length of the longest prefix that is valid: all of it, for a valid text.
size_t ts_utf8_valid_prefix(const char *text, size_t length);

static inline bool ts_is_utf8(const char *text, size_t length) {
    return ts_utf8_valid_prefix(text, length) == length;
}

// The length of the longest prefix that is ASCII.
size_t ts_ascii_prefix(const char *text, size_t length);

// The number of characters, counting each invalid byte as one.
size_t ts_utf8_count(const char *text, size_t length);

// The columns that a text takes on a terminal. A control character takes none, and an invalid byte one.
size_t ts_utf8_width(const char *text, size_t length);

// Unicode's simple case mappings.
int32_t ts_codepoint_lower(int32_t codepoint);
int32_t ts_codepoint_upper(int32_t codepoint);

// Whether a terminal would act on a character, not show it: C0 and C1 controls, and those that reorder or break lines.
bool ts_is_control(int32_t codepoint);

// One character in a form that is safe on a terminal: itself, or an escape such as `\n`, `\x1b` or `\u{202e}`.
typedef struct {
    char text[12]; // ends in a NUL
    size_t length;
    size_t taken; // the bytes of input that it stands for
    int width;
} VisibleChar;

// The first character of a text that is not empty. With a `quote` other than 0, that and `\` are escaped too.
VisibleChar ts_visible_char(const char *text, size_t length, char quote);

// The start of a text, escaped, and ending in `...` if it was cut. The macros last to the end of the expression, which
// suits a message: TS_QUOTE gives a short excerpt in double quotes, and TS_ESCAPE a longer one without, as for a path.
typedef struct {
    char text[512];
} VisibleText;
VisibleText ts_visible_text(const char *text, size_t length, char quote);
#define TS_QUOTE(bytes, length) (ts_visible_text(bytes, length, '"').text)
#define TS_ESCAPE(bytes, length) (ts_visible_text(bytes, length, 0).text)

#endif
