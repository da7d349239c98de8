// The distinct elements of an array, found by hashing.
#ifndef TENSOR_BACKEND_CPU_DRIVERS_REDUCE_ELEMENT_SET_H
#define TENSOR_BACKEND_CPU_DRIVERS_REDUCE_ELEMENT_SET_H

#include "tensor/backend/cpu/kernels/order.h"

typedef struct {
    uint64_t hash;
    int64_t place; // where the element first occurs, plus 1; 0 in a free slot
} SetSlot;

// The distinct elements of an array, in an open hash table that is at most half full.
typedef struct {
    DType dtype;
    const void *elements;
    SetSlot *slots;
    size_t capacity, count;
} ElementSet;

// Each step is a bijection, so keys with equal hashes are equal.
static inline uint64_t ts_scramble(uint64_t key) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 32) * golden_ratio;
    key = (key ^ key >> 29) * golden_ratio;
    return key ^ key >> 32;
}

static inline uint64_t ts_element_hash(DType dtype, const void *x, int64_t i) {
    if (dtype == TS_STR) {
        const String *string = ((String *const *)x)[i];
        return ts_hash_bytes(ts_string_bytes(string), ts_string_length(string));
    }
    uint64_t hash = ts_scramble(ts_order_key(dtype, x, i));
    if (!ts_is_complex(dtype))
        return hash;
    uint64_t imaginary = ts_order_key(ts_real_dtype(dtype), x, 2 * i + 1);
    return ts_scramble(hash + imaginary);
}

// The slot that holds x[i], or the free one where it would go.
static inline SetSlot *ts_set_find(const ElementSet *set, uint64_t hash, const void *x, int64_t i) {
    for (size_t at = hash;; at++) {
        SetSlot *slot = &set->slots[at & (set->capacity - 1)];
        if (slot->place == 0)
            return slot;
        if (slot->hash != hash)
            continue;
        if (ts_key_is_whole(set->dtype) || ts_order_compare(set->dtype, set->elements, slot->place - 1, x, i) == 0)
            return slot;
    }
}

// Adds the first `length` elements, and sets firsts[i], if given, to where element i first occurs. It stops early once
// more than `most` are distinct. The caller frees the slots, also on failure.
bool ts_set_fill(ElementSet *set, int64_t length, size_t most, int64_t *firsts);

#endif
