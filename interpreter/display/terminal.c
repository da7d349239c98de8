// Writes text in a terminal's colours, and to fit its width.
#include "interpreter/display/terminal.h"

#include "tensor/core/text/utf8.h"

void terminal_ink(const Terminal *terminal, Sink *out, Ink ink) {
    static const char *const codes[] = {
        [INK_PLAIN] = "\033[0m",   [INK_DIM] = "\033[2m",       [INK_BOLD] = "\033[1m",    [INK_NUMBER] = "\033[36m",
        [INK_STRING] = "\033[32m", [INK_CONSTANT] = "\033[35m", [INK_NAME] = "\033[1;34m",
    };
    if (terminal->colour)
        ts_sink_text(out, codes[ink]);
}

void terminal_paint(const Terminal *terminal, Sink *out, Ink ink, const char *text) {
    terminal_ink(terminal, out, ink);
    ts_sink_text(out, text);
    terminal_ink(terminal, out, INK_PLAIN);
}

void terminal_repeat(Sink *out, const char *text, int count) {
    for (int i = 0; i < count; i++)
        ts_sink_text(out, text);
}

// Writes the characters that fit in `width` columns, and gives how many bytes they are.
static size_t write_prefix(Sink *out, const char *text, size_t length, char quote, int width, int *used) {
    size_t at = 0;
    for (*used = 0; at < length;) {
        VisibleChar next = ts_visible_char(text + at, length - at, quote);
        if (next.width > width - *used)
            break;
        if (out)
            ts_sink_write(out, next.text, next.length);
        *used += next.width;
        at += next.taken;
    }
    return at;
}

int terminal_write_visible(Sink *out, const char *text, size_t length, char quote, int width) {
    const char mark[] = {quote, '\0'};
    int marks = quote ? 2 : 0;
    int used;
    bool cut = write_prefix(NULL, text, length, quote, width - marks, &used) < length;
    if (out)
        ts_sink_text(out, mark);
    write_prefix(out, text, length, quote, width - marks - cut, &used);
    if (out)
        ts_sink_printf(out, "%s%s", cut ? "…" : "", mark);
    return used + marks + cut;
}
