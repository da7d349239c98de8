// The helpers through which the scripts of this folder use the kernels. They trust their arguments.
#include "stdlib/tables/kernels.h"

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/tree.h"
#include "tensor/core/text/utf8.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/shape/formula.h"
#include "tensor/tables/match.h"
#include "tensor/tables/rows.h"
#include "tensor/tables/segments.h"
#include "tensor/tables/shares.h"
#include "tensor/tables/text.h"

// A column as the kernels take it. One that is unread or undecoded stays so.
static Tensor *tmp_column(Tensor *x) {
    if (x && ts_is_computed(x) && x->contiguous && !x->origin && !x->buffer->backend)
        return x;
    return ts_tmp(ts_values(x));
}

static Tensor *tmp_i32(Tensor *x) {
    return ts_tmp(ts_values_as(x, TS_I32));
}

// ---- Rows

typedef struct {
    Tensor *rows;
    Tensor *(*take)(Tensor *column, Tensor *rows);
} RowChoice;

static Tensor *choose_rows(Tensor *column, RowChoice *choice) {
    if (!column || !choice->rows)
        return NULL;
    if (ts_is_traced(column) || choice->rows->symbolic)
        return ts_gather_rows(column, choice->rows);
    if (!ts_check_row_count(ts_dim(column, 0)))
        return NULL;
    choice->rows = tmp_i32(choice->rows);
    column = tmp_column(column);
    return column && choice->rows ? choice->take(column, choice->rows) : NULL;
}

static Value choose_rows_of_leaf(void *context, Value leaf) {
    assert(leaf.kind == VALUE_TENSOR);
    return value_tensor(choose_rows(leaf.as.tensor, context));
}

Tensor *take_rows(Tensor *column, Tensor *rows) {
    TmpMark mark = ts_tmp_mark();
    return ts_tmp_end(mark, choose_rows(column, &(RowChoice){rows, ts_take_rows}));
}

Value table_rows(Value table, Tensor *rows) {
    return rows ? tree_map(table, choose_rows_of_leaf, &(RowChoice){rows, ts_take_rows}) : FAILED;
}

Value table_rows_later(Value table, Tensor *rows) {
    return rows ? tree_map(table, choose_rows_of_leaf, &(RowChoice){rows, ts_take_rows_later}) : FAILED;
}

static Value builtin_rows(Invocation *call) {
    return table_rows(call->args[0], arg_tensor(call, 1));
}

static Value builtin_rows_later(Invocation *call) {
    return table_rows_later(call->args[0], arg_tensor(call, 1));
}

static Value zero_row(void *context, Value column) {
    (void)context;
    Shape shape = column.as.tensor->shape;
    shape.dim[0] = 1;
    return value_tensor(ts_new_zeroed(ts_type(column.as.tensor), &shape));
}

static Value builtin_zero_row(Invocation *call) {
    return tree_map(call->args[0], zero_row, NULL);
}

// ---- Text

static Value builtin_coding(Invocation *call) {
    Tensor *column = tmp_column(arg_tensor(call, 0));
    TextCoding coding = {0};
    Value result = FAILED;
    if (column && ts_encode_text(column, &coding))
        result = TUPLE_OF(value_tensor(ts_retain(coding.dictionary)), value_tensor(ts_retain(coding.codes)));
    ts_coding_release(&coding);
    return result;
}

static bool is_text_column(const Tensor *x) {
    return x->dtype == TS_STR && ts_rank(x) == 1 && ts_is_computed(x) && x->contiguous;
}

// Whether each item is a column with the dtype of the first, and the shape of its rows.
static Value builtin_are_alike(Invocation *call) {
    const Tuple *columns = call->args[0].as.tuple;
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].kind != VALUE_TENSOR)
            return value_bool(false);
        const Tensor *first = columns->items[0].as.tensor;
        const Tensor *column = columns->items[i].as.tensor;
        Shape shape = column->shape;
        shape.dim[0] = ts_dim(first, 0);
        if (column->dtype != first->dtype || !ts_shape_equal(&shape, &first->shape))
            return value_bool(false);
    }
    return value_bool(true);
}

static Value builtin_concat_columns(Invocation *call) {
    Tensor *const *parts;
    int count;
    if (!arg_tensors(call, 0, &parts, &count))
        return FAILED;
    if (count == 1)
        return value_tensor(ts_retain(parts[0]));
    bool are_text = true;
    for (int i = 0; i < count; i++)
        are_text &= is_text_column(parts[i]);
    Tensor *coded = NULL;
    if (are_text && !ts_concat_coded(parts, (size_t)count, &coded))
        return FAILED;
    return value_tensor(coded ? coded : ts_concat(parts, count, 0));
}

// ---- Groups

Groups groups_of_record(Value groups) {
    assert(groups.kind == VALUE_RECORD && groups.as.record->count == 3);
    const Value *parts = groups.as.record->values;
    return (Groups){parts[0].as.tensor, parts[1].as.tensor, parts[2].as.tensor};
}

static bool read_keys(const Record *table, Tensor **keys) {
    for (size_t i = 0; i < table->count; i++) {
        Tensor *column = table->values[i].as.tensor;
        const String *name = record_key(table, i);
        if (ts_rank(column) != 1 || ts_is_complex(column->dtype))
            return ts_fail("the column %s cannot be a key, since it is %s%s",
                           TS_QUOTE(ts_string_bytes(name), ts_string_length(name)), ts_dtype_name(column->dtype),
                           TS_SHOW(&column->shape));
        keys[i] = tmp_column(column);
        if (!keys[i])
            return false;
    }
    return true;
}

static Value builtin_groups(Invocation *call) {
    const Record *table = call->args[0].as.record;
    if (table->count == 0)
        return value_fail("there must be at least one key");
    Tensor **keys = ts_alloc_array(table->count, sizeof(Tensor *));
    Groups groups = {0};
    Value result = FAILED;
    if (keys && read_keys(table, keys) && ts_find_groups(keys, table->count, &groups))
        result =
            RECORD_OF({"ids", value_tensor(ts_retain(groups.ids))}, {"first", value_tensor(ts_retain(groups.first))},
                      {"sizes", value_tensor(ts_retain(groups.sizes))});
    ts_groups_free(&groups);
    ts_free(keys);
    return result;
}

static Value builtin_rows_by_group(Invocation *call) {
    Tensor *ids = tmp_i32(arg_tensor(call, 0));
    int64_t count;
    if (!ids || !arg_int(call, 1, &count))
        return FAILED;
    return value_tensor(ts_rows_by_group(ids, count, NULL));
}

// These kernels have no gradients, so a column that needs one is left to the library's own reductions.
static Tensor *tmp_untracked(Tensor *x) {
    if (x && ts_is_traced(x)) {
        ts_error_set(TS_DECLINED, "this reduction has a gradient only in batches");
        return NULL;
    }
    return x;
}

static Value builtin_sort_segments(Invocation *call) {
    Groups groups = groups_of_record(call->args[0]);
    Tensor *x = ts_tmp(ts_values_as(tmp_untracked(arg_tensor(call, 1)), TS_F64));
    return x ? value_tensor(ts_sort_segments(x, groups.ids, groups.sizes->size)) : FAILED;
}

static Value builtin_extreme_rows(Invocation *call) {
    Groups groups = groups_of_record(call->args[0]);
    Tensor *x = ts_tmp(ts_values(tmp_untracked(arg_tensor(call, 1))));
    Extreme extreme;
    if (!x || !arg_bool(call, 2, &extreme.greatest) || !arg_bool(call, 3, &extreme.skips_gaps))
        return FAILED;
    return value_tensor(ts_extreme_rows(x, groups.ids, groups.sizes->size, extreme));
}

static Value builtin_match(Invocation *call) {
    Tensor *left = tmp_i32(arg_tensor(call, 0));
    Tensor *right = tmp_i32(arg_tensor(call, 1));
    int64_t count;
    bool keeps_unmatched;
    if (!left || !right || !arg_int(call, 2, &count) || !arg_bool(call, 3, &keeps_unmatched))
        return FAILED;
    RowPairs pairs;
    if (ts_match_rows(left, right, count, keeps_unmatched, &pairs))
        return TUPLE_OF(value_tensor(pairs.left), value_tensor(pairs.right));
    ts_release(pairs.left);
    ts_release(pairs.right);
    return FAILED;
}

static Value builtin_is_known(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    return x ? value_bool(!x->symbolic) : FAILED;
}

static const LibraryRow rows[] = {
    {.signature = "_rows(t, rows)", .function = builtin_rows},
    {.signature = "_rows_later(t, rows)", .function = builtin_rows_later},
    {.signature = "_zero_row(t)", .function = builtin_zero_row},
    {.signature = "_coding(text)", .function = builtin_coding},
    {.signature = "_are_alike(columns)", .function = builtin_are_alike},
    {.signature = "_concat_columns(parts)", .function = builtin_concat_columns},
    {.signature = "_groups(keys)", .function = builtin_groups},
    {.signature = "_rows_by_group(ids, count)", .function = builtin_rows_by_group},
    {.signature = "_sort_segments(groups, x)", .function = builtin_sort_segments},
    {.signature = "_extreme_rows(groups, x, greatest, skip_nan)", .function = builtin_extreme_rows},
    {.signature = "_match(left, right, count, keep_unmatched)", .function = builtin_match},
    {.signature = "_is_known(x)", .function = builtin_is_known},
};

const LibraryTopic table_kernels_topic = LIBRARY_TOPIC("Tables", rows);
