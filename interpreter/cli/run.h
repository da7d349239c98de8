// Running source text and telling the user how it went: what the command and the REPL have in common.
#ifndef INTERPRETER_CLI_RUN_H
#define INTERPRETER_CLI_RUN_H

#include "interpreter/vm/session.h"
#include "tensor/formats/io/sink.h"

enum { STATUS_DONE = 0, STATUS_ERROR = 1, STATUS_USAGE = 2, STATUS_REJECTED = 3, STATUS_INTERRUPTED = 130 };

// Reads a program from a path, or from standard input for "-".
bool run_read_source(const char *path, Sink *text);

// Replaces a file by what a sink in memory holds.
bool run_save_text(const char *path, Sink *text);

// Reports a failure of the VM, unless it needs no words, and gives the exit status that it calls for.
int run_report(Vm *vm);

// Reports an error that has no place in a program, and gives `status`, or STATUS_INTERRUPTED if that is what it was.
int run_complain(int status);

// Flushes standard output, and gives the status to exit with: a write that failed is an error, unless to a closed pipe.
int run_finish(int status);

// Binds each key of a record.
bool run_bind_all(Vm *vm, const Record *bindings);

#endif
