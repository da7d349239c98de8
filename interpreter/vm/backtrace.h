// The call stack at a run-time error.
#ifndef INTERPRETER_VM_BACKTRACE_H
#define INTERPRETER_VM_BACKTRACE_H

#include <stdio.h>

#include "interpreter/values/closure.h"

// A backtrace keeps this many entries from each end. Its size is fixed, so that lack of memory can be reported too.
enum { BACKTRACE_INNERMOST = 12, BACKTRACE_OUTERMOST = 6 };

typedef struct {
    const Routine *routine;
    const VmInstruction *ip;
    size_t times; // in a row
} BacktraceEntry;

typedef struct {
    BacktraceEntry entries[BACKTRACE_INNERMOST + BACKTRACE_OUTERMOST]; // the innermost first
    int count;                                                         // 0 while the error has no place
    size_t skipped; // the calls between the innermost and the outermost
} Backtrace;

// Notes the running frames, unless the current error has its backtrace already.
void backtrace_record(Vm *vm);

// The place of the user's code that is running. Its routine is NULL if there is none.
BacktraceEntry backtrace_running(const Vm *vm);

// The place of the error, or else that.
BacktraceEntry backtrace_innermost(const Vm *vm);

// Writes the call stack, unless it is only the top level.
void backtrace_print(const Backtrace *backtrace, FILE *out);

#endif
