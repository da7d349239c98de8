// Completion of commands, names, fields, argument names and paths. It runs none of the user's code.
#ifndef INTERPRETER_CLI_REPL_COMPLETE_H
#define INTERPRETER_CLI_REPL_COMPLETE_H

#include "interpreter/values/value.h"

// The characters before which the word at `point` starts, for readline's word-break hook.
char *complete_word_breaks(const char *line, size_t point);

// The choices for that word, in the form that readline's completion hook gives.
char **complete_line(Vm *vm, const char *line, size_t point);

#endif
