// Laying out a plan's arena. Regions whose lives do not overlap share a block of it.
#include <stdlib.h>

#include "tensor/compile/plan_parts.h"
#include "tensor/compile/plan_swaps.h"

enum {
    // Only the blocks that were freed last are considered. They are the likeliest to be in a cache, and planning stays
    // linear.
    BLOCKS_CONSIDERED = 64,
    // A plan keeps an arena of up to this size between its runs.
    MAX_KEPT_BYTES = 1 << 20,
};

// No machine has this much, and a tensor can still be that large.
static const size_t MAX_ARENA_BYTES = (size_t)1 << 50;

typedef struct {
    size_t offset, bytes;
} Extent;

typedef struct {
    Extent *items; // the last freed last
    size_t count;
} FreeBlocks;

// A region of the arena, and the block that it has been given.
typedef struct {
    Region *region;
    Extent block;
} Tenant;

static int starts_earlier(const void *a, const void *b) {
    const Region *first = ((const Tenant *)a)->region;
    const Region *second = ((const Tenant *)b)->region;
    if (first->first_step != second->first_step)
        return first->first_step < second->first_step ? -1 : 1;
    return (first > second) - (first < second);
}

static int ends_earlier(const void *a, const void *b) {
    const Region *first = (*(const Tenant *const *)a)->region;
    const Region *second = (*(const Tenant *const *)b)->region;
    if (first->last_step != second->last_step)
        return first->last_step < second->last_step ? -1 : 1;
    return (first > second) - (first < second);
}

// Takes the smallest free block that is large enough, if there is one.
static bool take_block(FreeBlocks *free_blocks, size_t bytes, Extent *taken) {
    Extent *items = free_blocks->items;
    size_t count = free_blocks->count;
    size_t best = count;
    for (size_t i = count; i-- > 0 && count - i <= BLOCKS_CONSIDERED;)
        if (items[i].bytes >= bytes && (best == count || items[i].bytes < items[best].bytes))
            best = i;
    if (best == count)
        return false;
    *taken = items[best];
    for (size_t i = best; i + 1 < count; i++)
        items[i] = items[i + 1];
    free_blocks->count--;
    return true;
}

// Gives the size of the arena, or more than MAX_ARENA_BYTES.
static size_t assign_blocks(Tenant *tenants, size_t count, Tenant **by_end, FreeBlocks *free_blocks) {
    qsort(tenants, count, sizeof(Tenant), starts_earlier);
    for (size_t i = 0; i < count; i++)
        by_end[i] = &tenants[i];
    qsort(by_end, count, sizeof(Tenant *), ends_earlier);

    size_t ended = 0;
    size_t total = 0;
    for (size_t i = 0; i < count && total <= MAX_ARENA_BYTES; i++) {
        Region *region = tenants[i].region;
        assert(region->first_step <= region->last_step);
        while (by_end[ended]->region->last_step < region->first_step)
            free_blocks->items[free_blocks->count++] = by_end[ended++]->block;
        size_t bytes = (region->bytes / TS_ALIGNMENT + 1) * TS_ALIGNMENT;
        if (!take_block(free_blocks, bytes, &tenants[i].block)) {
            tenants[i].block = (Extent){total, bytes};
            total += bytes;
        }
        region->place = tenants[i].block.offset;
    }
    return total;
}

static bool lay_out_arena(Plan *plan) {
    Region *regions = plan->regions;
    size_t region_count = plan->region_count;
    Tenant *tenants = ts_alloc_array(region_count, sizeof(Tenant) + sizeof(Extent) + sizeof(Tenant *));
    if (!tenants)
        return false;
    FreeBlocks free_blocks = {(Extent *)(tenants + region_count), 0};
    Tenant **by_end = (Tenant **)(free_blocks.items + region_count);
    size_t count = 0;
    for (size_t i = 0; i < region_count; i++)
        if (regions[i].home == IN_ARENA && regions[i].merged_into == i)
            tenants[count++].region = &regions[i];
    plan->arena_bytes = assign_blocks(tenants, count, by_end, &free_blocks);
    ts_free(tenants);
    if (plan->arena_bytes > MAX_ARENA_BYTES)
        return ts_fail_as(TS_NO_MEMORY, "out of memory: the plan's values are too large");
    return true;
}

Tensor *ts_plan_arena(const Plan *plan) {
    Tensor *arena = ts_header(ts_strong(TS_U8), TS_SHAPE((int64_t)plan->arena_bytes));
    if (arena && !plan->backend->allocate(plan->backend, arena)) {
        ts_release(arena);
        return NULL;
    }
    return arena;
}

void ts_slot_bind(Slot *slot, const Tensor *home) {
    assert(ts_is_computed(home) && home->contiguous);
    int64_t offset = slot->offset;
    if (slot->home == IN_ARENA)
        offset += (int64_t)slot->place;
    slot->tensor.buffer = home->buffer;
    slot->tensor.offset = home->offset + offset;
    slot->tensor.data = home->data ? home->data + offset : NULL;
}

// Binds a slot for good if its memory never moves, and says whether it did.
static bool settle_slot(const Plan *plan, Slot *slot) {
    if (slot->home == IN_CONSTANT)
        return true;
    slot->region = ts_region_root(plan, slot->region);
    slot->home = plan->regions[slot->region].home;
    slot->place = plan->regions[slot->region].place;
    if (slot->home != IN_ARENA || !plan->arena)
        return false;
    ts_slot_bind(slot, plan->arena);
    return true;
}

bool ts_plan_place(Plan *plan) {
    ts_choose_swaps(plan);
    if (!lay_out_arena(plan))
        return false;
    if (plan->arena_bytes <= MAX_KEPT_BYTES) {
        plan->arena = ts_plan_arena(plan);
        if (!plan->arena)
            return false;
    }
    for (size_t i = 0; i < plan->slot_count; i++) {
        Slot *slot = plan->slots[i];
        if (settle_slot(plan, slot))
            continue;
        plan->slots[i] = plan->slots[plan->moving_count];
        plan->slots[plan->moving_count++] = slot;
    }
    return true;
}
