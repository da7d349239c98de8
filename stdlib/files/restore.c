// Setting variables from the named tensors of a checkpoint: all of them, or none.
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/files/checkpoint.h"
#include "tensor/core/text/utf8.h"

typedef struct {
    Record *tensors;
    Value updates; // a tuple of each new value, followed by its variable
} Restorer;

static Value fetch_leaf(const Restorer *restorer, const char *name, size_t length, bool may_be_missing) {
    int64_t position = layout_find(restorer->tensors->layout, name, length);
    if (position >= 0)
        return value_retain(restorer->tensors->values[position]);
    if (may_be_missing)
        return NONE;
    return record_fail_missing(restorer->tensors, "the file", name, length, "");
}

// Gives a record, whose name is in `name`, the optional key if the file has it.
static bool fetch_optional(const Restorer *restorer, Value *node, Sink *name, bool nested) {
    size_t stem = name->length;
    ts_sink_printf(name, "%s" OPTIONAL_KEY ".", nested ? "." : "");
    Value counts = ts_sink_ok(name) ? record_new() : FAILED;
    bool ok = !value_failed(counts);
    for (size_t i = 0; ok && i < restorer->tensors->count; i++) {
        const String *key = record_key(restorer->tensors, i);
        if (ts_string_length(key) >= name->length && memcmp(key->bytes, name->data, name->length) == 0)
            ok = record_set_bytes(&counts, key->bytes + name->length, key->length - name->length,
                                  value_retain(restorer->tensors->values[i]));
    }
    name->length = stem;
    if (ok && counts.as.record->count > 0)
        return record_set(node, OPTIONAL_KEY, counts);
    value_release(counts);
    return ok;
}

static Value fetch(const Restorer *restorer, Value like, Sink *name, bool nested, int depth);

static Value fetch_record(const Restorer *restorer, Value like, Sink *name, bool nested, int depth) {
    const Record *fields = like.as.record;
    size_t stem = name->length;
    Value node = record_new();
    for (size_t i = 0; i < fields->count; i++) {
        if (record_key_is_optional(fields, i))
            continue;
        checkpoint_extend_name(name, nested, like, i);
        Value child = fetch(restorer, fields->values[i], name, true, depth + 1);
        name->length = stem;
        if (!record_set_key(&node, &fields->layout->keys[i], child))
            return value_abandon(node);
    }
    // Only an optimiser has the key, and searching the file for every record would take quadratic time.
    if (record_find(like.as.record, "method") && !fetch_optional(restorer, &node, name, nested))
        return value_abandon(node);
    return node;
}

// The stored value for a part of a variable that now holds `like`.
static Value fetch(const Restorer *restorer, Value like, Sink *name, bool nested, int depth) {
    if (depth > TREE_MAX_DEPTH)
        return value_fail("a variable is nested more than %d deep", TREE_MAX_DEPTH);
    if (!ts_sink_ok(name))
        return FAILED;
    if (tree_is_leaf(like)) {
        // Nothing is saved for a none inside a tree.
        bool may_be_missing = like.kind == VALUE_NONE && depth > 0;
        if (!nested)
            return fetch_leaf(restorer, CHECKPOINT_LONE_NAME, strlen(CHECKPOINT_LONE_NAME), may_be_missing);
        return fetch_leaf(restorer, name->length > 0 ? name->data : "", name->length, may_be_missing);
    }
    if (like.kind == VALUE_RECORD)
        return fetch_record(restorer, like, name, nested, depth);
    size_t stem = name->length;
    Value node = tuple_new(like.as.tuple->count);
    for (size_t i = 0; !value_failed(node) && i < like.as.tuple->count; i++) {
        checkpoint_extend_name(name, nested, like, i);
        Value child = fetch(restorer, like.as.tuple->items[i], name, true, depth + 1);
        name->length = stem;
        if (!tuple_fill(node, i, child))
            return FAILED;
    }
    return node;
}

static bool plan_variable(Restorer *restorer, Value variable, Sink *name, bool nested) {
    const Ref *ref = variable.as.ref;
    Value stored = fetch(restorer, ref->value, name, nested, 0);
    if (value_failed(stored))
        return false;
    Value prepared = ref_prepare(ref, stored);
    value_release(stored);
    if (value_failed(prepared) && nested)
        ts_error_prefix("%s: ", TS_QUOTE(name->data, name->length));
    if (!tuple_push(&restorer->updates, prepared))
        return false;
    return tuple_push(&restorer->updates, value_retain(variable));
}

static bool plan_named(Restorer *restorer, Value variable, const String *own_name) {
    Sink name = {0};
    ts_sink_write(&name, ts_string_bytes(own_name), ts_string_length(own_name));
    bool ok = plan_variable(restorer, variable, &name, true);
    ts_sink_free(&name);
    return ok;
}

static bool plan_leaf(Restorer *restorer, Value leaf, Sink *path, bool nested) {
    if (leaf.kind == VALUE_NONE && nested)
        return true;
    if (leaf.kind != VALUE_REF)
        return ts_fail("the target must be a variable or a tree of variables, but it has %s" HINT
                       "`load` gives the file as a value",
                       VALUE_DESCRIBE(leaf));
    if (leaf.as.ref->name.kind == VALUE_NONE)
        return plan_variable(restorer, leaf, path, nested);
    String *name;
    if (!value_to_string(leaf.as.ref->name, &name))
        return false;
    return plan_named(restorer, leaf, name);
}

static bool plan(Restorer *restorer, Value node, Sink *path, int depth) {
    if (depth > TREE_MAX_DEPTH)
        return ts_fail("the target is nested more than %d deep", TREE_MAX_DEPTH);
    if (tree_is_leaf(node))
        return plan_leaf(restorer, node, path, depth > 0);
    size_t stem = path->length;
    size_t count;
    const Value *children = tree_children(node, &count);
    for (size_t i = 0; i < count; i++) {
        checkpoint_extend_name(path, depth > 0, node, i);
        if (!plan(restorer, children[i], path, depth + 1))
            return false;
        path->length = stem;
    }
    return true;
}

// Everything that can fail was done in planning.
static void apply_updates(Tuple *updates) {
    assert(updates->count % 2 == 0);
    for (size_t i = 0; i < updates->count; i += 2) {
        Ref *variable = updates->items[i + 1].as.ref;
        value_replace(&variable->value, value_take(&updates->items[i]));
    }
}

bool checkpoint_restore(Value tensors, Value target, const String *name) {
    Restorer restorer = {tensors.as.record, tuple_new(0)};
    if (value_failed(restorer.updates))
        return false;
    Sink path = {0};
    bool ok = name ? plan_named(&restorer, target, name) : plan(&restorer, target, &path, 0);
    if (ok)
        apply_updates(restorer.updates.as.tuple);
    ts_sink_free(&path);
    value_release(restorer.updates);
    return ok;
}
