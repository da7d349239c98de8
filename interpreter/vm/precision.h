// The session's answers to tensor/core/precision.h, which depend on the place in the program.
#ifndef INTERPRETER_VM_PRECISION_H
#define INTERPRETER_VM_PRECISION_H

#include "interpreter/vm/unit.h"
#include "tensor/core/precision.h"

// How much of what one place narrows has been examined for lost digits.
typedef struct {
    const VmInstruction *place;
    int64_t examined;
} NarrowingPlace;

typedef struct {
    PrecisionHost host;
    Vm *vm;
    bool default_f64; // of the main program, and so of the entries that follow it
    NarrowingPlace *places;
    size_t place_count, place_capacity;
} Precision;

// Starts again from what the session's host says.
void precision_reset(Vm *vm);

// Makes the session the one that answers. Each run watches its places anew, since earlier code may have been freed.
void precision_begin_run(Precision *precision);
void precision_free(Precision *precision);

// Whether a unit that has just been compiled has f64 as its default. A module is not affected by who imports it.
bool precision_defaults_to_f64(const Vm *vm, const Program *program);

#endif
