// Which registers hold a value that may still be read. The bytecode marks last uses, but a number stays in its
// register.
#ifndef INTERPRETER_TRACE_LIVE_H
#define INTERPRETER_TRACE_LIVE_H

#include "interpreter/values/closure.h"

// Works that out for each instruction, unless it has been done.
bool live_prepare(Routine *routine);

// Before the instruction at `pc`.
bool register_is_live(const Routine *routine, int pc, int r);

#endif
