// Help on the library, for a terminal. All of it comes from the library's rows.
#ifndef INTERPRETER_CLI_HELP_H
#define INTERPRETER_CLI_HELP_H

#include "interpreter/display/terminal.h"
#include "interpreter/library/library.h"

// Explains a function, a constant, a namespace or a keyword. "library" lists every name, and "language" explains every
// form. An unknown name is an error that suggests a near one.
bool help_write(Sink *out, const LibraryTopic *const *topics, const char *name, const Terminal *terminal);

// Writes words from column `indent`, which the line has reached already, and breaks lines to fit. It ends the last one.
void help_write_wrapped(Sink *out, const char *text, int indent, const Terminal *terminal);

#endif
