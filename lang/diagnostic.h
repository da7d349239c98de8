// Errors and warnings about a place in source text, and how they are shown. Nothing here allocates.
//
//     error: unknown name `sofmax`
//      --> train.tsl:3:5
//       |
//     3 | y = sofmax(x)
//       |     ^^^^^^
//     hint: did you mean `softmax`?
#ifndef LANG_DIAGNOSTIC_H
#define LANG_DIAGNOSTIC_H

#include <stdbool.h>
#include <stdio.h>

#include "lang/source.h"

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING } Severity;

// It borrows its strings. A cause or a hint starts in lower case, has no final stop, and puts code in `backticks`.
typedef struct {
    Severity severity;
    const Source *source; // NULL if there is no place to show
    SourceSpan span;      // with a length of 0, one character is marked; only its first line is ever shown
    const char *cause;
    const char *hint; // the likely fix, or NULL
    const char *note; // what a second place in the same source has to do with it, or NULL
    SourceSpan note_span;
} Diagnostic;

void diagnostic_print(const Diagnostic *diagnostic, FILE *stream, bool colour);

// Writes `file:line:column`, as for a line of a call stack.
void diagnostic_print_place(const Source *source, uint32_t offset, FILE *stream);

// Writes text that came from a user or a file. Control characters, line breaks included, characters that reorder text
// and malformed UTF-8 are written as escapes, so the text cannot command a terminal.
void diagnostic_print_text(const char *text, size_t length, FILE *stream);

#endif
