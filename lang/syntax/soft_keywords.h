// `return` is a keyword only where the program does not bind it as a name.
#ifndef LANG_SYNTAX_SOFT_KEYWORDS_H
#define LANG_SYNTAX_SOFT_KEYWORDS_H

#include "lang/syntax/lexer.h"

// Turns each NAME that is the keyword into a RETURN.
void soft_keywords_mark(const CompileJob *job, Tokens *tokens);

#endif
