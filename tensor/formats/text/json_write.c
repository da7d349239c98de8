// Writing strings and tensors as JSON.
#include <math.h>

#include "tensor/core/text/utf8.h"
#include "tensor/core/time/datetime.h"
#include "tensor/formats/text/json.h"

static void write_escape(Sink *sink, int32_t codepoint) {
    static const char meanings[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    if (codepoint < 0x80 && ts_is_one_of((char)codepoint, meanings)) {
        ts_sink_byte(sink, '\\');
        ts_sink_byte(sink, letters[strchr(meanings, codepoint) - meanings]);
    } else {
        ts_sink_printf(sink, "\\u%04x", (unsigned)codepoint);
    }
}

static bool is_plain_ascii(char byte) {
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

// Text that needs no escape is written a stretch at a time.
void ts_json_write_string(Sink *sink, const char *bytes, size_t length, bool exact) {
    ts_sink_byte(sink, '"');
    size_t written = 0;
    size_t at = 0;
    while (at < length) {
        if (is_plain_ascii(bytes[at])) {
            at++;
            continue;
        }
        size_t start = at;
        int32_t codepoint;
        at += ts_utf8_decode(bytes + at, length - at, &codepoint);
        if (codepoint >= 0x80 && !ts_is_control(codepoint))
            continue;
        if (codepoint == TS_UTF8_INVALID)
            codepoint = exact ? TS_JSON_BYTE_ESCAPES + (uint8_t)bytes[start] : TS_UTF8_REPLACEMENT;
        ts_sink_write(sink, bytes + written, start - written);
        write_escape(sink, codepoint);
        written = at;
    }
    if (written < length)
        ts_sink_write(sink, bytes + written, length - written);
    ts_sink_byte(sink, '"');
}

static void write_float(Sink *sink, DType dtype, const char *element) {
    double value = ts_load_f64(dtype, element);
    if (isnan(value))
        ts_sink_text(sink, "null");
    else if (isinf(value))
        ts_sink_text(sink, value > 0 ? "1e999" : "-1e999");
    else
        ts_sink_element(sink, dtype, element);
}

static void write_time(Sink *sink, int64_t time, bool as_date) {
    char text[TS_TIME_TEXT_MAX];
    if (time == TS_MISSING_TIME)
        ts_sink_text(sink, "null");
    else
        ts_json_write_string(sink, text, ts_format_time(text, time, as_date), false);
}

static void write_element(Sink *sink, DType dtype, const char *element, bool as_date) {
    if (dtype == TS_STR) {
        const String *string = *(String *const *)element;
        ts_json_write_string(sink, ts_string_bytes(string), ts_string_length(string), false);
    } else if (dtype == TS_DATETIME) {
        write_time(sink, ts_load_i64(dtype, element), as_date);
    } else if (ts_is_complex(dtype)) {
        DType part = ts_real_dtype(dtype);
        ts_sink_byte(sink, '[');
        write_float(sink, part, element);
        ts_sink_byte(sink, ',');
        write_float(sink, part, element + ts_dtype_size(part));
        ts_sink_byte(sink, ']');
    } else if (ts_is_float(dtype)) {
        write_float(sink, dtype, element);
    } else {
        ts_sink_element(sink, dtype, element);
    }
}

// Writes the part that starts at `*element` and spans the axes from `axis` on, and moves past it.
static bool write_axes(Sink *sink, const Tensor *tensor, int axis, const char **element, bool as_dates) {
    if (axis == ts_rank(tensor)) {
        write_element(sink, tensor->dtype, *element, as_dates);
        *element += ts_dtype_size(tensor->dtype);
        return true;
    }
    ts_sink_byte(sink, '[');
    for (int64_t i = 0; i < ts_dim(tensor, axis); i++) {
        if (i > 0)
            ts_sink_byte(sink, ',');
        if (!write_axes(sink, tensor, axis + 1, element, as_dates))
            return false;
        if (!ts_keep_going() || !ts_sink_ok(sink))
            return false;
    }
    ts_sink_byte(sink, ']');
    return true;
}

bool ts_json_write_tensor(Sink *sink, const Tensor *tensor) {
    const char *element = tensor->data;
    if (!write_axes(sink, tensor, 0, &element, ts_holds_only_dates(tensor)))
        return false;
    return ts_sink_ok(sink);
}

bool ts_json_write_row(Sink *sink, const Tensor *tensor, int64_t row, bool as_dates) {
    int64_t row_size = tensor->size / ts_dim(tensor, 0);
    const char *element = tensor->data + row * row_size * ts_dtype_size(tensor->dtype);
    return write_axes(sink, tensor, 1, &element, as_dates);
}
