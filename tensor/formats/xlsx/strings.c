#include "tensor/formats/xlsx/strings.h"

#include "tensor/core/memory.h"
#include "tensor/core/text/utf8.h"

enum {
    ESCAPE_BYTES = sizeof "_x000D_" - 1,
    HIGH_SURROGATES = 0xd800,
    LOW_SURROGATES = 0xdc00,
    SURROGATE_MASK = 0xfc00
};

void ts_rich_text_element(RichText *rich, const char *name, bool starts) {
    if (ts_xml_is(name, "t"))
        rich->in_text = starts;
    else if (ts_xml_is(name, "rPh"))
        rich->in_phonetic = starts;
}

static bool read_escape(const char *text, size_t length, int32_t *unit) {
    if (length < ESCAPE_BYTES || text[0] != '_' || text[1] != 'x' || text[ESCAPE_BYTES - 1] != '_')
        return false;
    *unit = 0;
    for (size_t at = 2; at < ESCAPE_BYTES - 1; at++) {
        if (!ts_is_one_of(text[at], "0123456789abcdefABCDEF"))
            return false;
        int digit = text[at] <= '9' ? text[at] - '0' : (text[at] | ('a' - 'A')) - 'a' + 10;
        *unit = 16 * *unit + digit;
    }
    return true;
}

// Gives the bytes that the escapes of one character take, or 0 if the text starts with none.
static size_t read_escaped_character(const char *text, size_t length, int32_t *codepoint) {
    if (!read_escape(text, length, codepoint))
        return 0;
    int32_t low;
    bool is_high = (*codepoint & SURROGATE_MASK) == HIGH_SURROGATES;
    if (is_high && read_escape(text + ESCAPE_BYTES, length - ESCAPE_BYTES, &low) &&
        (low & SURROGATE_MASK) == LOW_SURROGATES) {
        *codepoint = 0x10000 + ((*codepoint - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
        return 2 * (size_t)ESCAPE_BYTES;
    }
    if (!ts_is_codepoint(*codepoint))
        *codepoint = TS_UTF8_REPLACEMENT;
    return ESCAPE_BYTES;
}

size_t ts_unescape_cell_text(char *text, size_t length) {
    size_t kept = 0;
    for (size_t at = 0; at < length;) {
        int32_t codepoint;
        size_t taken = read_escaped_character(text + at, length - at, &codepoint);
        if (taken == 0)
            text[kept++] = text[at++];
        else
            kept += ts_utf8_encode(codepoint, text + kept);
        at += taken;
    }
    return kept;
}

static size_t start_of(const SharedStrings *strings, size_t index) {
    return index > 0 ? strings->ends[index - 1] : 0;
}

static bool start_element(void *context, const char *name, XmlAttributes attributes) {
    (void)attributes;
    ts_rich_text_element(&((SharedStrings *)context)->rich, name, true);
    return true;
}

static bool add_text(void *context, const char *text, size_t length) {
    SharedStrings *strings = context;
    if (ts_rich_text_is_open(&strings->rich))
        ts_sink_write(&strings->bytes, text, length);
    return ts_sink_ok(&strings->bytes);
}

// The table grows with the strings that are there, whatever count it claims.
static bool end_element(void *context, const char *name) {
    SharedStrings *strings = context;
    ts_rich_text_element(&strings->rich, name, false);
    if (!ts_xml_is(name, "si"))
        return true;
    if (!ts_reserve(&strings->ends, &strings->capacity, strings->count + 1, sizeof(size_t)))
        return false;
    Sink *bytes = &strings->bytes;
    size_t start = start_of(strings, strings->count);
    if (bytes->length > start)
        bytes->length = start + ts_unescape_cell_text(bytes->data + start, bytes->length - start);
    strings->ends[strings->count++] = bytes->length;
    return true;
}

bool ts_read_shared_strings(const Blob *package, const char *path, SharedStrings *strings) {
    static const XmlHandlers handlers = {start_element, end_element, add_text};
    return ts_package_parse(package, path, &handlers, strings);
}

void ts_shared_strings_free(SharedStrings *strings) {
    ts_sink_free(&strings->bytes);
    ts_free(strings->ends);
    *strings = (SharedStrings){0};
}

const char *ts_shared_string(const SharedStrings *strings, size_t index, size_t *length) {
    assert(index < strings->count);
    size_t start = start_of(strings, index);
    *length = strings->ends[index] - start;
    return *length > 0 ? strings->bytes.data + start : "";
}
