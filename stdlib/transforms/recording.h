// A call of a function with some of its arguments tracked, and the tape that leads from those to its result.
#ifndef STDLIB_TRANSFORMS_RECORDING_H
#define STDLIB_TRANSFORMS_RECORDING_H

#include "interpreter/vm/vm.h"
#include "stdlib/transforms/flat.h"
#include "tensor/graph/tape.h"

// A zeroed Recording may be freed, and so may one whose making failed.
typedef struct {
    Flat input;
    Value result; // with its history
    Flat output;  // the part of the result that is differentiated
    Tape tape;
} Recording;

// Calls `function` with the arguments at `positions` tracked: an integer, or a tuple of them, which makes the input a
// tuple too. With `running`, it also runs an action that the function gives; without, that action is the result.
bool recording_call(Recording *recording, Vm *vm, Value function, const Arguments *arguments, Value positions,
                    bool running);

// Makes the tape that leads from the input to `output`, which is the result or a part of it.
bool recording_trace(Recording *recording, Value output);

void recording_free(Recording *recording);

// From tensors for the output's leaves to a tree like the input, and the other way.
Value recording_backward(const Recording *recording, Tensor *const *seeds);
Value recording_forward(const Recording *recording, Tensor *const *tangents);

#endif
