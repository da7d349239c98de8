// Where one entry of the REPL ends and the next begins.
#ifndef INTERPRETER_CLI_REPL_ENTRIES_H
#define INTERPRETER_CLI_REPL_ENTRIES_H

#include <stdbool.h>
#include <stddef.h>

// Whether the lines of `entry` are not all of it: they are unfinished, or what is known to follow belongs with them.
bool entry_goes_on(const char *entry, size_t length, const char *following);

// The length of the first entry of a text.
size_t entry_length(const char *text);

// Skips spaces, line breaks and comments.
const char *entry_skip_blanks(const char *text);

#endif
