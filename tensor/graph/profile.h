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

// Its owner zeroes it, and makes it current for as long as operations are to be charged to it.
typedef struct {
    OpCost costs[MAX_OP_COSTS];
    size_t count;
    ProfileMark charged; // the total of the costs
} OpProfile;

// The calling thread's current profile, or NULL.
extern _Thread_local OpProfile *ts_current_profile;

// Makes a profile current, or none, and gives the one that was.
OpProfile *ts_profile_switch(OpProfile *profile);

// Puts the slowest operations first. Time in one kernel that another called counts for the inner one.
void ts_profile_sort(OpProfile *profile);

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
