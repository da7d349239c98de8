#include "tensor/backend/cpu/native/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 4096 };

// Not through the allocator of values: compiling is optional, so it must neither use up their limit nor record an
// error.
static bool reserve(NativeText *text, TextPart *part, size_t more) {
    if (text->failed)
        return false;
    if (part->length + more <= part->capacity)
        return true;
    size_t capacity = 2 * (part->length + more) + FIRST_CAPACITY;
    char *bytes = realloc(part->bytes, capacity);
    text->failed = bytes == NULL;
    if (bytes)
        *part = (TextPart){bytes, part->length, capacity};
    return !text->failed;
}

__attribute__((format(printf, 3, 0))) static void append(NativeText *text, TextPart *part, const char *format,
                                                         va_list arguments) {
    for (size_t needed = 1; reserve(text, part, needed);) {
        va_list copy;
        va_copy(copy, arguments);
        size_t room = part->capacity - part->length;
        needed = (size_t)vsnprintf(part->bytes + part->length, room, format, copy) + 1;
        va_end(copy);
        if (needed <= room) {
            part->length += needed - 1;
            return;
        }
    }
}

void ts_text_printf(NativeText *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(text, &text->body, format, arguments);
    va_end(arguments);
}

int ts_text_name(NativeText *text) {
    return text->names++;
}

int ts_text_value(NativeText *text, const char *format, ...) {
    int name = ts_text_name(text);
    ts_text_printf(text, "  %%v%d = ", name);
    va_list arguments;
    va_start(arguments, format);
    append(text, &text->body, format, arguments);
    va_end(arguments);
    ts_text_printf(text, "\n");
    return name;
}

void ts_text_declare(NativeText *text, const char *format, ...) {
    TextPart *part = &text->declarations;
    size_t start = part->length;
    va_list arguments;
    va_start(arguments, format);
    append(text, part, format, arguments);
    va_end(arguments);
    if (!reserve(text, part, 2))
        return;
    part->bytes[part->length++] = '\n';
    if (memmem(part->bytes, start, part->bytes + start, part->length - start))
        part->length = start;
    part->bytes[part->length] = '\0';
}

const char *ts_text_finish(NativeText *text, size_t *length) {
    ts_text_printf(text, "\n%s", text->declarations.bytes ? text->declarations.bytes : "");
    *length = text->body.length;
    return text->failed ? NULL : text->body.bytes;
}

void ts_text_free(NativeText *text) {
    free(text->body.bytes);
    free(text->declarations.bytes);
    *text = (NativeText){0};
}
