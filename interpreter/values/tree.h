// Trees and tables. To these functions a leaf is anything but a tuple or a record, so none is one too.
#ifndef INTERPRETER_VALUES_TREE_H
#define INTERPRETER_VALUES_TREE_H

#include <assert.h>

#include "interpreter/values/record.h"
#include "interpreter/values/tuple.h"
#include "interpreter/values/value.h"

// Walking a deeper tree is an error.
enum { TREE_MAX_DEPTH = 1000 };

static inline bool tree_is_leaf(Value value) {
    return value.kind != VALUE_TUPLE && value.kind != VALUE_RECORD;
}

// The items of a tuple or the values of a record, borrowed.
static inline Value *tree_children(Value node, size_t *count) {
    if (node.kind == VALUE_TUPLE) {
        *count = node.as.tuple->count;
        return node.as.tuple->items;
    }
    assert(node.kind == VALUE_RECORD);
    *count = node.as.record->count;
    return node.as.record->values;
}

// As tuple_own or record_own, for a node of either kind.
static inline bool tree_own(Value *node) {
    if (node->kind == VALUE_TUPLE)
        return tuple_own(node);
    return record_own(node);
}

// The child of `tree` at the position or under the key of one of `like`, a tuple or a record; NULL if there is none.
static inline Value *tree_matching_child(Value tree, Value like, size_t child) {
    if (tree.kind != like.kind)
        return NULL;
    if (like.kind == VALUE_TUPLE)
        return child < tree.as.tuple->count ? &tree.as.tuple->items[child] : NULL;
    Record *record = tree.as.record;
    const RecordLayout *wanted = like.as.record->layout;
    if (record->layout == wanted)
        return &record->values[child];
    int64_t position = layout_find_key(record->layout, &wanted->keys[child]);
    if (position < 0)
        return NULL;
    return &record->values[position];
}

// A list of borrowed values, which allocates nothing while it is short. It must not be copied.
enum { LEAVES_INLINE = 32 };
typedef struct {
    Value *items;
    size_t count, capacity;
    Value first[LEAVES_INLINE];
} Leaves;

static inline void leaves_init(Leaves *leaves) {
    leaves->items = leaves->first;
    leaves->count = 0;
    leaves->capacity = LEAVES_INLINE;
}

bool leaves_push(Leaves *leaves, Value value);
void leaves_free(Leaves *leaves);

// Appends a tree's leaves, depth first.
bool tree_flatten(Value tree, Leaves *leaves);

// Appends, for each leaf of `like` in its order, the leaf of `tree` at the same place. Records are matched by key. If
// the structures differ, the error says where and how; but a none in `tree` stands for a none at each leaf below it.
bool tree_flatten_like(Value tree, Value like, Leaves *leaves);

// A tree with the structure of `like` and these leaves, which it retains. It shares the layouts of `like`.
Value tree_unflatten(Value like, const Value *leaves);

// A tree of what `function` gives for each leaf.
Value tree_map(Value tree, Value (*function)(void *context, Value leaf), void *context);

// Likewise for the matching leaves of several trees. The result has the key order of the first.
Value tree_map_many(const Value *trees, size_t count, Value (*function)(void *context, const Value *leaves),
                    void *context);

// A record of the leaves, under their keys and positions joined with `.`. A lone leaf has the key "". It fails if two
// leaves get one name.
Value tree_flatten_named(Value tree);

// The place of the leaf at a position of tree_flatten's list, such as "layers.0.w", for messages. A long one is cut.
typedef struct {
    char text[128];
} TreePath;
TreePath tree_path(Value tree, size_t position);

// Computes every deferred or unread tensor in a tree. Symbolic ones are left alone.
bool tree_force(Value tree);

// Each tensor computed and without its history.
Value tree_detach(Value tree);

// Stacks trees of one structure, leaf by leaf, along a new first axis. No trees give `[]`.
Value tree_stack(const Value *trees, size_t count);

// Whether the value is a record of at least one tensor, all of rank 1 or more and of one length. It records no error.
bool table_length(Value value, int64_t *length);

// Whether two values are wholly equal, as `equal` says: tensors in shape and elements, trees by key, others by
// identity.
bool tree_equal(Value a, Value b, bool *equal);

// Likewise, with another element-wise test for numeric tensors of one shape.
typedef struct {
    Tensor *(*compare)(const void *context, Tensor *a, Tensor *b);
    const void *context;
} TensorTest;
bool tree_equal_by(Value a, Value b, const TensorTest *test, bool *equal);

#endif
