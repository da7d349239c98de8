// Help on the library, for a terminal and as Markdown. All of it comes from the library's rows.
#ifndef INTERPRETER_CLI_HELP_H
#define INTERPRETER_CLI_HELP_H

#include "interpreter/display/terminal.h"
#include "interpreter/library/library.h"

// Goes through the rows that programs can use, in the manual's order. It starts zeroed.
typedef struct {
    size_t topic, next;
} RowCursor;
const LibraryRow *help_next_row(RowCursor *cursor);

// Explains a function, a constant, a namespace or a keyword. "library" lists every name, and "language" explains every
// form. An unknown name is an error that suggests a near one.
bool help_write(Sink *out, const char *name, const Terminal *terminal);

// Writes words from column `indent`, which the line has reached already, and breaks lines to fit. It ends the last one.
void help_write_wrapped(Sink *out, const char *text, int indent, const Terminal *terminal);

// Writes a page for each topic, and an index, into a folder.
bool help_write_reference(const char *folder);

#endif
