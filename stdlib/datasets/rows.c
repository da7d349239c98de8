// Taking trees apart into rows, and putting rows together.
#include "stdlib/datasets/rows.h"

#include <assert.h>
#include <inttypes.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/native.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/view.h"

static bool common_length(Value tree, const Leaves *leaves, int64_t *count) {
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
    if (first == SIZE_MAX)
        return ts_fail("expected at least one tensor, got %s", VALUE_DESCRIBE(tree));
    return true;
}

bool rows_count(Value tree, int64_t *count) {
    Leaves leaves;
    leaves_init(&leaves);
    bool ok = tree_flatten(tree, &leaves);
    if (ok)
        ok = common_length(tree, &leaves, count);
    leaves_free(&leaves);
    return ok;
}

static Value leaf_at(void *position, Value leaf) {
    if (leaf.kind == VALUE_NONE)
        return NONE;
    return sequence_item(leaf, *(int64_t *)position);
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
    assert(leaf.kind == VALUE_TENSOR);
    if (selection->ids)
        return value_tensor(ts_gather(leaf.as.tensor, selection->ids, 0));
    return value_tensor(ts_slice(leaf.as.tensor, 0, selection->first, selection->count, 1));
}

static bool are_consecutive(const Value *numbers, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (numbers[i].as.integer != numbers[i - 1].as.integer + 1)
            return false;
    return true;
}

Value rows_gather(Value tree, const Value *numbers, size_t count) {
    RowSelection selection = {.count = (int64_t)count};
    if (count > 0)
        selection.first = numbers[0].as.integer;
    if (!are_consecutive(numbers, count)) {
        selection.ids = ts_new((ElementType){TS_I64, true}, TS_SHAPE(selection.count));
        if (!selection.ids)
            return FAILED;
        for (size_t i = 0; i < count; i++) {
            assert(numbers[i].kind == VALUE_INT);
            ((int64_t *)selection.ids->data)[i] = numbers[i].as.integer;
        }
    }
    Value result = tree_map(tree, select_rows, &selection);
    ts_release(selection.ids);
    return result;
}

Value rows_behind(const Dataset *dataset) {
    assert(dataset->numbered);
    while (value_is_dataset(dataset->native.held[0]))
        dataset = dataset_of(dataset->native.held[0]);
    return dataset->native.held[0];
}

// After stacking has failed: the first tree that cannot be stacked with the very first, or -1. The error is then the
// one about that pair.
static int64_t find_misfit(const Value *trees, size_t count) {
    for (size_t i = 0; i < count && ts_error_status() == TS_INVALID; i++) {
        Value pair = tree_stack((Value[]){trees[0], trees[i]}, 2);
        if (value_failed(pair) && ts_error_status() == TS_INVALID)
            return (int64_t)i;
        value_release(pair);
    }
    return -1;
}

Value rows_stack(const Value *trees, size_t count, const char *hint, int64_t *misfit) {
    *misfit = -1;
    Value result = tree_stack(trees, count);
    if (!value_failed(result))
        return result;
    *misfit = find_misfit(trees, count);
    if (*misfit >= 0)
        value_replace_hint(hint);
    return FAILED;
}

Value pass_stack(Pass *pass, const char *hint) {
    const Tuple *items = pass_buffer(pass);
    const Dataset *input = dataset_of(pass_argument(pass, 0));
    if (input->numbered)
        return rows_gather(rows_behind(input), items->items, items->count);
    int64_t misfit;
    Value result = rows_stack(items->items, items->count, hint, &misfit);
    if (misfit >= 0)
        pass->failed_element = pass->taken - (int64_t)items->count + misfit;
    return result;
}
