#include "stdlib/transforms/flat.h"

#include <assert.h>

#include "interpreter/values/convert.h"
#include "tensor/graph/node.h"
#include "tensor/ops/index/sparse.h"
#include "tensor/ops/shape/view.h"

static bool allocate(Flat *flat, Value tree, size_t count) {
    *flat = (Flat){.tensors = ts_alloc_zeroed(count, sizeof(Tensor *))};
    if (!flat->tensors)
        return false;
    flat->tree = value_retain(tree);
    flat->count = count;
    return true;
}

// Leaves `*tensor` NULL if the leaf takes no part.
static bool take_leaf(Value leaf, FlatKind kind, Tensor **tensor) {
    if (!value_is_tensor(leaf))
        return true;
    Tensor *x = value_to_tensor(leaf);
    if (!x)
        return false;
    if (kind == FLAT_ALL || ts_is_inexact(x->dtype)) {
        *tensor = x;
        return true;
    }
    bool ok = true;
    if (kind == FLAT_PARAMETERS && ts_is_weak_integer(x)) {
        *tensor = ts_convert(x, ts_inexact_type(ts_type(x)));
        ok = *tensor != NULL;
    }
    ts_release(x);
    return ok;
}

bool flat_init(Flat *flat, Value tree, FlatKind kind) {
    *flat = (Flat){0};
    if (value_failed(tree))
        return false;
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    if (ok)
        ok = allocate(flat, tree, leaves.count);
    for (size_t i = 0; ok && i < leaves.count; i++)
        ok = take_leaf(leaves.items[i], kind, &flat->tensors[i]);
    leaves_free(&leaves);
    return ok;
}

bool flat_init_empty(Flat *flat, const Flat *like) {
    return allocate(flat, like->tree, like->count);
}

static bool fail_shape(const Flat *like, size_t i, const Tensor *given, const char *what) {
    const Shape *wanted = &like->tensors[i]->shape;
    if (tree_is_leaf(like->tree))
        return ts_fail("%s must have the shape %s, but has %s", what, TS_SHOW(wanted), TS_SHOW(&given->shape));
    return ts_fail("%s must have the shape %s at %s, but has %s", what, TS_SHOW(wanted), tree_path(like->tree, i).text,
                   TS_SHOW(&given->shape));
}

static bool take_like(Flat *flat, const Flat *like, size_t i, Value leaf, const char *what) {
    assert(i < like->count);
    const Tensor *model = like->tensors[i];
    if (!model || leaf.kind == VALUE_NONE)
        return true;
    Tensor *x = value_to_tensor(leaf);
    if (!x)
        return false;
    flat->tensors[i] = x;
    if (!ts_shape_equal(&x->shape, &model->shape))
        return fail_shape(like, i, x, what);
    return true;
}

bool flat_init_like(Flat *flat, const Flat *like, Value tree, const char *what) {
    *flat = (Flat){0};
    if (value_failed(tree))
        return false;
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten_like(tree, like->tree, &leaves);
    if (ok)
        ok = flat_init_empty(flat, like);
    for (size_t i = 0; ok && i < leaves.count; i++)
        ok = take_like(flat, like, i, leaves.items[i], what);
    leaves_free(&leaves);
    return ok;
}

void flat_free(Flat *flat) {
    ts_release_all(flat->tensors, flat->count);
    ts_free(flat->tensors);
    value_release(flat->tree);
    *flat = (Flat){0};
}

// A place among the leaves, which tree_map visits in the order of the tensors.
typedef struct {
    const Flat *flat;
    const Flat *of; // only for a derivative
    size_t next;
} FlatCursor;

static Value next_leaf(void *context, Value leaf) {
    FlatCursor *cursor = context;
    size_t i = cursor->next++;
    assert(i < cursor->flat->count);
    if (cursor->flat->tensors[i])
        return value_tensor(ts_retain(cursor->flat->tensors[i]));
    if (!cursor->of)
        return value_retain(leaf);
    if (!cursor->of->tensors[i])
        return NONE;
    return value_tensor(ts_zeros_like(cursor->of->tensors[i]));
}

Value flat_tree(const Flat *flat) {
    FlatCursor cursor = {.flat = flat};
    return tree_map(flat->tree, next_leaf, &cursor);
}

Value flat_derivative(const Flat *flat, const Flat *of) {
    assert(flat->count == of->count);
    FlatCursor cursor = {.flat = flat, .of = of};
    return tree_map(flat->tree, next_leaf, &cursor);
}

// Whether a tensor has history that only a gradient which is finished could use. A sparse one is left as it is, since
// detaching would make it dense.
static bool has_spent_history(const Tensor *x) {
    return x->origin && ts_node(x)->scope && !ts_is_traced(x) && !ts_is_sparse(x);
}

static Value forget_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind != VALUE_TENSOR)
        return value_retain(leaf);
    Tensor *x = leaf.as.tensor;
    if (has_spent_history(x))
        return value_tensor(ts_detach(x));
    return value_tensor(ts_retain(x));
}

Value tree_forget(Value tree) {
    return tree_map(tree, forget_leaf, NULL);
}
