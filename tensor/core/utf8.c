// UTF-8 and the properties of characters.
#include "tensor/core/utf8.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum { ASCII_END = 0x80, QUOTE_MAX = 80 };

size_t ts_utf8_decode(const char *text, size_t length, int32_t *codepoint) {
    static const int32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *codepoint = bytes[0] < ASCII_END ? bytes[0] : TS_UTF8_INVALID;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 1;
    size_t count = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (count > length)
        return 1;
    int32_t value = bytes[0] & 0x7f >> count;
    for (size_t i = 1; i < count; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[count] || !ts_is_codepoint(value))
        return 1;
    *codepoint = value;
    return count;
}

size_t ts_utf8_encode(int32_t codepoint, char out[TS_UTF8_MAX]) {
    static const unsigned char lead[] = {[1] = 0, [2] = 0xc0, [3] = 0xe0, [4] = 0xf0};
    size_t count = codepoint < ASCII_END ? 1 : codepoint < 0x800 ? 2 : codepoint < 0x10000 ? 3 : 4;
    for (size_t i = count - 1; i > 0; i--, codepoint >>= 6)
        out[i] = (char)(0x80 | (codepoint & 0x3f));
    out[0] = (char)(lead[count] | codepoint);
    return count;
}

// The length of the leading ASCII, found a word at a time.
static size_t ascii_prefix(const char *text, size_t length) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        if (word & 0x8080808080808080U)
            break;
    }
    while (at < length && (unsigned char)text[at] < ASCII_END)
        at++;
    return at;
}

size_t ts_utf8_valid_prefix(const char *text, size_t length) {
    size_t at = 0;
    while ((at += ascii_prefix(text + at, length - at)) < length) {
        int32_t codepoint;
        size_t taken = ts_utf8_decode(text + at, length - at, &codepoint);
        if (codepoint == TS_UTF8_INVALID)
            break;
        at += taken;
    }
    return at;
}

size_t ts_utf8_count(const char *text, size_t length) {
    size_t count = 0;
    int32_t codepoint;
    for (size_t at = 0; at < length; count++)
        at += ts_utf8_decode(text + at, length - at, &codepoint);
    return count;
}

static locale_t unicode_locale;

static void load_unicode_tables(void) {
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

// The C library's Unicode tables, loaded on first need. Without them, other characters than ASCII have no case and
// take one column.
static locale_t unicode_tables(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode_tables);
    return unicode_locale;
}

static int codepoint_width(int32_t codepoint) {
    if (ts_is_control(codepoint))
        return 0;
    if (codepoint < ASCII_END || !unicode_tables())
        return 1;
    locale_t previous = uselocale(unicode_tables());
    int width = wcwidth((wchar_t)codepoint);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t ts_utf8_width(const char *text, size_t length) {
    size_t width = 0;
    for (size_t at = 0; at < length;) {
        int32_t codepoint;
        at += ts_utf8_decode(text + at, length - at, &codepoint);
        width += (size_t)codepoint_width(codepoint);
    }
    return width;
}

int32_t ts_codepoint_lower(int32_t codepoint) {
    if (codepoint >= ASCII_END && unicode_tables())
        return (int32_t)towlower_l((wint_t)codepoint, unicode_tables());
    return codepoint >= 'A' && codepoint <= 'Z' ? codepoint - 'A' + 'a' : codepoint;
}

int32_t ts_codepoint_upper(int32_t codepoint) {
    if (codepoint >= ASCII_END && unicode_tables())
        return (int32_t)towupper_l((wint_t)codepoint, unicode_tables());
    return codepoint >= 'a' && codepoint <= 'z' ? codepoint - 'a' + 'A' : codepoint;
}

bool ts_is_control(int32_t codepoint) {
    return (codepoint >= 0 && codepoint < ' ') || (codepoint >= 0x7f && codepoint <= 0x9f) ||
           (codepoint >= 0x2028 && codepoint <= 0x202e) || (codepoint >= 0x2066 && codepoint <= 0x2069);
}

// The letter that follows the backslash, if the character has such an escape.
static char escape_letter(int32_t codepoint, char quote) {
    switch (codepoint) {
    case '\n': return 'n';
    case '\t': return 't';
    case '\r': return 'r';
    case '\0': return '0';
    default: return quote && (codepoint == quote || codepoint == '\\') ? (char)codepoint : 0;
    }
}

VisibleChar ts_visible_char(const char *text, size_t length, char quote) {
    VisibleChar shown = {0};
    int32_t codepoint;
    shown.taken = ts_utf8_decode(text, length, &codepoint);
    char letter = escape_letter(codepoint, quote);
    if (!letter && codepoint != TS_UTF8_INVALID && !ts_is_control(codepoint)) {
        memcpy(shown.text, text, shown.taken);
        shown.length = shown.taken;
        shown.width = codepoint_width(codepoint);
        return shown;
    }
    if (letter)
        shown.width = snprintf(shown.text, sizeof shown.text, "\\%c", letter);
    else if (shown.taken == 1)
        shown.width = snprintf(shown.text, sizeof shown.text, "\\x%02x", (unsigned char)text[0]);
    else
        shown.width = snprintf(shown.text, sizeof shown.text, "\\u{%x}", (uint16_t)codepoint);
    shown.length = (size_t)shown.width;
    return shown;
}

VisibleText ts_visible_text(const char *text, size_t length, char quote) {
    VisibleText shown;
    const char ending[] = {quote, '\0'};
    size_t limit = quote ? QUOTE_MAX : sizeof shown.text - sizeof "...", used = 0, at = 0;
    if (quote)
        shown.text[used++] = quote;
    while (at < length) {
        VisibleChar next = ts_visible_char(text + at, length - at, quote);
        if (used + next.length > limit)
            break;
        memcpy(shown.text + used, next.text, next.length);
        used += next.length;
        at += next.taken;
    }
    snprintf(shown.text + used, sizeof shown.text - used, "%s%s", at < length ? "..." : "", ending);
    return shown;
}
