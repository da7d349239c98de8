#include "tensor/graph/profile.h"

#include <assert.h>
#include <stdlib.h>

#include "tensor/core/system/machine.h"

_Thread_local OpProfile *ts_current_profile;
_Thread_local ProfilePlace ts_current_place;

OpProfile *ts_profile_switch(OpProfile *profile) {
    OpProfile *previous = ts_current_profile;
    ts_current_profile = profile;
    return previous;
}

void ts_profile_enter(ProfilePlace place) {
    const OpProfile *profile = ts_current_profile;
    if (profile && profile->enter && place && place != ts_current_place)
        profile->enter(profile->context, place);
}

// These clocks stand still for whatever has been charged, so an outer measurement leaves out the inner ones.
ProfileMark ts_profile_now(void) {
    ProfileMark charged = ts_current_profile->charged;
    return (ProfileMark){ts_now() - charged.seconds, ts_allocations().bytes - charged.bytes};
}

static OpCost *find_or_add_cost(OpProfile *profile, const Op *op, bool fused) {
    for (size_t i = 0; i < profile->count; i++)
        if (profile->costs[i].op == op && profile->costs[i].fused == fused)
            return &profile->costs[i];
    assert(profile->count < MAX_OP_COSTS);
    OpCost *cost = &profile->costs[profile->count++];
    *cost = (OpCost){.op = op, .fused = fused};
    return cost;
}

void ts_profile_charge(ProfileMark start, const Op *op, bool fused) {
    OpProfile *profile = ts_current_profile;
    ProfileMark end = ts_profile_now();
    double seconds = end.seconds - start.seconds;
    uint64_t bytes = end.bytes - start.bytes;

    OpCost *cost = find_or_add_cost(profile, op, fused);
    cost->calls++;
    cost->seconds += seconds;
    cost->bytes += bytes;
    profile->charged.seconds += seconds;
    profile->charged.bytes += bytes;
}

static int slower_first(const void *a, const void *b) {
    double first = ((const OpCost *)a)->seconds;
    double second = ((const OpCost *)b)->seconds;
    return (first < second) - (first > second);
}

void ts_profile_sort(OpProfile *profile) {
    qsort(profile->costs, profile->count, sizeof *profile->costs, slower_first);
}
