#include "interpreter/values/container.h"
#include "interpreter/values/loan.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"

// What fills less than this share of its storage is copied, which gives the rest back.
enum { MAX_SPARSENESS = 8 };

bool container_is_writable(Value container) {
    assert(container.kind == VALUE_TUPLE || container.kind == VALUE_RECORD);
    return value_is_unique(container) || loan_covers(container);
}

Value *container_place(Value *container, size_t position) {
    if (!container_is_writable(*container) && !tree_own(container))
        return NULL;
    if (!value_is_unique(*container))
        loan_note_item(*container, position);
    size_t count;
    Value *items = tree_children(*container, &count);
    assert(position < count);
    return &items[position];
}

// Whether tree_detach would find nothing to do.
static bool is_detached(Value value) {
    if (value.kind == VALUE_TENSOR)
        return ts_is_on_host(value.as.tensor) && !value.as.tensor->origin;
    if (tree_is_leaf(value))
        return true;
    size_t count;
    tree_children(value, &count);
    return value.as.object->detached == count;
}

// Keeping `detached` up to date spares a variable a search of its whole value at each write.
static void note_new_item(Object *container, size_t position, Value item) {
    if (position > container->detached)
        return;
    if (!is_detached(item))
        container->detached = (uint32_t)position;
    else if (position == container->detached && position < UINT32_MAX)
        container->detached++;
}

static void note_removal(Object *container, size_t position) {
    if (position < container->detached)
        container->detached--;
}

void container_fill(Value container, size_t position, Value item) {
    size_t count;
    Value *items = tree_children(container, &count);
    note_new_item(container.as.object, position, item);
    value_replace(&items[position], item);
}

// Adds the key with the value none.
static bool add_key(Value *record, const Key *key) {
    if (value_is_unique(*record) || !loan_covers(*record) || !record_has_room(record->as.record))
        return record_set_key(record, key, NONE);
    loan_note_growth(*record);
    record_add_key(record->as.record, key);
    return true;
}

bool container_set_key(Value *record, const Key *key, Value value) {
    int64_t position = layout_find_key(record->as.record->layout, key);
    bool ok;
    if (position < 0) {
        position = (int64_t)record->as.record->count;
        ok = add_key(record, key);
    } else {
        ok = container_place(record, (size_t)position);
    }
    if (ok)
        container_fill(*record, (size_t)position, value);
    else
        value_release(value);
    return ok;
}

static bool make_room(Value *value, size_t extra) {
    const Tuple *tuple = value->as.tuple;
    if (value_is_unique(*value) || !loan_covers(*value))
        return tuple_reserve(value, extra);
    if (tuple->count + extra <= tuple->capacity) {
        loan_note_growth(*value);
        return true;
    }
    // A lent tuple cannot move. Its copy is likely to be the next that is lent, so that gets room to grow.
    Value copy = tuple_copy_to_grow(tuple, extra);
    if (value_failed(copy))
        return false;
    value_replace(value, copy);
    return true;
}

bool container_append(Value *tuple, const Value *items, size_t count) {
    if (!make_room(tuple, count))
        return false;
    Tuple *grown = tuple->as.tuple;
    for (size_t i = 0; i < count; i++) {
        note_new_item(&grown->object, grown->count, items[i]);
        grown->items[grown->count++] = value_retain(items[i]);
    }
    return true;
}

static void drop_item(Value value, bool is_first) {
    Tuple *tuple = value.as.tuple;
    size_t position = is_first ? 0 : tuple->count - 1;
    Value item = tuple->items[position];
    note_removal(&tuple->object, position);
    tuple->count--;
    if (is_first) {
        tuple->items++;
        tuple->capacity--;
    }
    if (value_is_unique(value))
        value_release(item);
    else
        loan_note_dropped_item(value, is_first, item);
}

bool container_trim(Value tuple, size_t first, size_t count) {
    const Tuple *whole = tuple.as.tuple;
    assert(first + count <= whole->count);
    size_t storage = (size_t)(whole->items - whole->storage) + whole->capacity;
    if (count * MAX_SPARSENESS < storage)
        return false;
    // A lent tuple leaves a note for each item, and is sure of room only for one.
    if (!value_is_unique(tuple) && (count + 1 != whole->count || !loan_covers(tuple)))
        return false;
    while (whole->count > first + count)
        drop_item(tuple, false);
    while (whole->count > count)
        drop_item(tuple, true);
    return true;
}

bool container_remove_key(Value record, size_t position) {
    const RecordLayout *layout = record.as.record->layout;
    if (layout->refs > 1 || layout->count * MAX_SPARSENESS < layout->capacity || !container_is_writable(record))
        return false;
    Key key;
    note_removal(record.as.object, position);
    Value value = record_remove(record.as.record, position, &key);
    if (value_is_unique(record)) {
        ts_string_release(key.name);
        value_release(value);
    } else {
        loan_note_removed_key(record, position, key, value);
    }
    return true;
}
