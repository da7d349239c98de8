// Writing NumPy's npy format, in version 1.
#include "tensor/core/text/utf8.h"
#include "tensor/formats/binary/npy.h"

// The data starts at a multiple of this, so that a reader can map it.
enum { DATA_ALIGNMENT = 64 };

// The characters of the longest string, and at least one, as in NumPy.
static bool measure_strings(const Tensor *tensor, size_t *width) {
    *width = 1;
    for (int64_t i = 0; i < tensor->size; i++) {
        const String *string = ((String *const *)tensor->data)[i];
        const char *bytes = ts_string_bytes(string);
        size_t length = ts_string_length(string);
        // A reader would take a last NUL for padding.
        if (!ts_is_utf8(bytes, length) || (length > 0 && !bytes[length - 1]))
            return ts_fail("npy cannot hold %s, which is not UTF-8 or ends in a NUL; safetensors can",
                           TS_QUOTE(bytes, length));
        *width = (size_t)ts_max(*width, ts_utf8_count(bytes, length));
    }
    return true;
}

static void write_strings(Sink *sink, const Tensor *tensor, size_t width) {
    for (int64_t i = 0; i < tensor->size && !sink->error; i++) {
        const String *string = ((String *const *)tensor->data)[i];
        size_t count = 0;
        for (size_t at = 0; at < ts_string_length(string); count++) {
            int32_t codepoint;
            at += ts_utf8_decode(string->bytes + at, string->length - at, &codepoint);
            ts_sink_write(sink, &codepoint, NPY_CHARACTER_BYTES);
        }
        ts_sink_repeat(sink, '\0', (width - count) * NPY_CHARACTER_BYTES);
    }
}

static void write_dictionary(Sink *text, const Tensor *tensor, size_t width) {
    char byte_order = ts_dtype_size(tensor->dtype) == 1 ? '|' : '<';
    ts_sink_printf(text, "{'descr': '%c%c%zu%s', 'fortran_order': False, 'shape': (", byte_order,
                   ts_npy_letter(tensor->dtype), width, tensor->dtype == TS_DATETIME ? "[us]" : "");
    for (int axis = 0; axis < ts_rank(tensor); axis++) {
        if (axis > 0)
            ts_sink_text(text, ", ");
        ts_sink_int(text, ts_dim(tensor, axis));
    }
    // Python writes a tuple of one item with a comma.
    if (ts_rank(tensor) == 1)
        ts_sink_byte(text, ',');
    ts_sink_text(text, "), }");
}

// `width` is the bytes of a number, or the characters of a string.
static bool write_header(Sink *sink, const Tensor *tensor, size_t width) {
    static const char start[] = NPY_MAGIC "\1\0";
    Sink text = {0};
    write_dictionary(&text, tensor, width);
    size_t unpadded = sizeof start - 1 + sizeof(uint16_t) + text.length + 1;
    ts_sink_repeat(&text, ' ', -unpadded % DATA_ALIGNMENT);
    ts_sink_byte(&text, '\n');
    bool ok = ts_sink_ok(&text);
    if (ok) {
        uint16_t length = (uint16_t)text.length;
        ts_sink_write(sink, start, sizeof start - 1);
        ts_sink_write(sink, &length, sizeof length);
        ts_sink_write(sink, text.data, text.length);
    }
    ts_sink_free(&text);
    return ok;
}

bool ts_write_npy_header(Sink *sink, const Tensor *tensor) {
    assert(tensor->dtype != TS_STR);
    if (tensor->dtype == TS_BF16)
        return ts_fail("npy cannot hold bf16; cast it to f32, or use safetensors");
    return write_header(sink, tensor, (size_t)ts_dtype_size(tensor->dtype));
}

bool ts_write_npy(Sink *sink, const Tensor *tensor) {
    assert(ts_is_writable(tensor));
    if (tensor->dtype == TS_STR) {
        size_t width;
        if (!measure_strings(tensor, &width))
            return false;
        if (!write_header(sink, tensor, width))
            return false;
        write_strings(sink, tensor, width);
    } else {
        if (!ts_write_npy_header(sink, tensor))
            return false;
        ts_sink_write(sink, tensor->data, ts_bytes(tensor));
    }
    return ts_sink_ok(sink);
}
