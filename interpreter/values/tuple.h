// Tuples: lists of values of any kind.
#ifndef INTERPRETER_VALUES_TUPLE_H
#define INTERPRETER_VALUES_TUPLE_H

#include <assert.h>

#include "interpreter/values/value.h"

struct Tuple {
    Object object;
    size_t count, capacity; // both count from `items`
    Value *items;           // in `storage`, past any that have been dropped from the front
    Value storage[];
};

// A tuple of nones, for its maker to fill in.
Value tuple_new(size_t count);

// These take the items over, and fail if one of them is FAILED: TUPLE_OF(value_tensor(a), value_int(1)).
Value tuple_of(const Value *items, size_t count);
#define TUPLE_OF(...) tuple_of((const Value[]){__VA_ARGS__}, sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value))

// Takes the items out of their places, unless it fails.
Value tuple_take(Value *items, size_t count);

// A tuple that retains the items.
Value tuple_copy(const Value *items, size_t count);

// Adds an item, which it takes over, in amortised constant time. A tuple that is shared is copied first. On failure
// `*tuple` is as it was.
bool tuple_push(Value *tuple, Value item);

// Replaces `*tuple` by one that is unique, before changing its items; or one that also has room to add `extra` more.
bool tuple_own(Value *tuple);
bool tuple_reserve(Value *tuple, size_t extra);

// A copy with room for as many items again as it then has.
Value tuple_copy_to_grow(const Tuple *tuple, size_t extra);

// Adds an item, which it takes over, in room that tuple_reserve has made.
static inline void tuple_push_reserved(Value tuple, Value item) {
    assert(tuple.kind == VALUE_TUPLE && value_is_unique(tuple));
    assert(tuple.as.tuple->count < tuple.as.tuple->capacity);
    tuple.as.tuple->items[tuple.as.tuple->count++] = item;
}

// Fills in an item of a new tuple, and takes the item over. If that is FAILED it gives false, and releases the tuple.
static inline bool tuple_fill(Value tuple, size_t position, Value item) {
    assert(tuple.kind == VALUE_TUPLE && value_is_unique(tuple));
    assert(position < tuple.as.tuple->count && tuple.as.tuple->items[position].kind == VALUE_NONE);
    if (value_failed(item)) {
        value_release(tuple);
        return false;
    }
    tuple.as.tuple->items[position] = item;
    return true;
}

#endif
