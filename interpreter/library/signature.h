// Making a Builtin from the signature in its row.
#ifndef INTERPRETER_LIBRARY_SIGNATURE_H
#define INTERPRETER_LIBRARY_SIGNATURE_H

#include "interpreter/library/library.h"

// With no row, `name` is a namespace. It gives NULL on failure.
Builtin *builtin_new(const LibraryRow *row, const char *name);

// It may be given NULL.
void builtin_free(Builtin *builtin);

#endif
