// One call of the function of `map`, `scan` or `fold`. Elements and states are moved into it, so that it can update
// them in place. Each of these takes the element over, which may be FAILED.
#ifndef STDLIB_DATASETS_STEPS_H
#define STDLIB_DATASETS_STEPS_H

#include "interpreter/values/value.h"

// A function with several required parameters gets a tuple's items.
Value step_call_on(Vm *vm, Value function, Value element);

// Moves the state out.
Value step_call_with_state(Vm *vm, Value function, Value *state, Value element);

// Takes over what the function of `scan` gave, stores the state and gives the output.
Value step_split(Value pair, Value *state);

#endif
