// Walking, matching and rebuilding trees.
#include "interpreter/values/tree.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/graph/trace.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/reduce/reduce.h"

// Every walk calls this at each node. It also notices an interrupt, since shared branches can make a small value a vast
// tree.
static inline bool enter_node(int depth) {
    if (depth >= TREE_MAX_DEPTH)
        return ts_fail("a tree is nested more than %d deep", TREE_MAX_DEPTH);
    return ts_keep_going();
}

// A node of nones with the keys or the length of another.
static Value node_like(Value like) {
    if (like.kind == VALUE_TUPLE)
        return tuple_new(like.as.tuple->count);
    return record_with_layout(like.as.record->layout);
}

bool leaves_push(Leaves *leaves, Value value) {
    if (leaves->count == leaves->capacity) {
        Value *items = ts_alloc_array(2 * leaves->capacity, sizeof *items);
        if (!items)
            return false;
        memcpy(items, leaves->items, leaves->count * sizeof *items);
        if (leaves->items != leaves->first)
            ts_free(leaves->items);
        leaves->items = items;
        leaves->capacity *= 2;
    }
    leaves->items[leaves->count++] = value;
    return true;
}

void leaves_free(Leaves *leaves) {
    if (leaves->items != leaves->first)
        ts_free(leaves->items);
    leaves_init(leaves);
}

static bool flatten(Value tree, Leaves *leaves, int depth) {
    if (tree_is_leaf(tree))
        return leaves_push(leaves, tree);
    if (!enter_node(depth))
        return false;
    size_t count;
    const Value *children = tree_children(tree, &count);
    for (size_t i = 0; i < count; i++)
        if (!flatten(children[i], leaves, depth + 1))
            return false;
    return true;
}

bool tree_flatten(Value tree, Leaves *leaves) {
    return flatten(tree, leaves, 0);
}

// The path from the root to a node, as a list that lives on the C stack of a walk. The root's is NULL.
typedef struct PathStep {
    const struct PathStep *parent;
    Value node;
    size_t child;
} PathStep;

static void write_path(Sink *out, const PathStep *step) {
    if (!step)
        return;
    write_path(out, step->parent);
    if (step->parent)
        ts_sink_byte(out, '.');
    if (step->node.kind == VALUE_TUPLE)
        ts_sink_int(out, (int64_t)step->child);
    else
        ts_sink_element(out, TS_STR, &step->node.as.record->layout->keys[step->child].name);
}

// It is not inlined, which would add its buffers to each frame of a deep walk.
__attribute__((noinline)) static void describe_path(const PathStep *step, TreePath *path) {
    Sink text = {0};
    write_path(&text, step);
    const char *bytes = text.data ? text.data : "";
    snprintf(path->text, sizeof path->text, "%.*s", (int)sizeof path->text - 1, TS_ESCAPE(bytes, text.length));
    ts_sink_free(&text);
}

// At least one of the two must be a tuple or a record.
static inline bool same_kind_and_length(Value a, Value b) {
    if (a.kind != b.kind)
        return false;
    size_t a_count, b_count;
    tree_children(a, &a_count);
    tree_children(b, &b_count);
    return a_count == b_count;
}

static const Key *key_not_in(Value record, Value other) {
    for (size_t i = 0; i < record.as.record->count; i++)
        if (!tree_matching_child(other, record, i))
            return &record.as.record->layout->keys[i];
    return NULL;
}

__attribute__((cold, noinline)) static bool fail_mismatch(Value tree, Value like, const PathStep *step) {
    TreePath path;
    describe_path(step, &path);
    const char *at = step ? " at " : "";
    if (tree.kind != VALUE_RECORD || like.kind != VALUE_RECORD)
        return ts_fail("the trees differ%s%s: one has %s and the other %s", at, path.text, VALUE_DESCRIBE(like),
                       VALUE_DESCRIBE(tree));
    const Key *key = key_not_in(like, tree);
    if (!key)
        key = key_not_in(tree, like);
    assert(key);
    return ts_fail("the trees differ%s%s: only one has the key %s", at, path.text,
                   TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
}

static bool has_optional_key(Value node) {
    return node.kind == VALUE_RECORD && record_find(node.as.record, OPTIONAL_KEY);
}

// Whether two records are of one length but for the optional key, which only one has.
static bool differ_by_optional_key(Value a, Value b) {
    if (a.kind != VALUE_RECORD || b.kind != VALUE_RECORD)
        return false;
    return a.as.record->count - has_optional_key(a) == b.as.record->count - has_optional_key(b);
}

static bool flatten_like(Value tree, Value like, Leaves *leaves, const PathStep *parent, int depth) {
    if (tree_is_leaf(like)) {
        if (!tree_is_leaf(tree))
            return fail_mismatch(tree, like, parent);
        return leaves_push(leaves, tree);
    }
    bool is_none = tree.kind == VALUE_NONE;
    if (!is_none && !same_kind_and_length(tree, like) && !differ_by_optional_key(tree, like))
        return fail_mismatch(tree, like, parent);
    if (!enter_node(depth))
        return false;
    size_t count;
    const Value *children = tree_children(like, &count);
    for (PathStep step = {parent, like, 0}; step.child < count; step.child++) {
        const Value *match = is_none ? &tree : tree_matching_child(tree, like, step.child);
        if (!match && like.kind == VALUE_RECORD && record_key_is_optional(like.as.record, step.child))
            match = &children[step.child];
        if (!match)
            return fail_mismatch(tree, like, parent);
        if (!flatten_like(*match, children[step.child], leaves, &step, depth + 1))
            return false;
    }
    return true;
}

bool tree_flatten_like(Value tree, Value like, Leaves *leaves) {
    return flatten_like(tree, like, leaves, NULL, 0);
}

static Value map(Value tree, Value (*function)(void *context, Value leaf), void *context, int depth) {
    if (tree_is_leaf(tree))
        return function(context, tree);
    if (!enter_node(depth))
        return FAILED;
    Value result = node_like(tree);
    if (value_failed(result))
        return FAILED;
    size_t count;
    const Value *children = tree_children(tree, &count);
    Value *mapped = tree_children(result, &count);
    for (size_t i = 0; i < count; i++) {
        mapped[i] = map(children[i], function, context, depth + 1);
        if (value_failed(mapped[i]))
            return value_abandon(result);
    }
    return result;
}

Value tree_map(Value tree, Value (*function)(void *context, Value leaf), void *context) {
    return map(tree, function, context, 0);
}

static Value next_leaf(void *context, Value old) {
    (void)old;
    const Value **next = context;
    Value leaf = **next;
    ++*next;
    return value_retain(leaf);
}

Value tree_unflatten(Value like, const Value *leaves) {
    return map(like, next_leaf, &leaves, 0);
}

// Lists the leaves of each tree in turn, all in the order of the first.
static bool flatten_all(const Value *trees, size_t count, Leaves *all) {
    if (!tree_flatten(trees[0], all))
        return false;
    for (size_t t = 1; t < count; t++)
        if (!tree_flatten_like(trees[t], trees[0], all))
            return false;
    return true;
}

// Lists the leaf that each tree has at a position. `all` is from flatten_all, and each tree has `width` leaves.
static bool gather_position(const Leaves *all, size_t width, size_t position, Leaves *matched) {
    matched->count = 0;
    for (size_t i = position; i < all->count; i += width)
        if (!leaves_push(matched, all->items[i]))
            return false;
    return true;
}

Value tree_map_many(const Value *trees, size_t count, Value (*function)(void *context, const Value *leaves),
                    void *context) {
    assert(count > 0);
    Leaves all;
    leaves_init(&all);
    if (!flatten_all(trees, count, &all)) {
        leaves_free(&all);
        return FAILED;
    }

    // Each result takes the place of the first tree's leaf, so the first `done` items of the list are owned.
    Leaves matched;
    leaves_init(&matched);
    size_t width = all.count / count;
    size_t done = 0;
    while (done < width && gather_position(&all, width, done, &matched)) {
        Value mapped = function(context, matched.items);
        if (value_failed(mapped))
            break;
        all.items[done++] = mapped;
    }
    Value result = FAILED;
    if (done == width)
        result = tree_unflatten(trees[0], all.items);
    value_release_all(all.items, done);
    leaves_free(&matched);
    leaves_free(&all);
    return result;
}

typedef bool (*LeafVisitor)(void *context, Value leaf, const PathStep *step);

// Visits each leaf with its path, until the visitor gives false.
static bool walk(Value tree, LeafVisitor visit, void *context, const PathStep *parent, int depth) {
    if (tree_is_leaf(tree))
        return visit(context, tree, parent);
    if (!enter_node(depth))
        return false;
    size_t count;
    const Value *children = tree_children(tree, &count);
    for (PathStep step = {parent, tree, 0}; step.child < count; step.child++)
        if (!walk(children[step.child], visit, context, &step, depth + 1))
            return false;
    return true;
}

static bool add_named(void *context, Value leaf, const PathStep *step) {
    Value *record = context;
    Sink text = {0};
    write_path(&text, step);
    String *name = ts_sink_finish(&text);
    if (!name)
        return false;
    size_t old_count = record->as.record->count;
    bool ok = record_set_string(record, name, value_retain(leaf));
    if (ok && record->as.record->count == old_count)
        ok = ts_fail("two leaves of the tree would both be named %s", TS_QUOTE(name->bytes, name->length));
    ts_string_release(name);
    return ok;
}

Value tree_flatten_named(Value tree) {
    Value record = record_new();
    if (value_failed(record))
        return FAILED;
    if (!walk(tree, add_named, &record, NULL, 0))
        return value_abandon(record);
    return record;
}

typedef struct {
    size_t remaining;
    TreePath path;
} PathSearch;

static bool stop_at_position(void *context, Value leaf, const PathStep *step) {
    (void)leaf;
    PathSearch *search = context;
    if (search->remaining > 0) {
        search->remaining--;
        return true;
    }
    describe_path(step, &search->path);
    return false;
}

TreePath tree_path(Value tree, size_t position) {
    PathSearch search = {.remaining = position};
    walk(tree, stop_at_position, &search, NULL, 0);
    return search.path;
}

static bool force_leaf(void *context, Value leaf, const PathStep *step) {
    (void)context;
    (void)step;
    if (leaf.kind != VALUE_TENSOR || leaf.as.tensor->symbolic)
        return true;
    return ts_force(leaf.as.tensor);
}

bool tree_force(Value tree) {
    return walk(tree, force_leaf, NULL, NULL, 0);
}

// Takes a child over, and puts it in the node, which is copied first if the child is a new one and the node is shared.
static bool replace_child(Value *node, size_t position, Value child) {
    if (value_failed(child))
        return false;
    size_t count;
    if (value_is_identical(child, tree_children(*node, &count)[position])) {
        value_release(child);
        return true;
    }
    if (!tree_own(node)) {
        value_release(child);
        return false;
    }
    value_replace(&tree_children(*node, &count)[position], child);
    return true;
}

// Copies only the nodes that lead to a tensor with a history. Nodes below TREE_MAX_DEPTH are left as they are, so that
// a variable can hold a long linked list.
static Value detach(Value tree, int depth) {
    if (tree.kind == VALUE_TENSOR)
        return value_tensor(tensor_without_history(tree.as.tensor));
    Value result = value_retain(tree);
    if (tree_is_leaf(tree) || depth >= TREE_MAX_DEPTH)
        return result;
    size_t count;
    const Value *children = tree_children(tree, &count);
    assert(tree.as.object->detached <= count);
    for (size_t i = tree.as.object->detached; i < count; i++) {
        if (!value_is_counted(children[i]))
            continue;
        if (!ts_keep_going() || !replace_child(&result, i, detach(children[i], depth + 1)))
            return value_abandon(result);
    }
    result.as.object->detached = (uint32_t)ts_min((int64_t)count, UINT32_MAX);
    return result;
}

Value tree_detach(Value tree) {
    return detach(tree, 0);
}

// A leaf that is none in every tree stays none.
static Value stack_leaves(void *context, const Value *leaves) {
    size_t count = *(size_t *)context;
    for (size_t i = 0; i < count; i++)
        if (leaves[i].kind != VALUE_NONE)
            return sequence_stack(leaves, count);
    return NONE;
}

Value tree_stack(const Value *trees, size_t count) {
    if (count == 0)
        return sequence_stack(trees, 0);
    return tree_map_many(trees, count, stack_leaves, &count);
}

bool table_length(Value value, int64_t *length) {
    if (value.kind != VALUE_RECORD || value.as.record->count == 0)
        return false;
    for (size_t i = 0; i < value.as.record->count; i++) {
        Value column = value.as.record->values[i];
        if (column.kind != VALUE_TENSOR || ts_rank(column.as.tensor) == 0)
            return false;
        if (i > 0 && ts_dim(column.as.tensor, 0) != *length)
            return false;
        *length = ts_dim(column.as.tensor, 0);
    }
    return true;
}

// It leaves temporaries.
static bool elements_match(Tensor *x, Tensor *y, const TensorTest *test, bool *equal) {
    if (!ts_trace_need_length(x) || !ts_trace_need_length(y))
        return false;
    *equal = ts_shape_equal(&x->shape, &y->shape);
    if (!*equal || x->size == 0)
        return true;
    *equal = x->dtype == y->dtype || (ts_is_number(x->dtype) && ts_is_number(y->dtype));
    if (!*equal)
        return true;
    Tensor *each;
    if (test && ts_is_number(x->dtype))
        each = ts_tmp(test->compare(test->context, x, y));
    else
        each = ts_tmp(ts_equal(x, y));
    Tensor *all = ts_tmp(ts_all(each, TS_EVERY_AXIS, false));
    *equal = false;
    if (!ts_force(all))
        return false;
    *equal = *all->data;
    return true;
}

static bool tensors_match(Value a, Value b, const TensorTest *test, bool *equal) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(value_to_tensor(a));
    Tensor *y = ts_tmp(value_to_tensor(b));
    *equal = false;
    bool ok = false;
    if (x && y)
        ok = elements_match(x, y, test, equal);
    ts_tmp_end(mark, NULL);
    return ok;
}

static bool trees_match(Value a, Value b, const TensorTest *test, bool *equal, int depth) {
    if (value_is_tensor(a) && value_is_tensor(b))
        return tensors_match(a, b, test, equal);
    if (tree_is_leaf(a)) {
        *equal = value_is_identical(a, b);
        return true;
    }
    *equal = same_kind_and_length(a, b);
    if (!*equal)
        return true;
    if (!enter_node(depth))
        return false;
    size_t count;
    const Value *children = tree_children(a, &count);
    for (size_t i = 0; i < count && *equal; i++) {
        const Value *other = tree_matching_child(b, a, i);
        if (!other)
            *equal = false;
        else if (!trees_match(children[i], *other, test, equal, depth + 1))
            return false;
    }
    return true;
}

bool tree_equal(Value a, Value b, bool *equal) {
    return trees_match(a, b, NULL, equal, 0);
}

bool tree_equal_by(Value a, Value b, const TensorTest *test, bool *equal) {
    return trees_match(a, b, test, equal, 0);
}
