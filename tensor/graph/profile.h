// Time and memory per operation.
#ifndef TENSOR_GRAPH_PROFILE_H
#define TENSOR_GRAPH_PROFILE_H

#include "tensor/graph/op.h"

typedef struct {
    const Op *op;
    bool fused; // a kernel of several operations that ends in this one
    uint64_t calls, bytes;
    double seconds;
} OpCost;

typedef struct {
    double seconds;
    uint64_t bytes;
} ProfileMark;

enum { MAX_OP_COSTS = 512 }; // more than twice the number of operations

// Where in the source some work comes from, in terms that only the profile's owner knows, or 0. Nodes and the steps of
// plans keep the one that was current when they were made.
typedef uint64_t ProfilePlace;

extern _Thread_local ProfilePlace ts_current_place;

// Makes a place current, unless it is 0, and gives the one that was.
static inline ProfilePlace ts_place_switch(ProfilePlace place) {
    ProfilePlace previous = ts_current_place;
    if (place)
        ts_current_place = place;
    return previous;
}

// Its owner zeroes it, and makes it current for as long as operations are to be charged to it.
typedef struct {
    OpCost costs[MAX_OP_COSTS];
    size_t count;
    ProfileMark charged; // the total of the costs
    // If it is set, a plan calls it as it comes to the work of another place.
    void (*enter)(void *context, ProfilePlace place);
    void *context;
} OpProfile;

// The calling thread's current profile, or NULL.
extern _Thread_local OpProfile *ts_current_profile;

// Makes a profile current, or none, and gives the one that was.
OpProfile *ts_profile_switch(OpProfile *profile);

// Puts the slowest operations first. Time in one kernel that another called counts for the inner one.
void ts_profile_sort(OpProfile *profile);

// Tells the current profile that the work from now on is that of a place, unless that is 0.
void ts_profile_enter(ProfilePlace place);

ProfileMark ts_profile_now(void);
void ts_profile_charge(ProfileMark start, const Op *op, bool fused);

static inline ProfileMark ts_profile_begin(void) {
    return ts_current_profile ? ts_profile_now() : (ProfileMark){0};
}

static inline void ts_profile_end(ProfileMark start, const Op *op, bool fused) {
    if (ts_current_profile)
        ts_profile_charge(start, op, fused);
}

#endif
