// Functions on trees and records.
#include <stdio.h>
#include <string.h>

#include "interpreter/library/arguments.h"
#include "interpreter/values/container.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "interpreter/vm/vm.h"
#include "stdlib/topics.h"
#include "tensor/core/text/utf8.h"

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

// A tuple of a record's values if its keys are the numbers from 0 up, in any order. Otherwise the record, taken over.
static Value tuple_if_counted(Value record) {
    size_t count = record.as.record->count;
    Value tuple = tuple_new(count);
    for (size_t i = 0; i < count && !value_failed(tuple); i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        const Value *item = record_find(record.as.record, key);
        if (!item) {
            value_release(tuple);
            return record;
        }
        tuple.as.tuple->items[i] = value_retain(*item);
    }
    value_release(record);
    return tuple;
}

// Puts an entry of a flat record in `tree`. If its key has a dot, the tree only gets a place for it, and the rest of
// the key goes to the record in `groups` that is to fill that place.
static bool sort_entry(const String *key, Value value, Value *tree, Value *groups) {
    const char *bytes = ts_string_bytes(key);
    size_t length = ts_string_length(key);
    const char *dot = memchr(bytes, '.', length);
    size_t head = dot ? (size_t)(dot - bytes) : length;
    int64_t group = layout_find(groups->as.record->layout, bytes, head);
    bool is_taken = layout_find(tree->as.record->layout, bytes, head) >= 0;
    if (is_taken && (!dot || group < 0))
        return ts_fail("%s is both a whole key and the start of another", TS_QUOTE(bytes, head));
    if (!dot)
        return record_set_bytes(tree, bytes, length, value_retain(value));
    if (group < 0) {
        group = (int64_t)groups->as.record->count;
        if (!record_set_bytes(tree, bytes, head, NONE) || !record_set_bytes(groups, bytes, head, record_new()))
            return false;
    }
    return record_set_bytes(&groups->as.record->values[group], dot + 1, length - head - 1, value_retain(value));
}

static Value nest(const Record *flat, int depth) {
    if (depth >= TREE_MAX_DEPTH)
        return value_fail("the tree would be nested more than %d deep", TREE_MAX_DEPTH);
    Value tree = record_new();
    Value groups = record_new();
    bool ok = !value_failed(tree) && !value_failed(groups);
    for (size_t i = 0; ok && i < flat->count; i++)
        ok = ts_keep_going() && sort_entry(record_key(flat, i), flat->values[i], &tree, &groups);
    for (size_t i = 0; ok && i < groups.as.record->count; i++) {
        Value branch = nest(groups.as.record->values[i].as.record, depth + 1);
        ok = record_set_key(&tree, &groups.as.record->layout->keys[i], branch);
    }
    value_release(groups);
    if (!ok)
        return value_abandon(tree);
    return flat->count > 0 ? tuple_if_counted(tree) : tree;
}

static Value builtin_nest(Invocation *call) {
    const Record *flat = arg_record(call, 0);
    if (!flat)
        return FAILED;
    // That is what `flatten_tree` makes of a tree that is one leaf.
    if (flat->count == 1 && ts_string_length(record_key(flat, 0)) == 0)
        return value_retain(flat->values[0]);
    return nest(flat, 0);
}

static Value builtin_tabulate(Invocation *call) {
    int64_t count;
    if (!arg_int(call, 0, &count) || !arg_function(call, 1))
        return FAILED;
    if (count < 0)
        return arg_reject(call, 0, "at least 0");
    Value tuple = tuple_new((size_t)count);
    if (value_failed(tuple))
        return FAILED;
    for (int64_t i = 0; i < count; i++) {
        Value index = value_int(i);
        Value item = ts_keep_going() ? vm_call(call->vm, call->args[1], &index, 1) : FAILED;
        if (!tuple_fill(tuple, (size_t)i, item))
            return FAILED;
    }
    return tuple;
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

static Value builtin_get(Invocation *call) {
    const Record *record = arg_keyed(call, 0);
    String *key;
    if (!record || !arg_string(call, 1, &key))
        return FAILED;
    int64_t position = layout_find(record->layout, ts_string_bytes(key), ts_string_length(key));
    return value_retain(position < 0 ? call->args[2] : record->values[position]);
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
    if (omitted->count == 1) {
        int64_t position = layout_find_key(record->layout, omitted->keys);
        if (position < 0 || container_remove_key(call->args[0], (size_t)position))
            return value_take(&call->args[0]);
    }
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
    {.signature = "nest(flat)",
     .function = builtin_nest,
     .doc =
         "The inverse of `flatten_tree`: a tree from a record whose keys are paths joined with dots. Keys that count "
         "from 0, in any order, become a tuple.",
     .example = "nest({\"layers.1.w\": 2, \"layers.0.w\": 1, scale: 3})",
     .result = "{layers: ({w: 1}, {w: 2}), scale: 3}"},
    {.signature = "tabulate(n, f)",
     .function = builtin_tabulate,
     .doc = "The tuple `(f(0), …, f(n - 1))`. Unlike `map` over `range(n)`, it does not stack the results.",
     .example = "tabulate(3, i => range(i))",
     .result = "([], [0], [0, 1])"},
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
    {.signature = "get(r, key, default=none)",
     .function = builtin_get,
     .doc = "The value of a record's key, or `default` if it has no such key.",
     .example = "(get({w: 1}, \"w\"), get({w: 1}, \"b\", 0))",
     .result = "(1, 0)"},
    {.signature = "omit(r, keys)",
     .function = builtin_omit,
     .doc = "A record without one key, or a sequence of them. A key that is not there is ignored.",
     .example = "omit({x: 1, y: 2, z: 3}, [\"x\", \"z\"])",
     .result = "{y: 2}"},
};

const LibraryTopic trees_topic = LIBRARY_TOPIC("Trees and records", rows);
