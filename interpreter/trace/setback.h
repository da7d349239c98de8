// What `jit` and `vmap` do when tracing a function, or running its graph, has failed.
#ifndef INTERPRETER_TRACE_SETBACK_H
#define INTERPRETER_TRACE_SETBACK_H

#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/vm.h"
#include "tensor/graph/trace.h"

typedef enum {
    // The program is wrong, or was stopped. The error stands, and nothing is run again.
    SETBACK_ERROR,
    // The function cannot be compiled or batched, or that needs more memory than a plain run may. It runs plainly.
    SETBACK_DECLINED,
    // The program is wrong, but a graph knows neither the place nor all the values that the message needs. So the VM
    // raises the error, by a plain run. If it does not, the fault is the transform's, and must be reported.
    SETBACK_UNLOCATED,
} Setback;

// Whether the current error is one of those that give SETBACK_DECLINED.
bool setback_is_decline(void);

// Judges the current error. `trace` is the one that it has ended, or NULL if it came later. Only the outermost of
// nested transforms has an error located, so that their depth does not multiply the runs.
Setback setback_judge(const Trace *trace);

// An error that is put aside while something else is tried.
typedef struct {
    char text[TS_MESSAGE_MAX];
    Backtrace backtrace;
} SavedError;

// Clears the current error, and later makes it current again, as a reason to decline.
void setback_save(Vm *vm, SavedError *saved);
void setback_restore(Vm *vm, const SavedError *saved);

#endif
