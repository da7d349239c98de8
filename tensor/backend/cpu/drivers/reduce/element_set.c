#include "tensor/backend/cpu/drivers/reduce/element_set.h"

#include "tensor/core/error.h"
#include "tensor/core/memory.h"
#include "tensor/core/shape.h"

enum { FIRST_CAPACITY = 16, STEPS_PER_POLL = 1 << 12 };

static bool grow(ElementSet *set) {
    ElementSet grown = *set;
    grown.capacity = (size_t)ts_max(2 * (int64_t)set->capacity, FIRST_CAPACITY);
    grown.slots = ts_alloc_zeroed(grown.capacity, sizeof(SetSlot));
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < set->capacity && !ts_interrupt_requested(); i++) {
        SetSlot slot = set->slots[i];
        if (slot.place)
            *ts_set_find(&grown, slot.hash, set->elements, slot.place - 1) = slot;
    }
    ts_free(set->slots);
    *set = grown;
    return ts_keep_going();
}

bool ts_set_fill(ElementSet *set, int64_t length, size_t most, int64_t *firsts) {
    assert(set->count == 0 && !set->slots);
    if (!grow(set))
        return false;
    for (int64_t i = 0; i < length && set->count <= most; i++) {
        uint64_t hash = ts_element_hash(set->dtype, set->elements, i);
        SetSlot *slot = ts_set_find(set, hash, set->elements, i);
        if (slot->place == 0) {
            *slot = (SetSlot){hash, i + 1};
            set->count++;
        }
        if (firsts)
            firsts[i] = slot->place - 1;
        if (2 * set->count > set->capacity && !grow(set))
            return false;
        if (i % STEPS_PER_POLL == 0 && !ts_keep_going())
            return false;
    }
    return true;
}
