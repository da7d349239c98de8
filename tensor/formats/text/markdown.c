#include "tensor/formats/text/markdown.h"

#include "tensor/core/text/utf8.h"

static bool is_letter_or_digit(char byte) {
    char lower = (char)(byte | ('a' - 'A'));
    return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9');
}

// An underscore inside a word, as in `petal_length`, cannot start emphasis.
static bool is_markup(const char *text, size_t length, size_t at) {
    if (text[at] != '_')
        return ts_is_one_of(text[at], "\\|*`[]~$");
    return at == 0 || at + 1 == length || !is_letter_or_digit(text[at - 1]) || !is_letter_or_digit(text[at + 1]);
}

// Not every dialect of Markdown takes a backslash before what HTML treats specially. Gives NULL for other bytes.
static const char *as_html(char byte) {
    switch (byte) {
    case '<': return "&lt;";
    case '>': return "&gt;";
    case '&': return "&amp;";
    case '\r':
    case '\n': return "<br>";
    default: return NULL;
    }
}

// Gives the number of bytes that it took.
static size_t write_character(Sink *sink, const char *text, size_t length) {
    int32_t codepoint;
    size_t taken = ts_utf8_decode(text, length, &codepoint);
    if (codepoint == TS_UTF8_INVALID)
        ts_sink_codepoint(sink, TS_UTF8_REPLACEMENT);
    else if (ts_is_control(codepoint))
        ts_sink_printf(sink, "&#%d;", (int)codepoint);
    else
        ts_sink_write(sink, text, taken);
    return taken;
}

void ts_write_markdown_text(Sink *sink, const char *text, size_t length) {
    size_t at = 0;
    while (at < length) {
        const char *html = as_html(text[at]);
        if (html) {
            bool starts_crlf = text[at] == '\r' && at + 1 < length && text[at + 1] == '\n';
            ts_sink_text(sink, html);
            at += starts_crlf ? 2 : 1;
            continue;
        }
        if (is_markup(text, length, at))
            ts_sink_byte(sink, '\\');
        at += write_character(sink, text + at, length - at);
    }
}
