// The values of several files as one, which has the rows of each in turn.
#ifndef STDLIB_FILES_JOIN_H
#define STDLIB_FILES_JOIN_H

#include "interpreter/display/console.h"
#include "interpreter/values/value.h"
#include "tensor/formats/format.h"

typedef struct {
    const char *name;
    FileFormat format;
    Value value;
} InputPart;

// An error names the first part that does not fit those before it. The parts may be put in another order.
Value join_parts(Console *console, InputPart *parts, size_t count);

#endif
