// What an output stream can show, and the colours that tsl uses on one that has them.
#ifndef INTERPRETER_DISPLAY_TERMINAL_H
#define INTERPRETER_DISPLAY_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

#include "tensor/formats/io/sink.h"

typedef struct {
    bool interactive;
    bool colour;
    bool dumb; // it takes no control sequences at all
    int columns, rows;
} Terminal;

// A stream that is not a terminal has no colour, and the classic size.
#define TERMINAL_NONE ((Terminal){.columns = 80, .rows = 24})

typedef enum {
    INK_PLAIN,
    INK_DIM,
    INK_BOLD,
    INK_NUMBER,
    INK_STRING,
    INK_CONSTANT, // booleans, none, dtypes, NaN and infinities
    INK_NAME,
} Ink;

// Text written from now on has this ink, if the terminal has colour. Go back to INK_PLAIN before a line ends.
void terminal_ink(const Terminal *terminal, Sink *out, Ink ink);

// Writes text in one ink.
void terminal_paint(const Terminal *terminal, Sink *out, Ink ink, const char *text);

void terminal_repeat(Sink *out, const char *text, int count);

// Writes untrusted text with its control characters escaped, cut to `width` columns with a last `…`, and gives the
// columns that it took. A `quote` other than 0 goes round it. With no sink, it only measures.
int terminal_write_visible(Sink *out, const char *text, size_t length, char quote, int width);

#endif
