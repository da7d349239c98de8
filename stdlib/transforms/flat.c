#include "stdlib/transforms/flat.h"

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

static bool take_leaf(Value leaf, FlatKind kind, Tensor **tensor) {
    if (!value_is_tensor(leaf))
        return true;
    Tensor *x = value_to_tensor(leaf);
    if (!x || kind == FLAT_ALL || ts_is_inexact(x->dtype))
        return (*tensor = x);
    bool ok = kind != FLAT_PARAMETERS || !x->weak || (*tensor = ts_convert(x, ts_inexact_type(ts_type(x))));
    ts_release(x);
    return ok;
}

bool flat_init(Flat *flat, Value tree, FlatKind kind) {
    Leaves leaves;
    leaves_init(&leaves);
    *flat = (Flat){0};
    bool ok = !value_failed(tree) && tree_flatten(tree, &leaves) && allocate(flat, tree, leaves.count);
    for (size_t i = 0; ok && i < leaves.count; i++)
        ok = take_leaf(leaves.items[i], kind, &flat->tensors[i]);
    leaves_free(&leaves);
    return ok;
}

bool flat_init_empty(Flat *flat, const Flat *like) {
    return allocate(flat, like->tree, like->count);
}

static bool take_like(Flat *flat, const Flat *like, size_t i, Value leaf, const char *what) {
    const Tensor *model = like->tensors[i];
    if (!model || leaf.kind == VALUE_NONE)
        return true;
    const Tensor *x = flat->tensors[i] = value_to_tensor(leaf);
    if (!x || ts_shape_equal(&x->shape, &model->shape))
        return x;
    return ts_fail("%s must have the shape %s%s%s, but has %s", what, TS_SHOW(&model->shape),
                   tree_is_leaf(like->tree) ? "" : " at ",
                   tree_is_leaf(like->tree) ? "" : tree_path(like->tree, i).text, TS_SHOW(&x->shape));
}

bool flat_init_like(Flat *flat, const Flat *like, Value tree, const char *what) {
    Leaves leaves;
    leaves_init(&leaves);
    *flat = (Flat){0};
    bool ok = !value_failed(tree) && tree_flatten_like(tree, like->tree, &leaves) && flat_init_empty(flat, like);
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

typedef struct {
    const Flat *flat, *of;
    size_t next;
} Cursor;

static Value next_leaf(void *context, Value leaf) {
    Cursor *cursor = context;
    size_t i = cursor->next++;
    if (cursor->flat->tensors[i])
        return value_tensor(ts_retain(cursor->flat->tensors[i]));
    if (!cursor->of)
        return value_retain(leaf);
    return cursor->of->tensors[i] ? value_tensor(ts_zeros_like(cursor->of->tensors[i])) : NONE;
}

Value flat_tree(const Flat *flat) {
    return tree_map(flat->tree, next_leaf, &(Cursor){flat, NULL, 0});
}

Value flat_derivative(const Flat *flat, const Flat *of) {
    return tree_map(flat->tree, next_leaf, &(Cursor){flat, of, 0});
}

static Value forget_leaf(void *context, Value leaf) {
    (void)context;
    if (leaf.kind != VALUE_TENSOR)
        return value_retain(leaf);
    Tensor *x = leaf.as.tensor;
    bool stays = !x->origin || !ts_node(x)->scope || ts_is_traced(x) || ts_is_sparse(x);
    return value_tensor(stays ? ts_retain(x) : ts_detach(x));
}

Value tree_forget(Value tree) {
    return tree_map(tree, forget_leaf, NULL);
}
