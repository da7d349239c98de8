// A `fold` over a *chain* of `map` and `scan` stages, as one compiled loop.
//
// The loop takes each element through all the stages before the next, as pulling does, so actions keep their order.
// Only the elements of the source are read ahead, so that must be *plain*: reading it does nothing that a program could
// see.
#ifndef STDLIB_DATASETS_CHAIN_H
#define STDLIB_DATASETS_CHAIN_H

#include "interpreter/trace/hot.h"
#include "stdlib/datasets/dataset.h"

typedef struct {
    Vm *vm;
    Pass *pass;
    Value function, state;
    VmWork work; // at the start
} ChainFold;

// After each element. It may fold any number of further ones, and move the passes on past them. An error in the loop is
// left for the stages to meet again.
bool chain_fold_ahead(ChainFold *fold);

#endif
