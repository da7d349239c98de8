// Help on the language's own forms, for someone who asks about `do` or `|>` and not about a function.
#ifndef INTERPRETER_CLI_SYNTAX_HELP_H
#define INTERPRETER_CLI_SYNTAX_HELP_H

#include "interpreter/library/library.h"

// The row's signature shows the form. It has no function.
typedef struct {
    const char *words; // what it is found by, each followed by a space
    LibraryRow row;
} SyntaxHelp;

// Up to one whose words are NULL.
extern const SyntaxHelp syntax_help[];

#endif
