// Setting variables from the named tensors of a checkpoint: all of them, or none.
#include "interpreter/values/ref.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/checkpoint.h"
#include "tensor/core/utf8.h"

typedef struct {
    Record *tensors;
    Value updates; // a tuple of each new value, followed by its variable
} Restorer;

// The stored value for a part of a variable that now holds `like`.
static Value fetch(const Restorer *restorer, Value like, Sink *name, bool nested, int depth) {
    if (depth > TREE_MAX_DEPTH)
        return value_fail("a variable is nested more than %d deep", TREE_MAX_DEPTH);
    if (!ts_sink_ok(name))
        return FAILED;
    if (tree_is_leaf(like)) {
        const char *bytes = !nested ? CHECKPOINT_LONE_NAME : name->length ? name->data : "";
        size_t length = nested ? name->length : strlen(CHECKPOINT_LONE_NAME);
        int64_t position = layout_find(restorer->tensors->layout, bytes, length);
        if (position >= 0)
            return value_retain(restorer->tensors->values[position]);
        return like.kind == VALUE_NONE && depth > 0
                   ? NONE
                   : record_fail_missing(restorer->tensors, "the file", bytes, length, "");
    }
    size_t count, stem = name->length;
    const Value *children = tree_children(like, &count);
    Value node = like.kind == VALUE_TUPLE ? tuple_new(count) : record_with_layout(like.as.record->layout);
    for (size_t i = 0; !value_failed(node) && i < count; i++) {
        checkpoint_extend_name(name, nested, like, i);
        Value *child = &tree_children(node, &count)[i];
        if (value_failed(*child = fetch(restorer, children[i], name, true, depth + 1)))
            value_replace(&node, FAILED);
        name->length = stem;
    }
    return node;
}

static bool plan_variable(Restorer *restorer, Value variable, Sink *name, bool nested) {
    const Ref *ref = variable.as.ref;
    Value stored = fetch(restorer, ref->value, name, nested, 0);
    Value prepared = value_failed(stored) ? FAILED : ref_prepare(ref, stored);
    if (value_failed(prepared) && !value_failed(stored) && nested)
        ts_error_prefix("%s: ", TS_QUOTE(name->data, name->length));
    value_release(stored);
    return tuple_push(&restorer->updates, prepared) && tuple_push(&restorer->updates, value_retain(variable));
}

static bool plan_named(Restorer *restorer, Value variable, const String *own_name) {
    Sink name = {0};
    ts_sink_write(&name, ts_string_bytes(own_name), ts_string_length(own_name));
    bool ok = plan_variable(restorer, variable, &name, true);
    ts_sink_free(&name);
    return ok;
}

static bool plan(Restorer *restorer, Value node, Sink *path, int depth) {
    String *name;
    if (depth > TREE_MAX_DEPTH)
        return ts_fail("the target is nested more than %d deep", TREE_MAX_DEPTH);
    if (node.kind == VALUE_REF && node.as.ref->name.kind != VALUE_NONE)
        return value_to_string(node.as.ref->name, &name) && plan_named(restorer, node, name);
    if (node.kind == VALUE_REF)
        return plan_variable(restorer, node, path, depth > 0);
    if (tree_is_leaf(node))
        return (node.kind == VALUE_NONE && depth > 0) ||
               ts_fail("the target must be a variable or a tree of variables, but it has %s" HINT
                       "`load` gives the file as a value",
                       VALUE_DESCRIBE(node));
    size_t count, stem = path->length;
    const Value *children = tree_children(node, &count);
    for (size_t i = 0; i < count; i++) {
        checkpoint_extend_name(path, depth > 0, node, i);
        if (!plan(restorer, children[i], path, depth + 1))
            return false;
        path->length = stem;
    }
    return true;
}

bool checkpoint_restore(Value tensors, Value target, const String *name) {
    Restorer restorer = {tensors.as.record, tuple_new(0)};
    Sink path = {0};
    bool ok = !value_failed(restorer.updates) &&
              (name ? plan_named(&restorer, target, name) : plan(&restorer, target, &path, 0));
    for (size_t i = 0; ok && i < restorer.updates.as.tuple->count; i += 2) {
        Value *update = &restorer.updates.as.tuple->items[i];
        value_replace(&update[1].as.ref->value, value_take(&update[0]));
    }
    ts_sink_free(&path);
    value_release(restorer.updates);
    return ok;
}
