// The REPL's commands, which start with a colon.
#ifndef INTERPRETER_CLI_REPL_COMMANDS_H
#define INTERPRETER_CLI_REPL_COMMANDS_H

#include "interpreter/cli/repl/repl.h"

typedef struct {
    const char *name;     // without its colon
    const char *argument; // as help shows it; one in brackets may be left out
    const char *summary;
    void (*run)(Repl *repl, const char *argument);
} ReplCommand;

// Up to one whose name is NULL.
extern const ReplCommand repl_commands[];

// Runs the command whose name starts the text. The text has no white space at its end.
void command_run(Repl *repl, const char *text, size_t length);

#endif
