// The library's reference, as Markdown.
#ifndef INTERPRETER_CLI_REFERENCE_H
#define INTERPRETER_CLI_REFERENCE_H

#include <stdbool.h>

// Writes a page for each topic, and an index, into a folder.
bool reference_write(const char *folder);

#endif
