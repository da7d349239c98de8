// Taking trees apart into rows, and putting rows together.
#include "stdlib/datasets/rows.h"

#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/view.h"

static bool count_leaves(Value tree, const Leaves *leaves, int64_t *count) {
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < leaves->count; i++) {
        Value leaf = leaves->items[i];
        if (leaf.kind == VALUE_NONE)
            continue;
        if (leaf.kind != VALUE_TENSOR || ts_rank(leaf.as.tensor) == 0) {
            if (tree_is_leaf(tree))
                return ts_fail("expected a tensor with at least one axis, got %s", VALUE_DESCRIBE(leaf));
            return ts_fail("every leaf must be a tensor with at least one axis, but `%s` is %s",
                           tree_path(tree, i).text, VALUE_DESCRIBE(leaf));
        }
        if (first == SIZE_MAX) {
            first = i;
            *count = ts_dim(leaf.as.tensor, 0);
        } else if (ts_dim(leaf.as.tensor, 0) != *count) {
            return ts_fail("the leaves must have one length, but `%s` has %" PRId64 " and `%s` has %" PRId64,
                           tree_path(tree, first).text, *count, tree_path(tree, i).text, ts_dim(leaf.as.tensor, 0));
        }
    }
    return first != SIZE_MAX || ts_fail("expected at least one tensor, got %s", VALUE_DESCRIBE(tree));
}

bool rows_count(Value tree, int64_t *count) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves) && count_leaves(tree, &leaves, count);
    leaves_free(&leaves);
    return ok;
}

static Value leaf_at(void *position, Value leaf) {
    return leaf.kind == VALUE_NONE ? NONE : sequence_item(leaf, *(int64_t *)position);
}

Value rows_at(Value tree, int64_t position) {
    return tree_map(tree, leaf_at, &position);
}

typedef struct {
    int64_t first, count;
    Tensor *ids; // NULL if the rows are consecutive
} RowSelection;

static Value select_rows(void *context, Value leaf) {
    const RowSelection *selection = context;
    if (leaf.kind == VALUE_NONE)
        return NONE;
    return value_tensor(selection->ids ? ts_gather(leaf.as.tensor, selection->ids, 0)
                                       : ts_slice(leaf.as.tensor, 0, selection->first, selection->count, 1));
}

Value rows_gather(Value tree, const Value *numbers, size_t count) {
    RowSelection selection = {count ? numbers[0].as.integer : 0, (int64_t)count, NULL};
    int64_t run = 0;
    while (run < selection.count && numbers[run].as.integer == selection.first + run)
        run++;
    if (run < selection.count) {
        if (!(selection.ids = ts_new((ElementType){TS_I64, true}, TS_SHAPE(selection.count))))
            return FAILED;
        for (size_t i = 0; i < count; i++)
            ((int64_t *)selection.ids->data)[i] = numbers[i].as.integer;
    }
    Value result = tree_map(tree, select_rows, &selection);
    ts_release(selection.ids);
    return result;
}

Value rows_behind(const Dataset *dataset) {
    while (value_is_dataset(dataset->native.held[0]))
        dataset = dataset_of(dataset->native.held[0]);
    return dataset->native.held[0];
}

Value rows_stack(const Value *trees, size_t count, const char *hint, int64_t *culprit) {
    Value result = tree_stack(trees, count);
    *culprit = -1;
    for (size_t i = 0; value_failed(result) && ts_error_status() == TS_INVALID && i < count; i++) {
        Value pair = tree_stack((Value[]){trees[0], trees[i]}, 2);
        if (value_failed(pair) && ts_error_status() == TS_INVALID) {
            *culprit = (int64_t)i;
            value_replace_hint(hint);
            break;
        }
        value_release(pair);
    }
    return result;
}

Value pass_stack(Pass *pass, const char *hint) {
    const Tuple *items = pass_state(pass)->as.tuple;
    const Dataset *input = dataset_of(pass_argument(pass, 0));
    if (input->numbered)
        return rows_gather(rows_behind(input), items->items, items->count);
    int64_t culprit;
    Value result = rows_stack(items->items, items->count, hint, &culprit);
    if (culprit >= 0)
        pass->culprit = pass->taken - (int64_t)items->count + culprit;
    return result;
}
