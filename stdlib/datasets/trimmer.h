// Keeps a growing list of elements from holding memory that they do not use.
//
// A slice is a view, and holds all of its buffer. Copying each one would waste time and memory where the buffer is in
// use anyway, as with windows over one long text. So the list is swept whenever memory has grown by enough to pay for
// that, and views are copied only if they are all that holds a buffer, and most of it lies outside them.
#ifndef STDLIB_DATASETS_TRIMMER_H
#define STDLIB_DATASETS_TRIMMER_H

#include "interpreter/values/value.h"

// It starts zeroed.
typedef struct {
    size_t floor;  // the least live memory since the last sweep, or 0 at first
    size_t leaves; // how many that sweep visited
} Trimmer;

// To be called after each addition. The list is the caller's alone, and its items may be replaced by equal ones.
bool trimmer_check(Trimmer *trimmer, Value *items, size_t count);

// As tuple_push, followed by that.
bool trimmer_push(Trimmer *trimmer, Value *tuple, Value item);

#endif
