// Mapping a function over an axis of its arguments.
#ifndef STDLIB_TRANSFORMS_VMAP_H
#define STDLIB_TRANSFORMS_VMAP_H

#include "interpreter/vm/vm.h"

// Calls vmap(function, axes). It gives ABSENT if the function gives actions and `running` is not set.
Value vmap_call(Vm *vm, Value function, Value axes, const Arguments *arguments, bool running);

// Calls vmap(function) on one argument, but never runs a loop. It fails if the function cannot be batched, and the
// error may then lack its place.
Value vmap_by_tracing(Vm *vm, Value function, Value argument);

#endif
