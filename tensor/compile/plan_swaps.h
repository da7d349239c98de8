// Sparing a loop the copies of its large values.
//
// A stencil's new grid cannot be computed in the place of the old one, so each round would end by copying it there. The
// two regions exchange their memory instead, and the values are brought home once, when the loop ends.
#ifndef TENSOR_COMPILE_PLAN_SWAPS_H
#define TENSOR_COMPILE_PLAN_SWAPS_H

#include "tensor/compile/plan_parts.h"

// Chooses the moves that become swaps, and has their regions last as long as their loops. The plan is not placed yet.
void ts_choose_swaps(Plan *plan);

static inline bool ts_is_swap(const PlanLoop *loop, int move) {
    return move < MAX_SWAPPED_MOVES && loop->swapped_moves >> move & 1;
}

// The start of some memory.
typedef struct {
    Buffer *buffer;
    int64_t offset;
    char *data;
} RegionMemory;

typedef struct {
    size_t region;
    RegionMemory home, now;
} SwappedRegion;

// One execution of a loop.
typedef struct {
    const Plan *plan;
    size_t start;
    SwappedRegion regions[2 * MAX_SWAPPED_MOVES];
    int count;
} Swapper;

void ts_swapper_begin(Swapper *swapper, const Plan *plan, size_t start);

// Stands for the step that ends a round.
void ts_swapper_move(Swapper *swapper);

// Gives each region its own memory again, with its value if that is carried.
void ts_swapper_end(Swapper *swapper);

#endif
