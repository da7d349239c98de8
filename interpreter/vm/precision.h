// The session's answers to tensor/core/precision.h, which depend on the place in the program.
#ifndef INTERPRETER_VM_PRECISION_H
#define INTERPRETER_VM_PRECISION_H

#include "interpreter/vm/unit.h"
#include "tensor/core/precision.h"

typedef struct {
    PrecisionHost host;
    Vm *vm;
    bool default_f64; // of the main program, and so of the entries that follow it
} Precision;

// Starts again from what the session's host says.
void precision_reset(Vm *vm);

// Whether a unit that has just been compiled has f64 as its default. A module is not affected by who imports it.
bool precision_defaults_to_f64(const Vm *vm, const Program *program);

#endif
