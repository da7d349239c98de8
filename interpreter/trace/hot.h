// Hot loops: code that has done enough work to repay it is compiled, with no `jit`.
//
// The VM counts down at each jump backwards, and now and then looks at the loop. Its *heat* is about the time that
// compiling would have saved so far, and for a `for` also in the rounds that are left. All of it is counted work, so a
// program compiles at the same point on every run.
#ifndef INTERPRETER_TRACE_HOT_H
#define INTERPRETER_TRACE_HOT_H

#include "interpreter/trace/inputs.h"

// The countdown of the instruction at vm->frame->ip has run out. This may make any number of the loop's rounds, and
// leaves the frame at the instruction to go on from. It fails only if the program is to stop; any other error is left
// for the VM to meet again.
bool hot_loop_look(Vm *vm);

// Work that the VM has done, in the units of tensor/core/work.h.
typedef struct {
    uint64_t instructions, operations;
} VmWork;

VmWork hot_work_so_far(const Vm *vm);

// Of running each of some instructions once.
uint64_t hot_work_of_code(const VmInstruction *code, int length);

// For a function that calls the subject's on each item of a tensor, where one item has taken `each`. If that is hot, it
// compiles and runs the subject. It gives ABSENT if the caller is to do the work itself.
Value hot_sweep(const Subject *subject, VmWork each, int64_t items);

#endif
