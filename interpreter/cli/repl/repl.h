// The read-evaluate-print loop.
#ifndef INTERPRETER_CLI_REPL_REPL_H
#define INTERPRETER_CLI_REPL_REPL_H

#include "interpreter/values/value.h"
#include "interpreter/vm/session.h"

// Writes a result, which it borrows, to the session's output.
typedef bool ResultWriter(Vm *vm, Value result);

// Runs entries until the input ends, and gives the exit status. `bindings` are the names that `:reset` keeps.
int repl_run(Vm *vm, ResultWriter *write_result, const Record *bindings, bool greet, bool dump_plans);

// The rest is for its commands.

typedef struct {
    Vm *vm;
    ResultWriter *write_result;
    const Record *bindings;
    bool dump_plans;
    bool failed; // the latest entry did
    bool over;
    int status;
} Repl;

// Code that was typed, or with a path that of a file.
SessionInput repl_input(const char *path, const char *text, size_t length);

// Gives FAILED once the user has been told why.
Value repl_evaluate(Repl *repl, SessionInput input);

// Shows a result, which it takes over, and binds it to `_`.
void repl_present(Repl *repl, Value result);

// These tell the user of the current error: one of the VM, or one that has no place in a program.
void repl_report(Repl *repl);
void repl_complain(Repl *repl);

#endif
