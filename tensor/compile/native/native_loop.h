// A loop's native code, and what a run of it needs.
#ifndef TENSOR_COMPILE_NATIVE_NATIVE_LOOP_H
#define TENSOR_COMPILE_NATIVE_NATIVE_LOOP_H

#include "tensor/backend/cpu/native/units.h"
#include "tensor/compile/native/loop_text.h"

struct NativeLoop {
    LoopStorage storage;
    NativeUnit *unit;
    LoopEntry entry; // NULL until the unit is compiled
    const char *passes;
    int group_size;
    uint64_t cost;         // the work of compiling it
    uint64_t counted_heat; // the part of the loop's heat that the unit has been told of
    uint64_t last_work;    // of a parallel loop's last run, or 0
    char **blocks;         // room for their addresses
};

#endif
