// Writing cells of text so that spreadsheets and this reader both see the text that was meant.
#include "tensor/core/utf8.h"
#include "tensor/formats/tables/scan.h"

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\t';
}

static bool needs_quotes(const CellStyle *style, const char *text, size_t length, size_t column, size_t width) {
    if (length == 0)
        return false;
    if (is_blank(text[0]) || is_blank(text[length - 1]) || (column == 0 && ts_is_one_of(text[0], "#[{")))
        return true;
    // A lone cell could be split at any delimiter that it holds.
    const char *special = width > 1 ? "\"\r\n" : style->bare_spaces ? "\"\r\n,;|\t" : "\"\r\n,;|\t ";
    for (size_t i = 0; i < length; i++)
        if (text[i] == style->delimiter || ts_is_one_of(text[i], special))
            return true;
    return false;
}

void ts_write_text_cell(Sink *sink, const CellStyle *style, const String *string, size_t column, size_t width) {
    const char *text = ts_string_bytes(string);
    size_t length = ts_string_length(string);
    bool quoted = style->quote && needs_quotes(style, text, length, column, width);
    if (quoted)
        ts_sink_byte(sink, '"');
    if (style->guard_formulas && ts_is_formula(text, length))
        ts_sink_byte(sink, '\'');
    if (!quoted && !style->visible) {
        ts_sink_write(sink, text, length);
        return;
    }
    for (size_t at = 0; at < length;) {
        VisibleChar shown = {{text[at]}, .length = 1, .taken = 1};
        if (style->visible)
            shown = ts_visible_char(text + at, length - at, 0);
        if (quoted && text[at] == '"')
            ts_sink_byte(sink, '"');
        ts_sink_write(sink, shown.text, shown.length);
        at += shown.taken;
    }
    if (quoted)
        ts_sink_byte(sink, '"');
}
