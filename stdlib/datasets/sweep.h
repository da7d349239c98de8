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
    Value function, items; // borrowed; a kind may take a tuple of functions
    VmWork work;           // at the start
} Sweep;

Sweep sweep_begin(Vm *vm, const SweepKind *kind, Value function, Value items);

// Before each item. It may deal with that item and all the rest: then it replaces the state, and gives their stacked
// outputs. Otherwise it gives ABSENT.
Value sweep_rest(const Sweep *sweep, Value *state, int64_t position);

// The work of one item, after some have been done.
VmWork sweep_work_of_item(const Sweep *sweep, int64_t done);

// If so many items are expected as to make it hot, this compiles the sweep, runs all its items and gives the last
// state. Otherwise it gives ABSENT.
Value sweep_all_if_hot(const Sweep *sweep, Value state, VmWork each, int64_t expected);

#endif
