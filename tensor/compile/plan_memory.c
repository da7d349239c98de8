// Placing a plan's intermediate values in one arena. Values whose lives do not overlap share a block of it.
#include <stdlib.h>

#include "tensor/compile/plan_parts.h"

// Only the blocks that were freed last are considered. They are the likeliest to be in a cache, and planning stays
// linear.
enum { BLOCKS_CONSIDERED = 64 };

enum { MOST_KEPT_BYTES = 1 << 20 };

typedef struct {
    size_t offset, bytes;
    size_t last_step;
    int32_t slot;
} Block;

static bool in_arena(const Plan *plan, size_t slot) {
    return plan->slots[slot].home == IN_ARENA && (size_t)plan->slots[slot].owner == slot;
}

static int ends_earlier(const void *a, const void *b) {
    const Block *first = a, *second = b;
    return first->last_step != second->last_step ? (first->last_step < second->last_step ? -1 : 1)
                                                 : first->slot - second->slot;
}

// Takes the smallest free block that is large enough, or gives one of 0 bytes.
static Block take_block(Block *free_blocks, size_t *count, size_t bytes) {
    size_t best = *count;
    for (size_t i = *count; i-- > 0 && *count - i <= BLOCKS_CONSIDERED;)
        if (free_blocks[i].bytes >= bytes && (best == *count || free_blocks[i].bytes < free_blocks[best].bytes))
            best = i;
    if (best == *count)
        return (Block){0};
    Block block = free_blocks[best];
    for (--*count; best < *count; best++)
        free_blocks[best] = free_blocks[best + 1];
    return block;
}

// Slots were made in the order of their first steps. `blocks` has room for three times their number.
static size_t assign_places(Plan *plan, Block *blocks) {
    Block *of_slot = blocks, *by_end = blocks + plan->slot_count, *free_blocks = by_end + plan->slot_count;
    size_t count = 0, ended = 0, free_count = 0, total = 0;
    for (size_t i = 0; i < plan->slot_count; i++)
        if (in_arena(plan, i))
            by_end[count++] = (Block){.last_step = plan->slots[i].last_step, .slot = (int32_t)i};
    qsort(by_end, count, sizeof *by_end, ends_earlier);
    for (size_t i = 0; i < plan->slot_count; i++) {
        if (!in_arena(plan, i))
            continue;
        for (; ended < count && by_end[ended].last_step < plan->slots[i].first_step; ended++)
            free_blocks[free_count++] = of_slot[by_end[ended].slot];
        size_t bytes = (ts_bytes(plan->slots[i].tensor) / TS_ALIGNMENT + 1) * TS_ALIGNMENT;
        of_slot[i] = take_block(free_blocks, &free_count, bytes);
        if (of_slot[i].bytes == 0) {
            of_slot[i] = (Block){.offset = total, .bytes = bytes};
            if (__builtin_add_overflow(total, bytes, &total) || total > SIZE_MAX / 2)
                return SIZE_MAX / 2;
        }
        plan->slots[i].place = of_slot[i].offset;
    }
    return total;
}

bool ts_plan_place(Plan *plan) {
    Block *blocks = ts_alloc_array(3 * plan->slot_count, sizeof *blocks);
    if (!blocks)
        return false;
    plan->arena_bytes = assign_places(plan, blocks) + TS_ALIGNMENT;
    ts_free(blocks);
    if ((plan->arena_bytes <= MOST_KEPT_BYTES && !(plan->arena = ts_alloc(plan->arena_bytes))) ||
        !(plan->movable = ts_alloc_array(plan->slot_count, sizeof(int32_t))))
        return false;
    for (size_t i = 0; i < plan->slot_count; i++) {
        Slot *slot = &plan->slots[i];
        const Slot *owner = &plan->slots[slot->owner];
        if (owner->home == IN_ARENA && plan->arena)
            slot->tensor->data = (char *)ts_align(plan->arena) + owner->place + slot->offset;
        else if (owner->home == IN_CONSTANT)
            slot->tensor->data = owner->tensor->data + slot->offset;
        else
            plan->movable[plan->movable_count++] = (int32_t)i;
    }
    return true;
}
