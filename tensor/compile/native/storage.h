// Where the values of a loop lie while it runs as native code.
//
// A small region that the loop writes is *local*: it lies in the function's frame, where LLVM turns it into registers.
// Any other lies in a *block* of the plan's memory. The code finds the blocks in a table, so its text holds no address.
#ifndef TENSOR_COMPILE_NATIVE_STORAGE_H
#define TENSOR_COMPILE_NATIVE_STORAGE_H

#include "tensor/compile/plan_parts.h"

typedef struct {
    bool is_used, is_written, is_local;
    bool is_shared; // the rounds of an independent loop each replace a part of it
    int block;
} RegionUse;

// Regions whose lives do not overlap may have the same block.
typedef struct {
    const Tensor *slot; // any that lies in it
    size_t bytes;
    bool is_private; // each thread of a parallel loop needs its own
} MemoryBlock;

typedef struct {
    const Plan *plan;
    size_t start, end;  // the loop's LOOP and REPEAT
    RegionUse *regions; // for all those of the plan
    MemoryBlock *blocks;
    int block_count;
    int most_tensors; // of a step
    bool is_parallel;
    bool is_all_local; // all that it writes is, but for what is shared
} LoopStorage;

// It records no error if it runs out of memory, and must be freed either way.
bool ts_survey_loop(LoopStorage *storage, const Plan *plan, size_t start);
void ts_storage_free(LoopStorage *storage);

// NULL for a constant.
static inline RegionUse *ts_region_use(const LoopStorage *storage, const Tensor *slot) {
    return ts_slot(slot)->home == IN_CONSTANT ? NULL : &storage->regions[ts_slot(slot)->region];
}

// Whether a slot is a constant whose elements are all the same one. That stands in the text, and needs no block.
bool ts_is_literal(const Tensor *slot);

int ts_block_of(const LoopStorage *storage, const Tensor *slot);

// The bytes from the start of a slot's block to its first element.
static inline int64_t ts_offset_in_block(const Tensor *slot) {
    return ts_slot(slot)->home == IN_CONSTANT ? 0 : ts_slot(slot)->offset;
}

static inline bool ts_same_region(const Tensor *a, const Tensor *b) {
    return ts_slot(a)->home != IN_CONSTANT && ts_slot(b)->home != IN_CONSTANT &&
           ts_slot(a)->region == ts_slot(b)->region;
}

#endif
