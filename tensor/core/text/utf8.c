// UTF-8 and the properties of characters, on utf8proc.
#include "tensor/core/text/utf8.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { ASCII_END = 0x80, SHARP_S = 0xdf, MAX_QUOTED_BYTES = 80 };

size_t ts_utf8_decode(const char *text, size_t length, int32_t *codepoint) {
    assert(length > 0);
    *codepoint = (uint8_t)text[0];
    if (*codepoint < ASCII_END)
        return 1;
    utf8proc_ssize_t taken = utf8proc_iterate((const uint8_t *)text, (utf8proc_ssize_t)length, codepoint);
    if (taken > 0)
        return (size_t)taken;
    *codepoint = TS_UTF8_INVALID;
    return 1;
}

size_t ts_utf8_encode(int32_t codepoint, char out[TS_UTF8_MAX]) {
    assert(ts_is_codepoint(codepoint));
    return (size_t)utf8proc_encode_char(codepoint, (uint8_t *)out);
}

// The top bits of eight bytes, which are all 0 in ASCII.
static inline uint64_t top_bits(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word & 0x8080808080808080U;
}

// Every byte of a table passes through here, so it goes by the longest steps that it can.
size_t ts_ascii_prefix(const char *text, size_t length) {
    const char *p = text;
    const char *end = text + length;
    while (end - p >= 32 && !(top_bits(p) | top_bits(p + 8) | top_bits(p + 16) | top_bits(p + 24)))
        p += 32;
    while (end - p >= 8 && !top_bits(p))
        p += 8;
    while (p < end && (uint8_t)*p < ASCII_END)
        p++;
    return (size_t)(p - text);
}

size_t ts_utf8_valid_prefix(const char *text, size_t length) {
    size_t at = 0;
    while (at < length) {
        if ((uint8_t)text[at] < ASCII_END) {
            at += ts_ascii_prefix(text + at, length - at);
            continue;
        }
        int32_t codepoint;
        utf8proc_ssize_t taken =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(length - at), &codepoint);
        if (taken < 0)
            break;
        at += (size_t)taken;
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

static int codepoint_width(int32_t codepoint) {
    if (ts_is_control(codepoint))
        return 0;
    if (codepoint < ASCII_END)
        return 1;
    // utf8proc gives no width to spacing marks, such as most vowels of Hindi, but terminals give them a column.
    if (utf8proc_category(codepoint) == UTF8PROC_CATEGORY_MC)
        return 1;
    return utf8proc_charwidth(codepoint);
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
    return utf8proc_tolower(codepoint);
}

int32_t ts_codepoint_upper(int32_t codepoint) {
    // Unicode's simple mapping leaves `ß` as it is, where utf8proc chooses the rare capital `ẞ`.
    return codepoint == SHARP_S ? codepoint : utf8proc_toupper(codepoint);
}

static bool is_within(int32_t codepoint, int32_t first, int32_t last) {
    return codepoint >= first && codepoint <= last;
}

bool ts_is_control(int32_t codepoint) {
    bool c0_or_c1 = is_within(codepoint, 0, 0x1f) || is_within(codepoint, 0x7f, 0x9f);
    bool breaks_or_reorders = is_within(codepoint, 0x2028, 0x202e) || is_within(codepoint, 0x2066, 0x2069);
    return c0_or_c1 || breaks_or_reorders;
}

// The letter that follows the backslash, if the character has such an escape.
static char escape_letter(int32_t codepoint, char quote) {
    switch (codepoint) {
    case '\n': return 'n';
    case '\t': return 't';
    case '\r': return 'r';
    case '\0': return '0';
    default: break;
    }
    if (quote && (codepoint == quote || codepoint == '\\'))
        return (char)codepoint;
    return 0;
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
    size_t limit = quote ? MAX_QUOTED_BYTES : sizeof shown.text - sizeof "...";
    size_t used = 0;
    if (quote)
        shown.text[used++] = quote;
    size_t at = 0;
    while (at < length) {
        VisibleChar next = ts_visible_char(text + at, length - at, quote);
        if (used + next.length > limit)
            break;
        memcpy(shown.text + used, next.text, next.length);
        used += next.length;
        at += next.taken;
    }
    const char closing_quote[] = {quote, '\0'};
    snprintf(shown.text + used, sizeof shown.text - used, "%s%s", at < length ? "..." : "", closing_quote);
    return shown;
}
