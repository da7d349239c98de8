// The walk: how the tracer runs a routine. The VM carries out each instruction, and the walk decides which comes next.
#ifndef INTERPRETER_TRACE_WALK_H
#define INTERPRETER_TRACE_WALK_H

#include "interpreter/trace/tracer.h"
#include "interpreter/vm/sites.h"

// In place of vm_execute: runs the frame that has just been pushed, and pops it.
Value walk_frame(Vm *vm);

// What walk_hot_loop gives is a tuple of these, and then the registers, which are DEAD where they will not be read.
enum { HOT_NEXT_PC, HOT_BUDGET_LEFT, HOT_REGISTERS };

// Traces up to `budget` rounds of a loop of the function or block, starting at its latch. `registers` is a tuple.
Value walk_hot_loop(Vm *vm, Value function, const LoopSite *site, Value registers, Value budget);

#endif
