// Documentation: the comment lines directly above a definition.
#ifndef LANG_DOCUMENTATION_H
#define LANG_DOCUMENTATION_H

#include "lang/source.h"

// The lines that are still to be read.
typedef struct {
    const Source *source;
    SourceSpan lines; // empty if there are none
} Documentation;

// For the definition whose name is at an offset. Only the first one on a line has any.
Documentation documentation_at(const Source *source, uint32_t offset);

// Gives the next line, without its `#` and the one space after that, or false at the end.
bool documentation_next_line(Documentation *documentation, SourceSpan *line);

#endif
