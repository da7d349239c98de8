// Records: values under keys, in the order in which the keys were added.
//
// The keys are kept apart from the values, in a RecordLayout. Records with the same keys in the same order usually
// share one, so comparing layouts' addresses is a quick first test.
#ifndef INTERPRETER_VALUES_RECORD_H
#define INTERPRETER_VALUES_RECORD_H

#include <assert.h>
#include <string.h>

#include "interpreter/values/value.h"

typedef struct {
    String *name;
    uint32_t hash;
    uint32_t serial; // in a layout: it grows along the keys, by 1 except where one has been removed
} Key;

struct RecordLayout {
    size_t refs;
    size_t count, capacity; // the capacity of `storage`
    uint32_t *slots;        // a hash table of twice `capacity` entries, each a key's serial plus 1, or 0
    Key *keys;              // in `storage`; removing a key moves the nearer end inwards
    Key storage[];
};

struct Record {
    Object object;
    RecordLayout *layout;
    size_t count, capacity; // both count from `values`
    Value *values;          // in `storage`, as the keys are
    Value storage[];
};

// An empty record.
Value record_new(void);

// A record of nones with the keys of another, for its maker to fill in.
Value record_with_layout(RecordLayout *layout);

// Sets a key or adds it, as tuple_push adds an item: it takes `value` over, and fails if either value is FAILED.
bool record_set(Value *record, const char *key, Value value);
bool record_set_bytes(Value *record, const char *key, size_t length, Value value);
bool record_set_string(Value *record, String *key, Value value);
bool record_set_key(Value *record, const Key *key, Value value);

// Takes the values over: RECORD_OF({"ok", value_bool(true)}, {"value", result}).
typedef struct {
    const char *key;
    Value value;
} RecordEntry;
Value record_of(const RecordEntry *entries, size_t count);
#define RECORD_OF(...) \
    record_of((const RecordEntry[]){__VA_ARGS__}, sizeof((const RecordEntry[]){__VA_ARGS__}) / sizeof(RecordEntry))

// It borrows the name.
Key key_of(String *name);

// The position of a key, or -1.
int64_t layout_find(const RecordLayout *layout, const char *bytes, size_t length);
int64_t layout_find_key(const RecordLayout *layout, const Key *key);
void layout_release(RecordLayout *layout);

// A key's value, borrowed, or NULL. It records no error.
Value *record_find(Record *record, const char *key);

static inline String *record_key(const Record *record, size_t position) {
    assert(position < record->count);
    return record->layout->keys[position].name;
}

// Adam gains this key only once it has a use for it, since most steps would pay for carrying it. So that programs need
// not know, variables, `restore` and functions of several trees let it come and go. Its value is a flat record of
// counts.
#define OPTIONAL_KEY "_skipped"

static inline bool record_key_is_optional(const Record *record, size_t position) {
    return strcmp(ts_string_bytes(record_key(record, position)), OPTIONAL_KEY) == 0;
}

// Fails with a message that lists the keys that there are, and the nearest; if none is near, it ends with `hint`.
Value record_fail_missing(const Record *record, const char *what, const char *bytes, size_t length, const char *hint);

// Replaces `*record` by one that is unique, before changing its values.
bool record_own(Value *record);

// The rest changes the keys in place, and cannot fail. The caller must be free to change the record and its layout.

bool record_has_room(const Record *record);
// Adds a key with the value none, where there is room.
void record_add_key(Record *record, const Key *key);
// Gives up an entry, and the references to its name and its value.
Value record_remove(Record *record, size_t position, Key *key);
// Undoes that, or record_add_key.
void record_put_back(Record *record, size_t position, Key key, Value value);
void record_remove_last(Record *record);

#endif
