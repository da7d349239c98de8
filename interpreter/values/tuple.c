// Making and growing tuples.
#include "interpreter/values/tuple.h"

#include <assert.h>
#include <string.h>

// A capacity whose size would overflow gives a size that no allocator can meet.
static size_t tuple_bytes(size_t capacity) {
    size_t max_capacity = (SIZE_MAX - sizeof(Tuple)) / sizeof(Value);
    if (capacity > max_capacity)
        capacity = max_capacity;
    return sizeof(Tuple) + capacity * sizeof(Value);
}

// The caller must set each of the `count` items.
static Tuple *allocate(size_t count, size_t capacity) {
    Tuple *tuple = ts_alloc(tuple_bytes(capacity));
    if (tuple)
        *tuple = (Tuple){{.refs = 1, .kind = VALUE_TUPLE}, count, capacity, tuple->storage};
    return tuple;
}

static Value wrap(Tuple *tuple) {
    return (Value){.kind = VALUE_TUPLE, .as.tuple = tuple};
}

Value tuple_new(size_t count) {
    Tuple *tuple = allocate(count, count);
    if (!tuple)
        return FAILED;
    for (size_t i = 0; i < count; i++)
        tuple->items[i] = NONE;
    return wrap(tuple);
}

Value tuple_of(const Value *items, size_t count) {
    Tuple *tuple = NULL;
    if (!value_any_failed(items, count))
        tuple = allocate(count, count);
    if (!tuple) {
        value_release_all(items, count);
        return FAILED;
    }
    for (size_t i = 0; i < count; i++)
        tuple->items[i] = items[i];
    return wrap(tuple);
}

static Value copy_with_capacity(const Value *items, size_t count, size_t capacity) {
    Tuple *tuple = allocate(count, capacity);
    if (!tuple)
        return FAILED;
    for (size_t i = 0; i < count; i++)
        tuple->items[i] = value_retain(items[i]);
    return wrap(tuple);
}

Value tuple_copy(const Value *items, size_t count) {
    return copy_with_capacity(items, count, count);
}

Value tuple_copy_to_grow(const Tuple *tuple, size_t extra) {
    return copy_with_capacity(tuple->items, tuple->count, 2 * (tuple->count + extra));
}

Value tuple_take(Value *items, size_t count) {
    Tuple *tuple = allocate(count, count);
    if (!tuple)
        return FAILED;
    for (size_t i = 0; i < count; i++)
        tuple->items[i] = value_take(&items[i]);
    return wrap(tuple);
}

// The room becomes at least twice the count, so that adding items one at a time takes linear time in all. That also
// holds for a queue, whose items move back to the start of the storage here.
static bool grow(Value *value, size_t needed) {
    assert(value_is_unique(*value)); // It may move, and any other reference would be left behind.
    Tuple *tuple = value->as.tuple;
    size_t capacity = 2 * tuple->count;
    if (capacity < needed)
        capacity = needed;
    if (tuple->items != tuple->storage) {
        memmove(tuple->storage, tuple->items, tuple->count * sizeof(Value));
        tuple->capacity += (size_t)(tuple->items - tuple->storage);
        tuple->items = tuple->storage;
    }
    if (capacity <= tuple->capacity)
        return true;
    tuple = ts_realloc(tuple, tuple_bytes(capacity));
    if (!tuple)
        return false;
    tuple->capacity = capacity;
    tuple->items = tuple->storage;
    value->as.tuple = tuple;
    return true;
}

bool tuple_reserve(Value *tuple, size_t extra) {
    assert(tuple->kind == VALUE_TUPLE);
    const Tuple *old = tuple->as.tuple;
    size_t needed = old->count + extra;
    if (!value_is_unique(*tuple)) {
        Value copy = copy_with_capacity(old->items, old->count, needed);
        if (value_failed(copy))
            return false;
        value_replace(tuple, copy);
        return true;
    }
    if (needed > old->capacity)
        return grow(tuple, needed);
    return true;
}

bool tuple_own(Value *tuple) {
    if (!tuple_reserve(tuple, 0))
        return false;
    tuple->as.object->detached = 0;
    return true;
}

bool tuple_push(Value *tuple, Value item) {
    if (value_failed(*tuple) || value_failed(item) || !tuple_reserve(tuple, 1)) {
        value_release(item);
        return false;
    }
    tuple_push_reserved(*tuple, item);
    return true;
}
