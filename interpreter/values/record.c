// Records, and the layouts of keys that they share.
#include "interpreter/values/record.h"

#include <assert.h>
#include <string.h>

#include "lang/hints/suggest.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/sink.h"

enum { FIRST_CAPACITY = 4, MAX_KEYS = 1 << 30, MAX_KEYS_LISTED = 8 };

// Enters a key in the hash table, which is open-addressed and at most half full.
static void index_key(RecordLayout *layout, size_t position) {
    assert(position < layout->capacity);
    size_t mask = 2 * layout->capacity - 1;
    size_t slot = layout->keys[position].hash & mask;
    while (layout->slots[slot])
        slot = (slot + 1) & mask;
    layout->slots[slot] = (uint32_t)position + 1;
}

// A layout with these keys, and room for at least one more.
static RecordLayout *layout_new(const Key *keys, size_t count) {
    if (count >= MAX_KEYS)
        return ts_fail_null("a record has at most %d keys", MAX_KEYS);
    size_t capacity = FIRST_CAPACITY;
    while (capacity <= count)
        capacity *= 2;
    RecordLayout *layout = ts_alloc_zeroed(1, sizeof *layout + capacity * (sizeof(Key) + 2 * sizeof(uint32_t)));
    if (!layout)
        return NULL;
    *layout =
        (RecordLayout){.refs = 1, .count = count, .capacity = capacity, .slots = (uint32_t *)(layout->keys + capacity)};
    for (size_t i = 0; i < count; i++) {
        layout->keys[i] = (Key){ts_string_retain(keys[i].name), keys[i].hash};
        index_key(layout, i);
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

static inline int64_t find(const RecordLayout *layout, const char *bytes, size_t length, uint64_t hash) {
    size_t mask = 2 * layout->capacity - 1;
    for (size_t slot = hash & mask; layout->slots[slot]; slot = (slot + 1) & mask) {
        const Key *key = &layout->keys[layout->slots[slot] - 1];
        const char *name = ts_string_bytes(key->name);
        if (key->hash == hash && ts_string_length(key->name) == length &&
            (name == bytes || !memcmp(name, bytes, length)))
            return key - layout->keys;
    }
    return -1;
}

int64_t layout_find(const RecordLayout *layout, const char *bytes, size_t length) {
    return find(layout, bytes, length, ts_hash_bytes(bytes, length));
}

int64_t layout_find_key(const RecordLayout *layout, const Key *key) {
    return find(layout, ts_string_bytes(key->name), ts_string_length(key->name), key->hash);
}

Key key_of(String *name) {
    return (Key){name, ts_hash_bytes(ts_string_bytes(name), ts_string_length(name))};
}

Value record_with_layout(RecordLayout *layout) {
    Record *record = ts_alloc(sizeof *record + layout->count * sizeof(Value));
    if (!record)
        return FAILED;
    layout->refs++;
    *record = (Record){{.refs = 1, .kind = VALUE_RECORD}, layout, layout->count, layout->count};
    for (size_t i = 0; i < record->count; i++)
        record->values[i] = NONE;
    return (Value){.kind = VALUE_RECORD, .as.record = record};
}

Value record_new(void) {
    RecordLayout *layout = layout_new(NULL, 0);
    if (!layout)
        return FAILED;
    Value record = record_with_layout(layout);
    layout_release(layout);
    return record;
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

// Makes room for one more key in a layout that only this record has.
static bool reserve_key(Record *record) {
    if (record->layout->refs == 1 && record->count < record->layout->capacity)
        return true;
    RecordLayout *layout = layout_new(record->layout->keys, record->layout->count);
    if (!layout)
        return false;
    layout_release(record->layout);
    record->layout = layout;
    return true;
}

// Adds a key with the value none.
static bool add_key(Value *value, const Key *key) {
    assert(value_is_unique(*value));
    Record *record = value->as.record;
    if (!reserve_key(record))
        return false;
    RecordLayout *layout = record->layout;
    assert(layout->count == record->count);
    if (record->count == record->capacity) {
        record = ts_realloc(record, sizeof *record + layout->capacity * sizeof(Value));
        if (!record)
            return false;
        record->capacity = layout->capacity;
        value->as.record = record;
    }
    layout->keys[layout->count++] = (Key){ts_string_retain(key->name), key->hash};
    index_key(layout, record->count);
    record->values[record->count++] = NONE;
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
