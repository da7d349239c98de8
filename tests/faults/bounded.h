// Running hostile work within bounds of time and memory, for the fuzzers and the sweeps.
#ifndef TESTS_FAULTS_BOUNDED_H
#define TESTS_FAULTS_BOUNDED_H

#include "interpreter/vm/session.h"

// Limits memory, and makes the host of the sessions below. Their input is empty and their output goes nowhere, as do
// their messages unless those are to be logged on standard error.
bool bounded_setup(bool log_messages);

// As session_new.
Vm *bounded_session(const LibraryTopic *const *topics);

// Work between these two is interrupted after a few milliseconds of processor time. If it then goes on for seconds, it
// is taken to hang, and the process aborts.
void bounded_start(void);
void bounded_stop(void);

// Does to a value what a program might: runs an action, pulls on a dataset, calls a function, computes a tensor, and
// writes the outcome in the output format that `choice` picks. It takes the value over, which may be FAILED. Errors are
// expected and dropped, but one without a message aborts.
void bounded_use(Vm *vm, Value value, unsigned choice);

#endif
