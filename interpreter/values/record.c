// Records, and the layouts of keys that they share.
#include "interpreter/values/record.h"

#include <assert.h>
#include <string.h>

#include "interpreter/values/loan.h"
#include "lang/hints/suggest.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"

enum { FIRST_CAPACITY = 4, MAX_KEYS = 1 << 30, MAX_KEYS_LISTED = 8 };

static size_t slot_mask(const RecordLayout *layout) {
    return 2 * layout->capacity - 1;
}

// Enters a key in the hash table, which is open-addressed and at most half full.
static void index_key(RecordLayout *layout, const Key *key) {
    size_t mask = slot_mask(layout);
    size_t slot = key->hash & mask;
    while (layout->slots[slot])
        slot = (slot + 1) & mask;
    layout->slots[slot] = key->serial + 1;
}

__attribute__((noinline)) static const Key *search_serial(const RecordLayout *layout, uint32_t serial) {
    const Key *first = layout->keys;
    for (size_t count = layout->count; count > 1; count -= count / 2)
        if (first[count / 2].serial <= serial)
            first += count / 2;
    assert(first->serial == serial);
    return first;
}

// The table holds serials and not positions, so that removing a key does not change the entries of the others.
static inline const Key *key_in_slot(const RecordLayout *layout, size_t slot) {
    uint32_t serial = layout->slots[slot] - 1;
    size_t position = serial - layout->keys[0].serial;
    if (position < layout->count && layout->keys[position].serial == serial)
        return &layout->keys[position];
    return search_serial(layout, serial);
}

// Closes the gap with the later entries of the same run that a search would no longer reach.
static void unindex_key(RecordLayout *layout, const Key *key) {
    size_t mask = slot_mask(layout);
    size_t gap = key->hash & mask;
    while (layout->slots[gap] != key->serial + 1)
        gap = (gap + 1) & mask;
    for (size_t slot = (gap + 1) & mask; layout->slots[slot]; slot = (slot + 1) & mask) {
        size_t home = key_in_slot(layout, slot)->hash & mask;
        if (((slot - home) & mask) >= ((slot - gap) & mask)) {
            layout->slots[gap] = layout->slots[slot];
            gap = slot;
        }
    }
    layout->slots[gap] = 0;
}

// A layout with these keys, and room for at least a quarter as many more, and one.
static RecordLayout *layout_new(const Key *keys, size_t count) {
    if (count >= MAX_KEYS)
        return ts_fail_null("a record has at most %d keys", MAX_KEYS);
    size_t capacity = FIRST_CAPACITY;
    while (capacity <= count + count / 4)
        capacity *= 2;
    RecordLayout *layout = ts_alloc_zeroed(1, sizeof *layout + capacity * (sizeof(Key) + 2 * sizeof(uint32_t)));
    if (!layout)
        return NULL;
    *layout = (RecordLayout){.refs = 1,
                             .count = count,
                             .capacity = capacity,
                             .slots = (uint32_t *)(layout->storage + capacity),
                             .keys = layout->storage};
    for (size_t i = 0; i < count; i++) {
        layout->keys[i] = (Key){ts_string_retain(keys[i].name), keys[i].hash, (uint32_t)i};
        index_key(layout, &layout->keys[i]);
    }
    return layout;
}

void layout_release(RecordLayout *layout) {
    if (!layout)
        return;
    assert(layout->refs > 0);
    if (--layout->refs > 0)
        return;
    for (size_t i = 0; i < layout->count; i++)
        ts_string_release(layout->keys[i].name);
    ts_free(layout);
}

static inline int64_t find(const RecordLayout *layout, const char *bytes, size_t length, uint32_t hash) {
    size_t mask = slot_mask(layout);
    for (size_t slot = hash & mask; layout->slots[slot]; slot = (slot + 1) & mask) {
        const Key *key = key_in_slot(layout, slot);
        const char *name = ts_string_bytes(key->name);
        if (key->hash == hash && ts_string_length(key->name) == length &&
            (name == bytes || !memcmp(name, bytes, length)))
            return key - layout->keys;
    }
    return -1;
}

int64_t layout_find(const RecordLayout *layout, const char *bytes, size_t length) {
    return find(layout, bytes, length, (uint32_t)ts_hash_bytes(bytes, length));
}

int64_t layout_find_key(const RecordLayout *layout, const Key *key) {
    return find(layout, ts_string_bytes(key->name), ts_string_length(key->name), key->hash);
}

Key key_of(String *name) {
    return (Key){.name = name, .hash = (uint32_t)ts_hash_bytes(ts_string_bytes(name), ts_string_length(name))};
}

static Value share_layout(RecordLayout *layout) {
    Record *record = ts_alloc(sizeof *record + layout->count * sizeof(Value));
    if (!record)
        return FAILED;
    layout->refs++;
    *record = (Record){{.refs = 1, .kind = VALUE_RECORD}, layout, layout->count, layout->count, record->storage};
    for (size_t i = 0; i < record->count; i++)
        record->values[i] = NONE;
    return (Value){.kind = VALUE_RECORD, .as.record = record};
}

static Value record_with_keys(const Key *keys, size_t count) {
    RecordLayout *layout = layout_new(keys, count);
    if (!layout)
        return FAILED;
    Value record = share_layout(layout);
    layout_release(layout);
    return record;
}

Value record_with_layout(RecordLayout *layout) {
    if (loan_current && loan_has_changed(layout))
        return record_with_keys(layout->keys, layout->count);
    return share_layout(layout);
}

Value record_new(void) {
    return record_with_keys(NULL, 0);
}

static bool make_unique(Value *record) {
    assert(record->kind == VALUE_RECORD);
    if (value_is_unique(*record))
        return true;
    const Record *old = record->as.record;
    Value copy = record_with_layout(old->layout);
    if (value_failed(copy))
        return false;
    for (size_t i = 0; i < old->count; i++)
        copy.as.record->values[i] = value_retain(old->values[i]);
    value_replace(record, copy);
    return true;
}

bool record_own(Value *record) {
    if (!make_unique(record))
        return false;
    record->as.object->detached = 0;
    return true;
}

static uint32_t next_serial(const RecordLayout *layout) {
    return layout->count ? layout->keys[layout->count - 1].serial + 1 : 0;
}

static bool layout_has_room(const RecordLayout *layout) {
    return layout->refs == 1 && layout->keys + layout->count < layout->storage + layout->capacity &&
           next_serial(layout) < UINT32_MAX - 1;
}

bool record_has_room(const Record *record) {
    return layout_has_room(record->layout) && record->count < record->capacity;
}

// Makes room for one more key in a layout that only this record has.
static bool reserve_key(Record *record) {
    if (layout_has_room(record->layout))
        return true;
    RecordLayout *layout = layout_new(record->layout->keys, record->layout->count);
    if (!layout)
        return false;
    layout_release(record->layout);
    record->layout = layout;
    return true;
}

// Makes room for as many values as the layout has for keys.
static bool reserve_value(Value *value) {
    Record *record = value->as.record;
    if (record->count < record->capacity)
        return true;
    size_t capacity = record->layout->capacity;
    if (record->values != record->storage) {
        memmove(record->storage, record->values, record->count * sizeof(Value));
        record->values = record->storage;
    }
    record = ts_realloc(record, sizeof *record + capacity * sizeof(Value));
    if (!record)
        return false;
    record->capacity = capacity;
    record->values = record->storage;
    value->as.record = record;
    return true;
}

void record_add_key(Record *record, const Key *key) {
    RecordLayout *layout = record->layout;
    assert(record_has_room(record) && layout->count == record->count);
    Key *added = &layout->keys[layout->count];
    *added = (Key){ts_string_retain(key->name), key->hash, next_serial(layout)};
    layout->count++;
    index_key(layout, added);
    record->values[record->count++] = NONE;
}

void record_remove_last(Record *record) {
    Key *last = &record->layout->keys[record->count - 1];
    assert(record->layout->refs == 1);
    unindex_key(record->layout, last);
    ts_string_release(last->name);
    record->layout->count--;
    value_release(record->values[--record->count]);
}

// Whether fewer entries come before a position than after it, where `others` is how many there are besides that one.
static bool is_near_start(size_t position, size_t others) {
    return position < others - position;
}

static void move_entries(Record *record, size_t to, size_t from, size_t count) {
    memmove(record->layout->keys + to, record->layout->keys + from, count * sizeof(Key));
    memmove(record->values + to, record->values + from, count * sizeof(Value));
}

Value record_remove(Record *record, size_t position, Key *key) {
    RecordLayout *layout = record->layout;
    assert(layout->refs == 1 && position < record->count);
    Value value = record->values[position];
    *key = layout->keys[position];
    unindex_key(layout, key);
    layout->count--;
    record->count--;
    if (is_near_start(position, record->count)) {
        move_entries(record, 1, 0, position);
        layout->keys++;
        record->values++;
        record->capacity--;
    } else {
        move_entries(record, position, position + 1, record->count - position);
    }
    return value;
}

void record_put_back(Record *record, size_t position, Key key, Value value) {
    RecordLayout *layout = record->layout;
    assert(layout->refs == 1 && position <= record->count);
    if (is_near_start(position, record->count)) {
        assert(layout->keys > layout->storage && record->values > record->storage);
        layout->keys--;
        record->values--;
        record->capacity++;
        move_entries(record, 0, 1, position);
    } else {
        move_entries(record, position + 1, position, record->count - position);
    }
    layout->count++;
    record->count++;
    layout->keys[position] = key;
    record->values[position] = value;
    index_key(layout, &key);
}

// Adds a key with the value none.
static bool add_key(Value *record, const Key *key) {
    assert(value_is_unique(*record));
    if (!reserve_key(record->as.record) || !reserve_value(record))
        return false;
    record_add_key(record->as.record, key);
    return true;
}

// Makes the record unique, and gives the place of a key's value, after adding the key if it is new. NULL on failure.
static Value *writable_place(Value *record, const Key *key) {
    if (!make_unique(record))
        return NULL;
    int64_t position = layout_find_key(record->as.record->layout, key);
    if (position < 0) {
        position = (int64_t)record->as.record->count;
        if (!add_key(record, key))
            return NULL;
    }
    Record *target = record->as.record;
    // The new value may have a history, so tree_detach must look at it.
    if (position < target->object.detached)
        target->object.detached = (uint32_t)position;
    return &target->values[position];
}

bool record_set_key(Value *record, const Key *key, Value value) {
    Value *place = NULL;
    if (!value_failed(*record) && !value_failed(value))
        place = writable_place(record, key);
    if (!place) {
        value_release(value);
        return false;
    }
    value_replace(place, value);
    return true;
}

bool record_set_string(Value *record, String *key, Value value) {
    Key hashed = key_of(key);
    return record_set_key(record, &hashed, value);
}

bool record_set_bytes(Value *record, const char *key, size_t length, Value value) {
    String *name = NULL;
    if (!value_failed(*record) && !value_failed(value))
        name = ts_string_new(key, length);
    if (!name) {
        value_release(value);
        return false;
    }
    bool ok = record_set_string(record, name, value);
    ts_string_release(name);
    return ok;
}

bool record_set(Value *record, const char *key, Value value) {
    return record_set_bytes(record, key, strlen(key), value);
}

Value record_of(const RecordEntry *entries, size_t count) {
    Value record = record_new();
    // The loop goes on after a failure, since record_set is what releases the remaining values.
    for (size_t i = 0; i < count; i++)
        if (!record_set(&record, entries[i].key, entries[i].value))
            value_replace(&record, FAILED);
    return record;
}

Value *record_find(Record *record, const char *key) {
    int64_t position = layout_find(record->layout, key, strlen(key));
    if (position < 0)
        return NULL;
    return &record->values[position];
}

Value record_fail_missing(const Record *record, const char *what, const char *bytes, size_t length, const char *hint) {
    Suggestion suggestion = suggest_begin(bytes, length);
    for (size_t i = 0; i < record->count; i++)
        suggest_offer(&suggestion, ts_string_bytes(record_key(record, i)), ts_string_length(record_key(record, i)));

    Sink text = {0};
    for (size_t i = 0; i < record->count && i < MAX_KEYS_LISTED; i++) {
        const String *key = record_key(record, i);
        ts_sink_printf(&text, "%s%s", i ? ", " : "; it has ", TS_QUOTE(ts_string_bytes(key), ts_string_length(key)));
    }
    if (record->count > MAX_KEYS_LISTED)
        ts_sink_printf(&text, " and %zu more", record->count - MAX_KEYS_LISTED);
    if (suggestion.best)
        ts_sink_printf(&text, HINT "did you mean `%s`?", TS_ESCAPE(suggestion.best, suggestion.best_length));
    else
        ts_sink_text(&text, hint);
    const char *rest = ts_sink_cstring(&text);
    if (rest)
        ts_error_set(TS_INVALID, "%s has no key %s%s", what, TS_QUOTE(bytes, length), rest);
    ts_sink_free(&text);
    return FAILED;
}
