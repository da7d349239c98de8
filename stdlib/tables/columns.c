// The library's functions for records, gaps and ranks.
#include "stdlib/tables/columns.h"

#include "interpreter/values/convert.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/arrays/operands.h"
#include "stdlib/datasets/dataset.h"
#include "stdlib/tables/records.h"
#include "stdlib/topics.h"
#include "tensor/core/text/coded_text.h"
#include "tensor/core/text/utf8.h"
#include "tensor/ops/index/index.h"
#include "tensor/ops/reduce/search.h"
#include "tensor/ops/shape/arrange.h"
#include "tensor/ops/shape/formula.h"

bool arg_column_or_table(Invocation *call) {
    Value x = call->args[0];
    if (x.kind == VALUE_TENSOR && ts_rank(x.as.tensor) > 0)
        return true;
    if (tree_is_leaf(x))
        return arg_fail(call, 0, "a column or a table");
    Value table = to_table(x);
    if (value_failed(table))
        return false;
    value_replace(&call->args[0], table);
    return true;
}

static bool is_single_value(Value value) {
    if (value.kind == VALUE_TENSOR)
        return ts_rank(value.as.tensor) == 0;
    return value_is_tensor(value) || value.kind == VALUE_NONE;
}

// What works on each element also takes a single value, and a record of them, which is one row and stays so.
static bool arg_elements(Invocation *call) {
    Value x = call->args[0];
    bool is_row = x.kind == VALUE_RECORD;
    for (size_t i = 0; is_row && i < x.as.record->count; i++)
        is_row = is_single_value(x.as.record->values[i]);
    return is_row || is_single_value(x) || arg_column_or_table(call);
}

// `key` is NULL for a column that is not in a table.
typedef Value (*ColumnFunction)(Invocation *call, Value column, const Key *key);

static Value each_column(Invocation *call, ColumnFunction function) {
    if (call->args[0].kind != VALUE_RECORD)
        return function(call, call->args[0], NULL);
    const Record *table = call->args[0].as.record;
    Value result = record_with_layout(table->layout);
    for (size_t i = 0; !value_failed(result) && i < table->count; i++) {
        const Key *key = &table->layout->keys[i];
        result.as.record->values[i] = function(call, table->values[i], key);
        if (!value_failed(result.as.record->values[i]))
            continue;
        if (ts_error_status() == TS_INVALID)
            ts_error_prefix("column %s: ", TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
        return value_abandon(result);
    }
    return result;
}

static Value apply_own_formula(Invocation *call, Value column, const Key *key) {
    (void)key;
    const LibraryName *info = &call->builtin->info;
    assert(info->signature.count <= 2);
    Value args[] = {column, call->args[info->signature.count - 1]};
    return library_script_call(call->vm, &columns_script, info->name, args, (size_t)info->signature.count);
}

Value columns_apply(Invocation *call) {
    return each_column(call, apply_own_formula);
}

static Value builtin_on_columns(Invocation *call) {
    return arg_column_or_table(call) ? columns_apply(call) : FAILED;
}

static Value builtin_is_missing(Invocation *call) {
    return arg_elements(call) ? columns_apply(call) : FAILED;
}

const Value *find_column(const Record *table, const String *name) {
    int64_t position = layout_find(table->layout, ts_string_bytes(name), ts_string_length(name));
    if (position >= 0)
        return &table->values[position];
    record_fail_missing(table, "the table", ts_string_bytes(name), ts_string_length(name), "");
    return NULL;
}

// All numbers count as one.
static DType kind_of(Value tensor) {
    if (tensor.kind == VALUE_TENSOR && !ts_is_number(tensor.as.tensor->dtype))
        return tensor.as.tensor->dtype;
    return TS_F64;
}

static bool can_have_gaps(Value column) {
    if (column.kind == VALUE_TENSOR)
        return !ts_is_exact(column.as.tensor->dtype);
    return column.kind != VALUE_BOOL && column.kind != VALUE_INT;
}

static Value fill_column(Invocation *call, Value column, const Key *key) {
    Value filler = call->args[1];
    if (key && filler.kind == VALUE_RECORD) {
        int64_t position = layout_find_key(filler.as.record->layout, key);
        if (position < 0)
            return value_retain(column);
        filler = filler.as.record->values[position];
    } else if (key && column.kind != VALUE_NONE && kind_of(column) != kind_of(filler)) {
        return value_retain(column);
    }
    if (!can_have_gaps(column) && value_is_tensor(filler) && kind_of(filler) == TS_F64)
        return value_retain(column);
    return library_script_call(call->vm, &columns_script, "fill_missing", (Value[]){column, filler}, 2);
}

static Value builtin_fill_missing(Invocation *call) {
    if (!arg_elements(call))
        return FAILED;
    bool by_name = call->args[0].kind == VALUE_RECORD && call->args[1].kind == VALUE_RECORD;
    if (!by_name && !arg_tensor(call, 1))
        return FAILED;
    for (size_t i = 0; by_name && i < call->args[1].as.record->count; i++)
        if (!find_column(call->args[0].as.record, record_key(call->args[1].as.record, i)))
            return FAILED;
    return each_column(call, fill_column);
}

static Value named_columns(Invocation *call, const Record *table) {
    Tensor *keys = arg_numbers(call, 1);
    if (!keys)
        return FAILED;
    if (ts_rank(keys) > 1 || (keys->dtype != TS_STR && keys->size > 0))
        return arg_reject(call, 1, "a name or a vector of names");
    Value columns = ts_force(keys) ? tuple_new((size_t)keys->size) : FAILED;
    for (int64_t i = 0; !value_failed(columns) && i < keys->size; i++) {
        const Value *column = find_column(table, *(String **)ts_element(keys, i));
        if (!tuple_fill(columns, (size_t)i, column ? value_retain(*column) : FAILED))
            return FAILED;
    }
    return columns;
}

// The tuple of the columns in which gaps count.
static Value deciding_columns(Invocation *call) {
    Value x = call->args[0];
    if (x.kind == VALUE_RECORD && !arg_is_none(call, 1))
        return named_columns(call, x.as.record);
    if (x.kind == VALUE_RECORD)
        return tuple_copy(x.as.record->values, x.as.record->count);
    if (!arg_is_none(call, 1))
        return value_fail("`keys` are the names of columns, but `x` is not a table");
    return tuple_copy(&x, 1);
}

static Value builtin_drop_missing(Invocation *call) {
    if (!arg_column_or_table(call))
        return FAILED;
    Value columns = deciding_columns(call);
    if (!invocation_keep(call, columns))
        return FAILED;
    if (columns.as.tuple->count == 0)
        return value_retain(call->args[0]);
    return library_script_call(call->vm, &columns_script, "drop_missing", (Value[]){call->args[0], columns}, 2);
}

// The result is as weak as a comparison with weak values would be, so that a mask does not narrow what it meets.
static Tensor *tmp_is_among(Tensor *x, Tensor *values) {
    if (!x)
        return NULL;
    Tensor *found = tmp_less(tmp_int(-1), ts_tmp(ts_index_of(values, x, -1)));
    return tmp_convert(found, (ElementType){TS_BOOL, x->weak || !ts_is_number(x->dtype)});
}

static Value builtin_is_in(Invocation *call) {
    Tensor *x = arg_tensor(call, 0);
    Tensor *values = x ? ts_tmp(ts_flatten(arg_numbers(call, 1), 0)) : NULL;
    if (!values)
        return FAILED;
    TextCoding coding = {0};
    bool may_be_coded = x->dtype == TS_STR && values->dtype == TS_STR && ts_rank(x) == 1 && ts_is_computed(x);
    if (may_be_coded && !ts_find_coding(x, &coding))
        return FAILED;
    if (!coding.codes)
        return value_tensor(ts_retain(tmp_is_among(x, values)));
    // Each distinct text is looked up once.
    Tensor *found = ts_gather(tmp_is_among(coding.dictionary, values), coding.codes, 0);
    ts_coding_release(&coding);
    return value_tensor(found);
}

static Value builtin_to_table(Invocation *call) {
    if (!value_is_dataset(call->args[0]))
        return to_table(call->args[0]);
    if (!call->running)
        return library_defer(call);
    Value to_tuple = library_get(call->vm, "to_tuple");
    if (value_failed(to_tuple))
        return FAILED;
    Value records = vm_resolve(call->vm, vm_call(call->vm, to_tuple, call->args, 1));
    value_release(to_tuple);
    Value table = to_table(records);
    value_release(records);
    return table;
}

static const LibraryRow rows[] = {
    {.signature = "to_table(records)",
     .effect = EFFECT_DEPENDS,
     .function = builtin_to_table,
     .doc = "A table with a row for each record of a tuple, and a column for each key that any has. An absent key or "
            "none is a gap, so integers and booleans become floats there. A nested record gives columns `a.b`, and "
            "arrays of one shape give a matrix. Other arrays, as JSON, values of mixed kinds, and integers too long "
            "for the floats that they would become, give text. Given a record of columns, it repeats any single "
            "values. On a dataset it returns an action.",
     .example = "to_table(({a: 1, h: {s: 200}}, {a: 2, b: \"x\"}))",
     .result = "{a: [1, 2], \"h.s\": [200.0, nan], b: [\"\", \"x\"]}"},
    {.signature = "is_missing(x)",
     .function = builtin_is_missing,
     .doc = "Whether each element is a gap: NaN, `\"\"` or a missing datetime. So is none. A table gives a table.",
     .example = "(is_missing([1, nan]), is_missing([\"\", \"a\"]))",
     .result = "([false, true], [true, false])"},
    {.signature = "drop_missing(x, keys=none)",
     .function = builtin_drop_missing,
     .doc = "The elements of a vector, or the rows of a matrix or a table, that have no gap. With `keys`, only gaps in "
            "those columns count.",
     .example = "drop_missing({k: [\"a\", \"\", \"c\"], x: [1, 2, nan]})",
     .result = "{k: [\"a\"], x: [1.0]}"},
    {.signature = "fill_missing(x, value)",
     .function = builtin_fill_missing,
     .doc = "`x` with `value` in its gaps; that may be another column. In a table, a number fills the numeric columns, "
            "text those of text and a datetime those of datetimes, and a record gives the value for each column that "
            "it names.",
     .example = "fill_missing({k: [\"a\", \"\"], x: [nan, 2]}, 0)",
     .result = "{k: [\"a\", \"\"], x: [0.0, 2.0]}"},
    {.signature = "fill_forward(x)",
     .function = builtin_on_columns,
     .doc = "Fills each gap with the last value before it, in a vector or in each column of a matrix or a table. Gaps "
            "at the start stay.",
     .example = "fill_forward([nan, 1, nan, nan, 4])",
     .result = "[nan, 1.0, 1.0, 1.0, 4.0]"},
    {.signature = "is_in(x, values)",
     .each_element = true,
     .function = builtin_is_in,
     .doc = "Whether each element of `x` is among `values`, in linear time. A gap is among them if they have one.",
     .example = "is_in([\"cat\", \"eel\"], [\"dog\", \"cat\"])",
     .result = "[true, false]"},
    {.signature = "ranks(x)",
     .function = builtin_on_columns,
     .doc = "The place of each element in rising order, from 1, in a vector or in each column of a matrix or a table. "
            "Equal ones share the mean of their places, and a gap gives NaN and takes no place. `corr(ranks(t))` is "
            "Spearman's correlation.",
     .example = "ranks([30, 10, nan, 30])",
     .result = "[2.5, 1.0, nan, 2.5]"},
};

const LibraryTopic columns_topic = LIBRARY_TOPIC("Tables", rows);
