// The read-evaluate-print loop.
#ifndef INTERPRETER_CLI_REPL_H
#define INTERPRETER_CLI_REPL_H

#include "interpreter/values/value.h"

typedef struct Repl Repl;

typedef struct {
    const char *name;     // without its colon
    const char *argument; // as help shows it; one in brackets may be left out
    const char *summary;
    void (*run)(Repl *repl, const char *argument);
} ReplCommand;

// Up to one whose name is NULL.
extern const ReplCommand repl_commands[];

// Runs entries until the input ends, and gives the exit status. `bindings` are the names that `:reset` keeps.
int repl_run(Vm *vm, const Record *bindings, bool greet);

#endif
