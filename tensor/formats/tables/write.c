// Writing cells of text so that spreadsheets and this reader both see the text that was meant.
#include <math.h>

#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/tables/scan.h"
#include "tensor/formats/text/markdown.h"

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

static void write_text(Sink *sink, const CellStyle *style, const char *text, size_t length, size_t column,
                       size_t width) {
    if (style->markdown) {
        ts_write_markdown_text(sink, text, length);
        return;
    }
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

void ts_write_text_cell(Sink *sink, const CellStyle *style, const String *string, size_t column, size_t width) {
    write_text(sink, style, ts_string_bytes(string), ts_string_length(string), column, width);
}

static bool is_gap(DType dtype, const void *element) {
    if (dtype == TS_STR)
        return ts_string_length(*(String *const *)element) == 0;
    if (dtype == TS_DATETIME)
        return *(const int64_t *)element == TS_MISSING_TIME;
    return ts_is_float(dtype) && isnan(ts_load_f64(dtype, element));
}

// Other programs read an empty cell as a gap among dates. Only plain text, which is for people, spells it out.
static bool write_time(Sink *sink, const CellStyle *style, int64_t time, bool as_date) {
    if (time == TS_MISSING_TIME && (style->quote || style->markdown))
        return false;
    char text[TS_TIME_TEXT_MAX];
    ts_sink_write(sink, text, ts_format_time(text, time, as_date));
    return true;
}

bool ts_write_cell(Sink *sink, const CellStyle *style, DType dtype, const void *element, bool as_date, size_t column,
                   size_t width) {
    if (style->gap && is_gap(dtype, element)) {
        // The user chose this text, as `-`, and it is no data that could smuggle a formula in.
        CellStyle unguarded = *style;
        unguarded.guard_formulas = false;
        write_text(sink, &unguarded, style->gap, strlen(style->gap), column, width);
        return style->gap[0] != '\0';
    }
    if (dtype == TS_DATETIME)
        return write_time(sink, style, *(const int64_t *)element, as_date);
    if (dtype != TS_STR) {
        ts_sink_element(sink, dtype, element);
        return true;
    }
    ts_write_text_cell(sink, style, *(String *const *)element, column, width);
    return !is_gap(dtype, element);
}
