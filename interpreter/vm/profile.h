// `--profile`: time and memory for each line of source and each operation.
#ifndef INTERPRETER_VM_PROFILE_H
#define INTERPRETER_VM_PROFILE_H

#include <stdio.h>

#include "interpreter/values/closure.h"
#include "tensor/graph/profile.h"

enum { PROFILE_MAX_NOTES = 16 };

typedef struct {
    double started;
    // The line that is being counted, and the readings when that began.
    struct LineCost *line;
    double time;
    uint64_t bytes;

    OpProfile operations;
    char notes[PROFILE_MAX_NOTES][512];
    int note_count;
} LineProfile;

// Makes the counters for a unit's lines. `position` is the unit's among those of its session.
bool profile_add_unit(Unit *unit, size_t position);

// From now on, time and memory go to the line that vm->frame is at.
void profile_step(Vm *vm);

#endif
