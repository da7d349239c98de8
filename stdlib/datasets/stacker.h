// Stacks trees that come one at a time. Small ones are stacked in chunks on the way, since apart they take many times
// the memory of their elements.
#ifndef STDLIB_DATASETS_STACKER_H
#define STDLIB_DATASETS_STACKER_H

#include "interpreter/values/value.h"
#include "stdlib/datasets/trimmer.h"

typedef struct {
    const char *hint;      // for trees that do not fit together
    int64_t misfit;        // the position of the first that does not, or -1
    Value waiting, chunks; // tuples
    Value first;           // once there is a chunk
    Trimmer trimmer;
    bool allows_gaps; // for its maker to set: a tree may lack keys or leaves that others have
    bool has_gaps;    // one does, so all wait until the end
} Stacker;

bool stacker_init(Stacker *stacker, const char *hint);

// Takes the tree over, and fails if it is FAILED.
bool stacker_add(Stacker *stacker, Value tree);

// Gives what tree_stack would for all the trees, or FAILED unless `ok`, and frees the stacker's parts.
Value stacker_finish(Stacker *stacker, bool ok);

// Likewise for fewer trees than make a chunk, which are followed by others that are stacked already. It takes those
// over.
Value stacker_finish_with(Stacker *stacker, Value rest);

#endif
