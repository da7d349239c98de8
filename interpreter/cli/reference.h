// The library's reference, as Markdown.
#ifndef INTERPRETER_CLI_REFERENCE_H
#define INTERPRETER_CLI_REFERENCE_H

#include "interpreter/library/library.h"

// Writes a page for each topic, and an index, into a folder.
bool reference_write(const LibraryTopic *const *topics, const char *folder);

#endif
