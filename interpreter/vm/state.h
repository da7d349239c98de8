// The inside of the VM, which the files of interpreter/ share and nothing else sees.
#ifndef INTERPRETER_VM_STATE_H
#define INTERPRETER_VM_STATE_H

#include "interpreter/library/table.h"
#include "interpreter/vm/backtrace.h"
#include "interpreter/vm/frames.h"
#include "interpreter/vm/profile.h"
#include "interpreter/vm/vm.h"

// The stack and the frames move when they grow, so pointers into them do not survive a call.
struct Vm {
    CallFrame *frame; // the running one, or frames[0], which has no routine
    CallFrame *frames, *frames_end;
    Value *stack, *stack_end;
    int native_depth;
    uintptr_t c_stack_start; // where the outermost call from C was made
    size_t c_stack_budget;

    Library library;
    Unit **units; // a module's number is its position here
    size_t unit_count, unit_capacity;
    Value globals;
    Value no_globals; // an empty record, so that a reset cannot fail
    Ref *refs;
    LineProfile *profile;
    RandomStream random;

    const Routine *keeping; // a top level whose last action is its result, and does not run
    int catchers;
    bool interactive;
    bool misused; // the error is in the script's command line
    bool exiting;
    int exit_status;
    Backtrace backtrace;
};

#endif
