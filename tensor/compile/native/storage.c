#include "tensor/compile/native/storage.h"

#include <stdlib.h>

enum { MAX_LOCAL_BYTES = 256 };

bool ts_is_literal(const Tensor *slot) {
    if (ts_slot(slot)->home != IN_CONSTANT || slot->size == 0)
        return false;
    for (int axis = 0; axis < ts_rank(slot); axis++)
        if (ts_dim(slot, axis) > 1 && slot->strides[axis] != 0)
            return false;
    return true;
}

static bool same_block(const Slot *a, const Slot *b) {
    if (a->home != b->home)
        return false;
    return a->home == IN_CONSTANT ? a->tensor.data == b->tensor.data : a->place == b->place;
}

// Gives the number of blocks if there is none.
static int find_block(const LoopStorage *storage, const Tensor *slot) {
    int block = 0;
    while (block < storage->block_count && !same_block(ts_slot(storage->blocks[block].slot), ts_slot(slot)))
        block++;
    return block;
}

int ts_block_of(const LoopStorage *storage, const Tensor *slot) {
    const RegionUse *use = ts_region_use(storage, slot);
    int block = use ? use->block : find_block(storage, slot);
    assert(block < storage->block_count);
    return block;
}

static void note_use(LoopStorage *storage, const Tensor *slot, bool writes) {
    RegionUse *use = ts_region_use(storage, slot);
    if (use)
        use->is_written |= writes;
    if (ts_is_literal(slot) || (use && use->is_used))
        return;
    int block = find_block(storage, slot);
    if (block == storage->block_count)
        storage->blocks[storage->block_count++] = (MemoryBlock){.slot = slot};
    if (use) {
        use->is_used = true;
        use->block = block;
    }
}

static bool updates_in_place(const Step *step) {
    return step->kind == STEP_RUN && step->call.op->primitive == PRIM_PUT &&
           ts_same_region(step->tensors[0], step->out);
}

static bool suits_threads(const LoopStorage *storage, const Step *step) {
    if (step->kind == STEP_HOST)
        return false;
    for (int i = 0; i < step->output_count; i++) {
        const RegionUse *use = ts_region_use(storage, ts_step_outputs(step)[i]);
        if (use && use->is_shared && !updates_in_place(step))
            return false;
    }
    return true;
}

static void mark_shared(LoopStorage *storage, bool is_shared) {
    const Step *opening = &storage->plan->steps[storage->start];
    for (int i = FIRST_COLLECTED; i < opening->input_count; i++)
        ts_region_use(storage, opening->tensors[i])->is_shared = is_shared;
}

static void decide_on_threads(LoopStorage *storage) {
    const Step *steps = storage->plan->steps;
    storage->is_parallel = steps[storage->start].loop->independent;
    mark_shared(storage, true);
    for (size_t i = storage->start; i <= storage->end && storage->is_parallel; i++)
        storage->is_parallel = suits_threads(storage, &steps[i]);
    mark_shared(storage, storage->is_parallel);
}

static void settle_regions(LoopStorage *storage) {
    storage->is_all_local = true;
    for (size_t i = 0; i < storage->plan->region_count; i++) {
        RegionUse *use = &storage->regions[i];
        if (!use->is_written || use->is_shared)
            continue;
        size_t bytes = storage->plan->regions[i].bytes;
        use->is_local = bytes > 0 && bytes <= MAX_LOCAL_BYTES;
        storage->is_all_local &= use->is_local;
        MemoryBlock *block = &storage->blocks[use->block];
        block->is_private = true;
        if (block->bytes < bytes)
            block->bytes = bytes;
    }
}

bool ts_survey_loop(LoopStorage *storage, const Plan *plan, size_t start) {
    *storage = (LoopStorage){.plan = plan, .start = start, .end = plan->steps[start].partner};
    size_t slot_count = 0;
    for (size_t i = start; i <= storage->end; i++) {
        int count = plan->steps[i].input_count + plan->steps[i].output_count;
        slot_count += (size_t)count;
        storage->most_tensors = (int)ts_max(storage->most_tensors, count);
    }
    assert(slot_count > 0 && plan->region_count > 0);
    storage->regions = calloc(plan->region_count, sizeof(RegionUse));
    storage->blocks = calloc(slot_count, sizeof(MemoryBlock));
    if (!storage->regions || !storage->blocks)
        return false;

    for (const Step *step = &plan->steps[start]; step <= &plan->steps[storage->end]; step++)
        for (int i = 0; i < step->input_count + step->output_count; i++)
            note_use(storage, step->tensors[i], i >= step->input_count || step->kind == STEP_LOOP);
    decide_on_threads(storage);
    settle_regions(storage);
    return true;
}

void ts_storage_free(LoopStorage *storage) {
    free(storage->regions);
    free(storage->blocks);
}
