// The instructions that the dispatch loop does not run itself. Each function runs the one at vm->frame->ip.
#ifndef INTERPRETER_VM_INSTRUCTIONS_H
#define INTERPRETER_VM_INSTRUCTIONS_H

#include "interpreter/values/value.h"

// For an instruction that goes on to the next.
bool instruction_run(Vm *vm);

// For a branch: its condition, and whether that holds.
Value instruction_condition(Vm *vm);
bool instruction_test(Vm *vm, bool *truth);

#endif
