// Walking, matching and rebuilding trees.
#include "interpreter/values/tree.h"

#include <stdio.h>
#include <string.h>

#include "tensor/core/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/elementwise/elementwise.h"
#include "tensor/ops/reduce/reduce.h"

// Shared branches can make a small value a vast tree, so every walk is also a safe point.
static inline bool descend(int depth) {
    return (depth < TREE_MAX_DEPTH || ts_fail("a tree is nested more than %d deep", TREE_MAX_DEPTH)) && ts_keep_going();
}

// A node of nones with the keys or the length of another.
static Value node_like(Value like) {
    return like.kind == VALUE_TUPLE ? tuple_new(like.as.tuple->count) : record_with_layout(like.as.record->layout);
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
    size_t count;
    const Value *children = tree_children(tree, &count);
    bool ok = descend(depth);
    for (size_t i = 0; ok && i < count; i++)
        ok = flatten(children[i], leaves, depth + 1);
    return ok;
}

bool tree_flatten(Value tree, Leaves *leaves) {
    return flatten(tree, leaves, 0);
}

// The way from the root to a node, as a list that lives on the stack of a walk.
typedef struct PathStep {
    const struct PathStep *before;
    Value node;
    size_t child;
} PathStep;

static void write_path(Sink *out, const PathStep *step) {
    if (!step)
        return;
    write_path(out, step->before);
    if (step->before)
        ts_sink_byte(out, '.');
    if (step->node.kind == VALUE_TUPLE)
        ts_sink_int(out, (int64_t)step->child);
    else
        ts_sink_element(out, TS_STR, &step->node.as.record->layout->keys[step->child].name);
}

__attribute__((noinline)) static void describe_path(const PathStep *step, TreePath *path) {
    Sink text = {0};
    write_path(&text, step);
    snprintf(path->text, sizeof path->text, "%.*s", (int)sizeof path->text - 1,
             TS_ESCAPE(text.data ? text.data : "", text.length));
    ts_sink_free(&text);
}

static inline bool same_kind_and_length(Value a, Value b) {
    return a.kind == b.kind &&
           (a.kind == VALUE_TUPLE ? a.as.tuple->count == b.as.tuple->count : a.as.record->count == b.as.record->count);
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
    const Key *key = key_not_in(like, tree) ? key_not_in(like, tree) : key_not_in(tree, like);
    return ts_fail("the trees differ%s%s: only one has the key %s", at, path.text,
                   TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
}

static bool flatten_like(Value tree, Value like, Leaves *leaves, const PathStep *before, int depth) {
    if (tree_is_leaf(like))
        return tree_is_leaf(tree) ? leaves_push(leaves, tree) : fail_mismatch(tree, like, before);
    if (tree.kind != VALUE_NONE && !same_kind_and_length(tree, like))
        return fail_mismatch(tree, like, before);
    size_t count;
    const Value *children = tree_children(like, &count);
    bool ok = descend(depth);
    for (PathStep step = {before, like, 0}; ok && step.child < count; step.child++) {
        const Value *match = tree.kind == VALUE_NONE ? &tree : tree_matching_child(tree, like, step.child);
        ok = match ? flatten_like(*match, children[step.child], leaves, &step, depth + 1)
                   : fail_mismatch(tree, like, before);
    }
    return ok;
}

bool tree_flatten_like(Value tree, Value like, Leaves *leaves) {
    return flatten_like(tree, like, leaves, NULL, 0);
}

static Value map(Value tree, Value (*function)(void *context, Value leaf), void *context, int depth) {
    if (tree_is_leaf(tree))
        return function(context, tree);
    Value result = descend(depth) ? node_like(tree) : FAILED;
    if (value_failed(result))
        return FAILED;
    size_t count;
    Value *children = tree_children(tree, &count), *mapped = tree_children(result, &count);
    for (size_t i = 0; i < count; i++) {
        if (value_failed(mapped[i] = map(children[i], function, context, depth + 1))) {
            value_release(result);
            return FAILED;
        }
    }
    return result;
}

Value tree_map(Value tree, Value (*function)(void *context, Value leaf), void *context) {
    return map(tree, function, context, 0);
}

static Value next_leaf(void *context, Value old) {
    (void)old;
    const Value **next = context;
    return value_retain(*(*next)++);
}

Value tree_unflatten(Value like, const Value *leaves) {
    return map(like, next_leaf, &leaves, 0);
}

Value tree_map_many(const Value *trees, size_t count, Value (*function)(void *context, const Value *leaves),
                    void *context) {
    Leaves all, matched;
    leaves_init(&all);
    leaves_init(&matched);
    bool ok = tree_flatten(trees[0], &all);
    size_t width = all.count, done = 0;
    for (size_t t = 1; ok && t < count; t++)
        ok = tree_flatten_like(trees[t], trees[0], &all);

    // Each result takes the place of the first tree's leaf.
    while (ok && done < width) {
        matched.count = 0;
        for (size_t t = 0; ok && t < count; t++)
            ok = leaves_push(&matched, all.items[t * width + done]);
        all.items[done] = ok ? function(context, matched.items) : FAILED;
        ok = !value_failed(all.items[done++]);
    }
    Value result = ok ? tree_unflatten(trees[0], all.items) : FAILED;
    value_release_all(all.items, done);
    leaves_free(&matched);
    leaves_free(&all);
    return result;
}

typedef bool (*LeafVisitor)(void *context, Value leaf, const PathStep *step);

static bool walk(Value tree, LeafVisitor visit, void *context, const PathStep *before, int depth) {
    if (tree_is_leaf(tree))
        return visit(context, tree, before);
    size_t count;
    const Value *children = tree_children(tree, &count);
    bool ok = descend(depth);
    for (PathStep step = {before, tree, 0}; ok && step.child < count; step.child++)
        ok = walk(children[step.child], visit, context, &step, depth + 1);
    return ok;
}

static bool add_named(void *context, Value leaf, const PathStep *step) {
    Value *record = context;
    Sink text = {0};
    write_path(&text, step);
    String *name = ts_sink_finish(&text);
    size_t before = record->as.record->count;
    bool ok = name && record_set_string(record, name, value_retain(leaf)) &&
              (record->as.record->count > before ||
               ts_fail("two leaves of the tree would both be named %s", TS_QUOTE(name->bytes, name->length)));
    ts_string_release(name);
    return ok;
}

Value tree_flatten_named(Value tree) {
    Value record = record_new();
    if (!value_failed(record) && !walk(tree, add_named, &record, NULL, 0))
        value_replace(&record, FAILED);
    return record;
}

typedef struct {
    size_t remaining;
    TreePath path;
} PathSearch;

static bool until_found(void *context, Value leaf, const PathStep *step) {
    (void)leaf;
    PathSearch *search = context;
    if (search->remaining--)
        return true;
    describe_path(step, &search->path);
    return false;
}

TreePath tree_path(Value tree, size_t position) {
    PathSearch search = {.remaining = position};
    walk(tree, until_found, &search, NULL, 0);
    return search.path;
}

static bool force_leaf(void *context, Value leaf, const PathStep *step) {
    (void)context, (void)step;
    return leaf.kind != VALUE_TENSOR || leaf.as.tensor->symbolic || ts_force(leaf.as.tensor);
}

bool tree_force(Value tree) {
    return walk(tree, force_leaf, NULL, NULL, 0);
}

// Copies only the nodes that lead to a tensor with a history. What lies too deep for a tree is no tree, and stays.
static Value detach(Value tree, int depth) {
    if (tree.kind == VALUE_TENSOR)
        return value_tensor(ts_detach(tree.as.tensor));
    Value result = value_retain(tree);
    if (tree_is_leaf(tree) || depth >= TREE_MAX_DEPTH)
        return result;
    size_t count;
    const Value *children = tree_children(tree, &count);
    for (size_t i = tree.as.object->detached; i < count; i++) {
        if (!value_is_counted(children[i]))
            continue;
        Value child = ts_keep_going() ? detach(children[i], depth + 1) : FAILED;
        if (child.kind == children[i].kind && child.as.refs == children[i].as.refs) {
            value_release(child);
        } else if (!value_failed(child) && (tree.kind == VALUE_TUPLE ? tuple_own(&result) : record_own(&result))) {
            value_replace(&tree_children(result, &count)[i], child);
        } else {
            value_release(child);
            value_release(result);
            return FAILED;
        }
    }
    result.as.object->detached = count <= UINT32_MAX ? (uint32_t)count : UINT32_MAX;
    return result;
}

Value tree_detach(Value tree) {
    return detach(tree, 0);
}

static Value stack_leaves(void *context, const Value *leaves) {
    size_t count = *(size_t *)context, nones = 0;
    while (nones < count && leaves[nones].kind == VALUE_NONE)
        nones++;
    return nones == count ? NONE : sequence_stack(leaves, count);
}

Value tree_stack(const Value *trees, size_t count) {
    return count ? tree_map_many(trees, count, stack_leaves, &count) : sequence_stack(trees, 0);
}

bool table_length(Value value, int64_t *length) {
    if (value.kind != VALUE_RECORD || value.as.record->count == 0)
        return false;
    for (size_t i = 0; i < value.as.record->count; i++) {
        Value column = value.as.record->values[i];
        if (column.kind != VALUE_TENSOR || ts_rank(column.as.tensor) == 0 ||
            (i && ts_dim(column.as.tensor, 0) != *length))
            return false;
        *length = ts_dim(column.as.tensor, 0);
    }
    return true;
}

static bool tensors_match(Value a, Value b, const TensorTest *test, bool *equal) {
    TmpMark mark = ts_tmp_mark();
    Tensor *x = ts_tmp(value_to_tensor(a)), *y = ts_tmp(value_to_tensor(b));
    bool ok = x && y;
    *equal = ok && ts_shape_equal(&x->shape, &y->shape);
    if (*equal && x->size && (*equal = (x->dtype == TS_STR) == (y->dtype == TS_STR))) {
        Tensor *each = test && x->dtype != TS_STR ? test->compare(test->context, x, y) : ts_equal(x, y);
        Tensor *all = ts_tmp(ts_all(ts_tmp(each), TS_EVERY_AXIS, false));
        ok = ts_force(all);
        *equal = ok && *all->data;
    }
    ts_tmp_end(mark, NULL);
    return ok;
}

static bool identical(Value a, Value b) {
    if (a.kind != b.kind || a.prototype != b.prototype)
        return false;
    return a.kind == VALUE_NONE || (a.kind == VALUE_DTYPE ? a.as.dtype == b.as.dtype : a.as.refs == b.as.refs);
}

static bool match(Value a, Value b, const TensorTest *test, bool *equal, int depth) {
    if (value_is_tensor(a) && value_is_tensor(b))
        return tensors_match(a, b, test, equal);
    *equal = tree_is_leaf(a) ? identical(a, b) : same_kind_and_length(a, b);
    if (tree_is_leaf(a) || !*equal)
        return true;
    size_t count;
    const Value *children = tree_children(a, &count);
    bool ok = descend(depth);
    for (size_t i = 0; ok && *equal && i < count; i++) {
        const Value *other = tree_matching_child(b, a, i);
        *equal = other;
        ok = !other || match(children[i], *other, test, equal, depth + 1);
    }
    return ok;
}

bool tree_equal(Value a, Value b, bool *equal) {
    return match(a, b, NULL, equal, 0);
}

bool tree_equal_by(Value a, Value b, const TensorTest *test, bool *equal) {
    return match(a, b, test, equal, 0);
}
