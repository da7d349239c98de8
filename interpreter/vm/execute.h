// The dispatch loop.
#ifndef INTERPRETER_VM_EXECUTE_H
#define INTERPRETER_VM_EXECUTE_H

#include "interpreter/values/value.h"

// Runs the frame that was just pushed until it returns, and pops it also if it fails.
Value vm_execute(Vm *vm);

// Runs only the instruction at vm->frame->ip, which must be one that neither jumps nor enters a frame.
bool vm_step(Vm *vm);

#endif
