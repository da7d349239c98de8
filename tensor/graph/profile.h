// Time and memory per operation.
#ifndef TENSOR_GRAPH_PROFILE_H
#define TENSOR_GRAPH_PROFILE_H

#include "tensor/graph/op.h"

typedef struct {
    const Op *op;
    bool fused; // a pass of several operations that ends in this one
    uint64_t calls, bytes;
    double seconds;
} OpProfile;

// Set this to start measuring.
extern bool ts_profiling;

// What has been measured so far, the slowest first. Time in one kernel that another called counts for the inner one.
const OpProfile *ts_profile(size_t *count);

typedef struct {
    double seconds;
    uint64_t bytes;
} ProfileMark;

ProfileMark ts_profile_now(void);
void ts_profile_add(ProfileMark start, const Op *op, bool fused);

static inline ProfileMark ts_profile_begin(void) {
    return ts_profiling ? ts_profile_now() : (ProfileMark){0};
}

static inline void ts_profile_end(ProfileMark start, const Op *op, bool fused) {
    if (ts_profiling)
        ts_profile_add(start, op, fused);
}

#endif
