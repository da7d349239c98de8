// Source text, and places in it.
#include "lang/source.h"

#include <string.h>
#include <utf8proc.h>

size_t source_start(const Source *source) {
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t length = sizeof byte_order_mark - 1;
    if (source->length >= length && memcmp(source->text, byte_order_mark, length) == 0)
        return length;
    return 0;
}

bool source_is_character(uint32_t code) {
    return code <= INT32_MAX && utf8proc_codepoint_valid((utf8proc_int32_t)code);
}

size_t source_decode(const char *text, size_t length, uint32_t *character) {
    // Nearly all source is ASCII, which is not worth a call.
    if (length > 0 && (unsigned char)text[0] < 0x80) {
        *character = (unsigned char)text[0];
        return 1;
    }
    utf8proc_int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &code);
    *character = (uint32_t)code;
    return size > 0 ? (size_t)size : 0;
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
