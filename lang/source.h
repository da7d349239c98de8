// Source text, and places in it.
#ifndef LANG_SOURCE_H
#define LANG_SOURCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The longest source text, in bytes, so that an offset fits in 32 bits with room to spare.
enum { SOURCE_MAX_LENGTH = 1 << 30 };

// Whoever makes a source owns its strings, and keeps them for as long as a message may need to show a line of it.
typedef struct {
    const char *name; // as messages show it: a path, "-e", "<stdin>"
    const char *text; // any bytes, with no need of a NUL at the end
    size_t length;
} Source;

// A run of bytes in a source.
typedef struct {
    uint32_t offset, length;
} SourceSpan;

// Both count from 1, and the column counts characters.
typedef struct {
    uint32_t line, column;
} Location;

// From the start of one span to the end of another.
static inline SourceSpan span_join(SourceSpan first, SourceSpan last) {
    return (SourceSpan){first.offset, last.offset + last.length - first.offset};
}

// The offset of the first character, which is past a byte order mark.
size_t source_start(const Source *source);

// Takes time in proportion to the offset.
Location source_locate(const Source *source, uint32_t offset);

// The line that holds an offset, without its line break or a byte order mark.
SourceSpan source_line(const Source *source, uint32_t offset);

// Whether a byte of UTF-8 goes on with a character, rather than starting one.
static inline bool source_is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

// Whether UTF-8 can hold a code point.
bool source_is_character(uint32_t code);

// Reads the UTF-8 character at `text` and gives its length in bytes, or 0 if it is malformed or there is none.
size_t source_decode(const char *text, size_t length, uint32_t *character);

#endif
