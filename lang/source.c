// Source text, and places in it.
#include "lang/source.h"

#include <string.h>

size_t source_start(const Source *source) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t length = sizeof byte_order_mark - 1;
    if (source->length >= length && memcmp(source->text, byte_order_mark, length) == 0)
        return length;
    return 0;
}

// The length of the UTF-8 character that a byte beyond ASCII starts, or 0 if it starts none.
static size_t sequence_size(unsigned char lead) {
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    if (lead < 0xe0)
        return 2;
    return lead < 0xf0 ? 3 : 4;
}

size_t source_decode(const char *text, size_t length, uint32_t *character) {
    static const uint32_t min_of_size[] = {0, 0, 0x80, 0x800, 0x10000}; // A longer form than is needed is malformed.
    if (length == 0)
        return 0;
    unsigned char lead = (unsigned char)text[0];
    *character = lead;
    if (lead < 0x80)
        return 1;
    size_t size = sequence_size(lead);
    if (size == 0 || size > length)
        return 0;
    uint32_t code = lead & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (!source_is_continuation(text[i]))
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    *character = code;
    if (code < min_of_size[size] || !source_is_character(code))
        return 0;
    return size;
}

SourceSpan source_line(const Source *source, uint32_t offset) {
    size_t first = source_start(source);
    size_t start = offset < source->length ? offset : source->length;
    if (start < first)
        start = first;
    size_t end = start;
    while (start > first && source->text[start - 1] != '\n')
        start--;
    while (end < source->length && source->text[end] != '\n')
        end++;
    if (end > start && source->text[end - 1] == '\r')
        end--;
    return (SourceSpan){(uint32_t)start, (uint32_t)(end - start)};
}

Location source_locate(const Source *source, uint32_t offset) {
    Location location = {1, 1};
    for (size_t i = source_start(source); i < offset && i < source->length; i++) {
        if (source->text[i] == '\n')
            location = (Location){location.line + 1, 1};
        else if (!source_is_continuation(source->text[i]))
            location.column++;
    }
    return location;
}
