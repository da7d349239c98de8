// Running hostile work within bounds of time and memory, for the fuzzers and the sweeps.
#ifndef TESTS_FAULTS_BOUNDED_H
#define TESTS_FAULTS_BOUNDED_H

#include "interpreter/vm/session.h"

// Limits memory, and gives the process an empty standard input and a standard output that goes nowhere.
bool bounded_setup(void);

// Work between these two is interrupted after a few milliseconds of processor time. If it then goes on for seconds, it
// is taken to hang, and the process aborts.
void bounded_start(void);
void bounded_stop(void);

// Does to a value what a program might: runs an action, pulls on a dataset, calls a function, computes a tensor, and
// writes the outcome in the output format that `choice` picks. It takes the value over, which may be FAILED. Errors are
// expected and dropped, but one without a message aborts.
void bounded_use(Vm *vm, Value value, unsigned choice);

#endif
