// Tuples.
#include "interpreter/values/tuple.h"

static size_t tuple_bytes(size_t capacity) {
    size_t most = (SIZE_MAX - sizeof(Tuple)) / sizeof(Value);
    return sizeof(Tuple) + (capacity < most ? capacity : most) * sizeof(Value);
}

static Tuple *allocate(size_t count, size_t capacity) {
    Tuple *tuple = ts_alloc(tuple_bytes(capacity));
    if (tuple)
        *tuple = (Tuple){{.refs = 1, .kind = VALUE_TUPLE}, count, capacity};
    return tuple;
}

static Value wrap(Tuple *tuple) {
    return tuple ? (Value){.kind = VALUE_TUPLE, .as.tuple = tuple} : FAILED;
}

Value tuple_new(size_t count) {
    Tuple *tuple = allocate(count, count);
    for (size_t i = 0; tuple && i < count; i++)
        tuple->items[i] = NONE;
    return wrap(tuple);
}

Value tuple_of(const Value *items, size_t count) {
    bool complete = true;
    for (size_t i = 0; i < count; i++)
        complete &= !value_failed(items[i]);
    Tuple *tuple = complete ? allocate(count, count) : NULL;
    for (size_t i = 0; tuple && i < count; i++)
        tuple->items[i] = items[i];
    if (!tuple)
        value_release_all(items, count);
    return wrap(tuple);
}

Value tuple_copy(const Value *items, size_t count) {
    Value tuple = tuple_new(count);
    for (size_t i = 0; !value_failed(tuple) && i < count; i++)
        tuple.as.tuple->items[i] = value_retain(items[i]);
    return tuple;
}

Value tuple_take(Value *items, size_t count) {
    Tuple *tuple = allocate(count, count);
    for (size_t i = 0; tuple && i < count; i++)
        tuple->items[i] = value_take(&items[i]);
    return wrap(tuple);
}

bool tuple_reserve(Value *tuple, size_t extra) {
    Tuple *old = tuple->as.tuple, *new;
    size_t needed = old->count + extra;
    if (!value_is_unique(*tuple)) {
        if (!(new = allocate(old->count, needed)))
            return false;
        for (size_t i = 0; i < old->count; i++)
            new->items[i] = value_retain(old->items[i]);
        value_replace(tuple, wrap(new));
    } else if (needed > old->capacity) {
        size_t capacity = needed > 2 * old->capacity ? needed : 2 * old->capacity;
        if (!(new = ts_realloc(old, tuple_bytes(capacity))))
            return false;
        new->capacity = capacity;
        tuple->as.tuple = new;
    }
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
    tuple->as.tuple->items[tuple->as.tuple->count++] = item;
    return true;
}
