#include "lang/documentation.h"

#include <assert.h>
#include <string.h>

static SourceSpan skip(SourceSpan span, uint32_t count) {
    assert(count <= span.length);
    return (SourceSpan){span.offset + count, span.length - count};
}

static bool starts_with(const Source *source, SourceSpan span, const char *start) {
    return span.length >= strlen(start) && memcmp(source->text + span.offset, start, strlen(start)) == 0;
}

static SourceSpan skip_indent(const Source *source, SourceSpan line) {
    while (starts_with(source, line, " ") || starts_with(source, line, "\t"))
        line = skip(line, 1);
    return line;
}

// A string never spans lines, so a line that starts with `#` is a comment.
static bool is_documentation(const Source *source, SourceSpan line) {
    if (line.offset == source_start(source) && starts_with(source, line, "#!"))
        return false;
    return starts_with(source, skip_indent(source, line), "#");
}

static bool is_first_on_line(const Source *source, SourceSpan line, uint32_t offset) {
    const char *before = source->text + line.offset;
    return !memchr(before, '=', offset - line.offset) && !memchr(before, ';', offset - line.offset);
}

Documentation documentation_at(const Source *source, uint32_t offset) {
    SourceSpan definition = source_line(source, offset);
    if (!is_first_on_line(source, definition, offset))
        return (Documentation){.source = source};
    uint32_t start = definition.offset;
    while (start > source_start(source)) {
        SourceSpan above = source_line(source, start - 1);
        if (!is_documentation(source, above))
            break;
        start = above.offset;
    }
    return (Documentation){source, {start, definition.offset - start}};
}

bool documentation_next_line(Documentation *documentation, SourceSpan *line) {
    const Source *source = documentation->source;
    SourceSpan *lines = &documentation->lines;
    if (lines->length == 0)
        return false;
    *line = skip(skip_indent(source, source_line(source, lines->offset)), 1);
    if (starts_with(source, *line, " "))
        *line = skip(*line, 1);
    const char *start = source->text + lines->offset;
    const char *end = memchr(start, '\n', lines->length);
    assert(end); // The definition's own line follows.
    *lines = skip(*lines, (uint32_t)(end + 1 - start));
    return true;
}
