// `map`, `scan` and `fold` over a tensor, and the actions of `vmap`, as one loop of a graph: under a tracer, or once
// they are hot.
#ifndef STDLIB_DATASETS_SWEEP_H
#define STDLIB_DATASETS_SWEEP_H

#include "interpreter/trace/hot.h"

typedef struct {
    // Takes the item over, replaces the state, and gives the output. Without a state or an output, that is none.
    Value (*step)(Vm *vm, Value function, Value *state, Value item);
    bool runs_actions;
} SweepKind;

typedef struct {
    Vm *vm;
    const SweepKind *kind;
    Value function, items; // borrowed
    VmWork work;           // at the start
} Sweep;

Sweep sweep_begin(Vm *vm, const SweepKind *kind, Value function, Value items);

// Before each item. It may deal with that item and all the rest: then it replaces the state, and gives their stacked
// outputs. Otherwise it gives ABSENT.
Value sweep_rest(const Sweep *sweep, Value *state, int64_t position);

#endif
