// Shows errors and warnings.
#include "lang/diagnostic.h"

#include <string.h>
#include <utf8proc.h>

// Of a long line, only so many bytes before the place and from it on are shown.
enum { SHOWN_BEFORE = 80, SHOWN_AFTER = 80 };
enum { TAB_WIDTH = 4, MAX_ESCAPE_BYTES = 16 };

typedef struct {
    const char *mark, *frame, *strong, *plain;
} Palette;

// How one character appears.
typedef struct {
    size_t size; // in the text
    int width;   // on a terminal
    char shown[MAX_ESCAPE_BYTES];
} Glyph;

static bool within(uint32_t c, uint32_t first, uint32_t last) {
    return c >= first && c <= last;
}

// Besides the control characters, these are invisible or change the order in which text is drawn.
static bool is_unsafe(uint32_t c) {
    return c < ' ' || within(c, 0x7f, 0x9f) || c == 0x61c || within(c, 0x200b, 0x200f) || within(c, 0x2028, 0x202e) ||
           within(c, 0x2060, 0x2069) || c == 0xfeff;
}

// utf8proc gives no width to spacing marks, such as most vowels of Hindi, but terminals give them a column.
static int width_of(uint32_t c) {
    if (utf8proc_category((utf8proc_int32_t)c) == UTF8PROC_CATEGORY_MC)
        return 1;
    return utf8proc_charwidth((utf8proc_int32_t)c);
}

// The letter after the backslash in a control character's escape, or 0 if it has none.
static char escape_letter(char byte) {
    switch (byte) {
    case '\n': return 'n';
    case '\t': return 't';
    case '\r': return 'r';
    default: return 0;
    }
}

static Glyph glyph_at(const char *text, size_t length) {
    uint32_t c;
    Glyph glyph = {.size = source_decode(text, length, &c)};
    if (glyph.size && !is_unsafe(c)) {
        memcpy(glyph.shown, text, glyph.size);
        glyph.width = width_of(c);
    } else if (glyph.size > 1) {
        glyph.width = snprintf(glyph.shown, MAX_ESCAPE_BYTES, "\\u{%x}", c);
    } else if (escape_letter(*text)) {
        glyph.width = snprintf(glyph.shown, MAX_ESCAPE_BYTES, "\\%c", escape_letter(*text));
    } else {
        glyph.size = 1;
        glyph.width = snprintf(glyph.shown, MAX_ESCAPE_BYTES, "\\x%02x", (unsigned char)*text);
    }
    return glyph;
}

void diagnostic_print_text(const char *text, size_t length, FILE *stream) {
    size_t written = 0;
    for (size_t i = 0; i < length;) {
        Glyph glyph = glyph_at(text + i, length - i);
        if (glyph.shown[0] != text[i]) {
            fwrite(text + written, 1, i - written, stream);
            fputs(glyph.shown, stream);
            written = i + glyph.size;
        }
        i += glyph.size;
    }
    fwrite(text + written, 1, length - written, stream);
}

static void print_string(const char *text, FILE *stream) {
    diagnostic_print_text(text, strlen(text), stream);
}

void diagnostic_print_place(const Source *source, uint32_t offset, FILE *stream) {
    Location location = source_locate(source, offset);
    print_string(source->name, stream);
    fprintf(stream, ":%u:%u", location.line, location.column);
}

// Prints part of a line, and gives its width.
static int print_code(const char *text, size_t start, size_t end, FILE *stream) {
    int width = 0;
    while (start < end) {
        Glyph glyph = glyph_at(text + start, end - start);
        if (text[start] == '\t')
            glyph.width = snprintf(glyph.shown, MAX_ESCAPE_BYTES, "%*s", TAB_WIDTH, "");
        fputs(glyph.shown, stream);
        width += glyph.width;
        start += glyph.size;
    }
    return width;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

// Moves an offset forward to the start of a character. In malformed text it gives up after the longest one.
static size_t next_character_start(const char *text, size_t offset, size_t end) {
    size_t limit = smaller(offset + 3, end);
    while (offset < limit && source_is_continuation(text[offset]))
        offset++;
    return offset;
}

typedef struct {
    const Source *source;
    Palette palette;
    int margin; // the width of a line number
    FILE *stream;
} ExcerptPrinter;

static void print_excerpt(const ExcerptPrinter *printer, SourceSpan span, char marker, const char *colour,
                          const char *label) {
    const Palette *palette = &printer->palette;
    const char *text = printer->source->text;
    FILE *stream = printer->stream;
    SourceSpan line = source_line(printer->source, span.offset);
    size_t line_end = (size_t)line.offset + line.length;
    size_t place = smaller(span.offset, line_end);
    if (place < line.offset) // It is in a byte order mark.
        place = line.offset;
    size_t start = line.offset;
    if (place - line.offset > SHOWN_BEFORE)
        start = next_character_start(text, place - SHOWN_BEFORE, place);
    size_t end = next_character_start(text, smaller(place + SHOWN_AFTER, line_end), line_end);
    size_t mark_end = smaller(place + span.length, end);

    fprintf(stream, "%*s%s-->%s ", printer->margin, "", palette->frame, palette->plain);
    diagnostic_print_place(printer->source, span.offset, stream);
    fprintf(stream, "\n%s%*s |\n%*u |%s ", palette->frame, printer->margin, "", printer->margin,
            source_locate(printer->source, span.offset).line, palette->plain);
    int indent = 0;
    if (start > line.offset)
        indent = fprintf(stream, "...");
    indent += print_code(text, start, place, stream);
    int marked = print_code(text, place, mark_end, stream);
    print_code(text, mark_end, end, stream);
    if (end < line_end)
        fputs("...", stream);

    fprintf(stream, "\n%s%*s |%s %*s%s%c", palette->frame, printer->margin, "", palette->plain, indent, "", colour,
            marker);
    for (int i = 1; i < marked; i++)
        fputc(marker, stream);
    if (label) {
        fputc(' ', stream);
        print_string(label, stream);
    }
    fprintf(stream, "%s\n", palette->plain);
}

static void print_excerpts(const Diagnostic *diagnostic, Palette palette, FILE *stream) {
    uint32_t last = diagnostic->span.offset;
    if (diagnostic->note && diagnostic->note_span.offset > last)
        last = diagnostic->note_span.offset;
    int margin = snprintf(NULL, 0, "%u", source_locate(diagnostic->source, last).line);
    ExcerptPrinter printer = {diagnostic->source, palette, margin, stream};
    print_excerpt(&printer, diagnostic->span, '^', palette.mark, NULL);
    if (diagnostic->note)
        print_excerpt(&printer, diagnostic->note_span, '-', palette.frame, diagnostic->note);
}

void diagnostic_print(const Diagnostic *diagnostic, FILE *stream, bool colour) {
    bool is_error = diagnostic->severity == SEVERITY_ERROR;
    Palette palette = {"", "", "", ""};
    if (colour)
        palette = (Palette){.mark = is_error ? "\033[1;31m" : "\033[1;33m", // red or yellow
                            .frame = "\033[1;34m",
                            .strong = "\033[1m",
                            .plain = "\033[0m"};
    fprintf(stream, "%s%s%s%s: ", palette.mark, is_error ? "error" : "warning", palette.plain, palette.strong);
    print_string(diagnostic->cause, stream);
    fprintf(stream, "%s\n", palette.plain);
    if (diagnostic->source)
        print_excerpts(diagnostic, palette, stream);
    if (diagnostic->hint) {
        fprintf(stream, "%shint%s: ", palette.strong, palette.plain);
        print_string(diagnostic->hint, stream);
        fputc('\n', stream);
    }
}
