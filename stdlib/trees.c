// Functions on trees and records.
#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"

typedef struct {
    Vm *vm;
    Value function;
    size_t count;
} LeafMapping;

static Value map_leaves(void *context, const Value *leaves) {
    const LeafMapping *mapping = context;
    if (leaves[0].kind == VALUE_NONE)
        return NONE;
    return vm_call(mapping->vm, mapping->function, leaves, mapping->count);
}

// The signature is `(tree, f, ...more)`, but the function is whichever argument comes last.
static Value nth_argument(const Invocation *call, size_t i) {
    if (i < 2)
        return call->args[i];
    return call->args[2].as.tuple->items[i - 2];
}

static bool list_trees(const Invocation *call, size_t count, Leaves *trees) {
    for (size_t i = 0; i < count; i++)
        if (!leaves_push(trees, nth_argument(call, i)))
            return false;
    return true;
}

static Value builtin_tree_map(Invocation *call) {
    size_t count = call->args[2].as.tuple->count + 1;
    LeafMapping mapping = {.vm = call->vm, .function = nth_argument(call, count), .count = count};
    if (!value_is_function(mapping.function))
        return value_fail("the last argument must be a function, got %s%s", VALUE_DESCRIBE(mapping.function),
                          value_is_function(call->args[0]) ? HINT "the trees come first: `tree_map(tree, f)`" : "");
    Leaves trees;
    leaves_init(&trees);
    Value result = FAILED;
    if (list_trees(call, count, &trees))
        result = tree_map_many(trees.items, trees.count, map_leaves, &mapping);
    leaves_free(&trees);
    return result;
}

static Value tuple_without_nones(const Leaves *leaves) {
    Value tuple = tuple_new(0);
    for (size_t i = 0; i < leaves->count; i++)
        if (leaves->items[i].kind != VALUE_NONE && !tuple_push(&tuple, value_retain(leaves->items[i])))
            return value_abandon(tuple);
    return tuple;
}

static Value builtin_leaves(Invocation *call) {
    Leaves leaves;
    leaves_init(&leaves);
    Value tuple = FAILED;
    if (tree_flatten(call->args[0], &leaves))
        tuple = tuple_without_nones(&leaves);
    leaves_free(&leaves);
    return tuple;
}

static Value builtin_flatten_tree(Invocation *call) {
    return tree_flatten_named(call->args[0]);
}

// A module's public names can be listed as a record's keys can.
static const Record *arg_keyed(const Invocation *call, int i) {
    if (call->args[i].kind == VALUE_MODULE)
        return call->args[i].as.record;
    return arg_record(call, i);
}

static Value builtin_keys(Invocation *call) {
    const Record *record = arg_keyed(call, 0);
    if (!record)
        return FAILED;
    Tensor *keys = ts_new(ts_strong(TS_STR), TS_SHAPE((int64_t)record->count));
    if (!keys)
        return FAILED;
    for (size_t i = 0; i < record->count; i++)
        ((String **)(void *)keys->data)[i] = ts_string_retain(record_key(record, i));
    return value_tensor(keys);
}

static Value builtin_values(Invocation *call) {
    const Record *record = arg_keyed(call, 0);
    if (!record)
        return FAILED;
    return tuple_copy(record->values, record->count);
}

static Value builtin_items(Invocation *call) {
    const Record *record = arg_keyed(call, 0);
    if (!record)
        return FAILED;
    Value items = tuple_new(record->count);
    if (value_failed(items))
        return FAILED;
    for (size_t i = 0; i < record->count; i++) {
        Value pair = TUPLE_OF(value_string(record_key(record, i)), value_retain(record->values[i]));
        if (!tuple_fill(items, i, pair))
            return FAILED;
    }
    return items;
}

static bool check_key(Value key, size_t position, String **name) {
    if (!value_is_string(key))
        return ts_fail("a key must be a string, but item %zu has %s", position, VALUE_DESCRIBE(key));
    return value_to_string(key, name);
}

static bool add_pair(Value *record, Value pair, size_t position) {
    int64_t length;
    if (!sequence_length(pair, &length) || length != 2)
        return ts_fail("each of `pairs` must be a key and a value, but item %zu is %s", position, VALUE_DESCRIBE(pair));
    Value key = sequence_item(pair, 0);
    if (value_failed(key))
        return false;
    String *name;
    bool ok = check_key(key, position, &name);
    if (ok)
        ok = record_set_string(record, name, sequence_item(pair, 1));
    value_release(key);
    return ok;
}

static Value builtin_record(Invocation *call) {
    const Tuple *pairs = arg_sequence(call, 0);
    if (!pairs)
        return FAILED;
    Value record = record_new();
    if (value_failed(record))
        return FAILED;
    for (size_t i = 0; i < pairs->count; i++)
        if (!add_pair(&record, pairs->items[i], i))
            return value_abandon(record);
    return record;
}

static Value builtin_has(Invocation *call) {
    const Record *record = arg_keyed(call, 0);
    String *key;
    if (!record || !arg_string(call, 1, &key))
        return FAILED;
    return value_bool(layout_find(record->layout, ts_string_bytes(key), ts_string_length(key)) >= 0);
}

// A record with these strings as its keys, to look them up in.
static Value key_set(const Value *keys, size_t count) {
    Value set = record_new();
    if (value_failed(set))
        return FAILED;
    for (size_t k = 0; k < count; k++) {
        String *key;
        if (!value_to_string(keys[k], &key) || !record_set_string(&set, key, NONE))
            return value_abandon(set);
    }
    return set;
}

// One key, or a sequence of them. NULL on failure.
static const RecordLayout *arg_key_set(Invocation *call, int i) {
    const Value *keys = &call->args[i];
    size_t count = 1;
    if (!value_is_string(call->args[i])) {
        const Tuple *list = arg_sequence(call, i);
        if (!list)
            return NULL;
        keys = list->items;
        count = list->count;
    }
    Value set = key_set(keys, count);
    if (!invocation_keep(call, set))
        return NULL;
    return set.as.record->layout;
}

static Value builtin_omit(Invocation *call) {
    const Record *record = arg_record(call, 0);
    if (!record)
        return FAILED;
    const RecordLayout *omitted = arg_key_set(call, 1);
    if (!omitted)
        return FAILED;
    Value result = record_new();
    for (size_t i = 0; i < record->count; i++) {
        const Key *key = &record->layout->keys[i];
        if (layout_find_key(omitted, key) >= 0)
            continue;
        if (!record_set_key(&result, key, value_retain(record->values[i])))
            return value_abandon(result);
    }
    return result;
}

static const LibraryRow rows[] = {
    {.signature = "tree_map(tree, f, ...more)",
     .function = builtin_tree_map,
     .doc = "A tree of `f` of each leaf; a none stays none. With several trees, as in `tree_map(a, b, f)`, the "
            "function comes last and gets a leaf of each. Their records are matched by key, and the result has the "
            "order of the first.",
     .example = "tree_map({w: [1, 2], b: 3}, {b: 30, w: 10}, (x, y) => x + y)",
     .result = "{w: [11, 12], b: 33}"},
    {.signature = "leaves(tree)",
     .function = builtin_leaves,
     .doc = "A tuple of the tree's leaves, depth first, without any nones.",
     .example = "leaves({a: 1, b: (2, none, [3])})",
     .result = "(1, 2, [3])"},
    {.signature = "flatten_tree(tree)",
     .function = builtin_flatten_tree,
     .doc = "A flat record of the tree's leaves, each under its keys and positions joined with dots.",
     .example = "flatten_tree({layers: ({w: 1}, {w: 2}), scale: 3})",
     .result = "{\"layers.0.w\": 1, \"layers.1.w\": 2, scale: 3}"},
    {.signature = "keys(r)",
     .function = builtin_keys,
     .doc = "A record's keys in their order, or a module's names, as a `str` vector.",
     .example = "keys({w: 1, b: 2})",
     .result = "[\"w\", \"b\"]"},
    {.signature = "values(r)",
     .function = builtin_values,
     .doc = "A tuple of a record's values, in the order of its keys.",
     .example = "values({w: [1, 2], b: 3})",
     .result = "([1, 2], 3)"},
    {.signature = "items(r)",
     .function = builtin_items,
     .doc = "A tuple of a record's `(key, value)` pairs.",
     .example = "items({w: 1, b: 2})",
     .result = "((\"w\", 1), (\"b\", 2))"},
    {.signature = "record(pairs)",
     .function = builtin_record,
     .doc = "A record from a sequence of `(key, value)` pairs. A repeated key keeps its first place and its last "
            "value.",
     .example = "record(((\"w\", 1), (\"b\", 2)))",
     .result = "{w: 1, b: 2}"},
    {.signature = "has(r, key)",
     .function = builtin_has,
     .doc = "Whether a record has the key.",
     .example = "has({w: 1}, \"b\")",
     .result = "false"},
    {.signature = "omit(r, keys)",
     .function = builtin_omit,
     .doc = "A record without one key, or a sequence of them. A key that is not there is ignored.",
     .example = "omit({x: 1, y: 2, z: 3}, [\"x\", \"z\"])",
     .result = "{y: 2}"},
};

const LibraryTopic trees_topic = LIBRARY_TOPIC("Trees and records", rows);
