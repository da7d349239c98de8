// Stacking trees that lack some keys or leaves, as `collect` does.
#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "stdlib/tables/record_cells.h"
#include "stdlib/tables/records.h"
#include "tensor/core/text/utf8.h"

typedef struct {
    int64_t length;
    int64_t misfit;
    int depth;
} GapStacker;

static Value stack_cells(GapStacker *stacker, Cells *cells);

static Value stack_records(GapStacker *stacker, Cells *cells) {
    Fields fields = {0};
    bool ok = cells_split_records(cells, &fields);
    for (size_t i = 0; ok && i < fields.count; i++) {
        Value *place = &fields.keys.as.record->values[i];
        *place = stack_cells(stacker, &fields.cells[i]);
        ok = !value_failed(*place);
        cells_free(&fields.cells[i]);
        const String *key = record_key(fields.keys.as.record, i);
        if (stacker->misfit >= 0)
            ts_error_prefix("under %s: ", TS_QUOTE(ts_string_bytes(key), ts_string_length(key)));
    }
    Value record = ok ? value_take(&fields.keys) : FAILED;
    fields_free(&fields);
    return record;
}

static Value stack_items_at(GapStacker *stacker, const Cells *tuples, size_t position) {
    Cells items = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < tuples->count; i++)
        ok = cells_add(&items, tuples->rows[i], tuples->values[i].as.tuple->items[position]);
    Value stacked = ok ? stack_cells(stacker, &items) : FAILED;
    cells_free(&items);
    return stacked;
}

static Value stack_tuples(GapStacker *stacker, const Cells *cells) {
    size_t count = cells->values[0].as.tuple->count;
    Value tuple = tuple_new(count);
    if (value_failed(tuple))
        return FAILED;
    for (size_t i = 0; i < count; i++)
        if (!tuple_fill(tuple, i, stack_items_at(stacker, cells, i)))
            return FAILED;
    return tuple;
}

static bool are_alike(Value a, Value b) {
    if (tree_is_leaf(a) || tree_is_leaf(b))
        return tree_is_leaf(a) && tree_is_leaf(b);
    if (a.kind == VALUE_TUPLE && b.kind == VALUE_TUPLE)
        return a.as.tuple->count == b.as.tuple->count;
    return a.kind == b.kind;
}

static Value stack_leaves(GapStacker *stacker, const Cells *cells) {
    Tensor *stacked = cells_stack(cells, stacker->length);
    for (size_t i = 0; !stacked && i < cells->count && ts_error_status() == TS_INVALID; i++) {
        Value pair = sequence_stack((Value[]){cells->values[0], cells->values[i]}, 2);
        value_release(pair);
        if (value_failed(pair) && ts_error_status() == TS_INVALID) {
            stacker->misfit = cells->rows[i];
            break;
        }
    }
    return value_tensor(stacked);
}

static Value stack_cells(GapStacker *stacker, Cells *cells) {
    if (cells->count == 0)
        return NONE;
    Value first = cells->values[0];
    for (size_t i = 1; i < cells->count; i++) {
        if (are_alike(first, cells->values[i]))
            continue;
        stacker->misfit = cells->rows[i];
        return value_fail("%s does not stack with %s", VALUE_DESCRIBE(cells->values[i]), VALUE_DESCRIBE(first));
    }
    if (tree_is_leaf(first))
        return stack_leaves(stacker, cells);
    if (stacker->depth == TREE_MAX_DEPTH)
        return value_fail("a tree is nested more than %d deep", TREE_MAX_DEPTH);
    stacker->depth++;
    Value stacked = first.kind == VALUE_RECORD ? stack_records(stacker, cells) : stack_tuples(stacker, cells);
    stacker->depth--;
    return stacked;
}

Value stack_with_gaps(const Value *trees, size_t count, int64_t *misfit) {
    GapStacker stacker = {.length = (int64_t)count, .misfit = -1};
    Cells cells = {0};
    Value stacked = cells_add_items(&cells, trees, count) ? stack_cells(&stacker, &cells) : FAILED;
    cells_free(&cells);
    *misfit = stacker.misfit;
    return stacked;
}
