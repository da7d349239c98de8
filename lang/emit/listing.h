// The listing of a compiled program, for `--dump-bytecode`.
#ifndef LANG_EMIT_LISTING_H
#define LANG_EMIT_LISTING_H

#include <stdio.h>

#include "lang/emit/bytecode.h"

// `library_name` gives the name of a LIBRARY operand.
void bytecode_dump(const Program *program, FILE *out, const char *(*library_name)(void *context, int id),
                   void *context);

#endif
