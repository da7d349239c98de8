// Writing cells of text so that spreadsheets and this reader both see the text that was meant.
#include "tensor/core/utf8.h"
#include "tensor/formats/tables/scan.h"

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

// Besides the delimiter. A lone cell could be split at any delimiter that it holds.
static const char *bytes_that_need_quotes(const CellStyle *style, size_t width) {
    if (width > 1)
        return "\"\r\n";
    return style->bare_spaces ? "\"\r\n,;|\t" : "\"\r\n,;|\t ";
}

static bool needs_quotes(const CellStyle *style, const char *text, size_t length, size_t column, size_t width) {
    if (length == 0)
        return false;
    bool would_be_trimmed = is_blank(text[0]) || is_blank(text[length - 1]);
    bool starts_comment_or_json = column == 0 && ts_is_one_of(text[0], "#[{");
    if (would_be_trimmed || starts_comment_or_json)
        return true;
    const char *special = bytes_that_need_quotes(style, width);
    for (size_t i = 0; i < length; i++)
        if (text[i] == style->delimiter || ts_is_one_of(text[i], special))
            return true;
    return false;
}

static void write_escaped(Sink *sink, const char *text, size_t length, bool double_quotes, bool visible) {
    for (size_t at = 0; at < length;) {
        VisibleChar shown = {{text[at]}, .length = 1, .taken = 1};
        if (visible)
            shown = ts_visible_char(text + at, length - at, 0);
        if (double_quotes && text[at] == '"')
            ts_sink_byte(sink, '"');
        ts_sink_write(sink, shown.text, shown.length);
        at += shown.taken;
    }
}

void ts_write_text_cell(Sink *sink, const CellStyle *style, const String *string, size_t column, size_t width) {
    const char *text = ts_string_bytes(string);
    size_t length = ts_string_length(string);
    bool quoted = style->quote && needs_quotes(style, text, length, column, width);
    if (quoted)
        ts_sink_byte(sink, '"');
    bool guarded = style->guard_formulas && ts_is_formula(text, length);
    if (guarded)
        ts_sink_byte(sink, '\'');
    if (quoted || style->visible)
        write_escaped(sink, text, length, quoted, style->visible);
    else
        ts_sink_write(sink, text, length);
    if (guarded && ts_closing_apostrophes(text, length) > 0)
        ts_sink_byte(sink, '\'');
    if (quoted)
        ts_sink_byte(sink, '"');
}
