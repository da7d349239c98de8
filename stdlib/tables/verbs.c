// The rows of the verbs, which are written in tsl, and the helpers with which those check their arguments.
#include "stdlib/tables/verbs.h"

#include "interpreter/library/arguments.h"
#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/tree.h"
#include "interpreter/vm/vm.h"
#include "stdlib/datasets/sequence.h"
#include "stdlib/tables/columns.h"
#include "stdlib/tables/records.h"
#include "tensor/core/text/utf8.h"
#include "tensor/ops/shape/formula.h"

extern const LibraryScript verbs_script, join_script, group_script;

// Unlike the library's `to_table`, it takes no dataset, and so never gives an action.
static Value builtin_table(Invocation *call) {
    if (value_is_dataset(call->args[0]))
        return value_fail("expected a table, got a dataset" HINT "`to_table(ds)!` collects its records");
    return to_table(call->args[0]);
}

// ---- Columns by name

static bool add_column(Value *columns, const Record *table, Value name) {
    String *key;
    if (!value_is_string(name))
        return ts_fail("a column is named by a string, not by %s", VALUE_DESCRIBE(name));
    if (!value_to_string(name, &key))
        return false;
    const Value *column = find_column(table, key);
    return column && record_set_string(columns, key, value_retain(*column));
}

static bool add_vector_of_columns(Value *columns, const Record *table, Value names) {
    if (names.kind != VALUE_TENSOR || ts_rank(names.as.tensor) != 1)
        return add_column(columns, table, names);
    for (int64_t i = 0; i < names.as.tensor->size; i++) {
        Value name = sequence_item_or_interrupt(names, i);
        bool ok = !value_failed(name) && add_column(columns, table, name);
        value_release(name);
        if (!ok)
            return false;
    }
    return true;
}

// The names are one string, a vector of them, or a tuple of either.
static Value builtin_columns(Invocation *call) {
    Value names = call->args[1];
    size_t count = names.kind == VALUE_TUPLE ? names.as.tuple->count : 1;
    const Value *items = names.kind == VALUE_TUPLE ? names.as.tuple->items : &names;
    Value columns = record_new();
    for (size_t i = 0; !value_failed(columns) && i < count; i++)
        if (!add_vector_of_columns(&columns, call->args[0].as.record, items[i]))
            return value_abandon(columns);
    return columns;
}

static Value builtin_key_columns(Invocation *call) {
    Value columns = builtin_columns(call);
    if (!value_failed(columns) && columns.as.record->count == 0)
        value_replace(&columns, value_fail("there must be at least one key"));
    return columns;
}

static Value builtin_need_function(Invocation *call) {
    return value_none_if(arg_function(call, 0));
}

// ---- Stacking

static Value builtin_stack_trees(Invocation *call) {
    return tree_stack(call->args[0].as.tuple->items, call->args[0].as.tuple->count);
}

static bool has_long_integer(Value column, bool *found) {
    if (column.kind != VALUE_TENSOR || !ts_is_wide_integer(column.as.tensor->dtype) || column.as.tensor->symbolic)
        return true;
    TmpMark mark = ts_tmp_mark();
    Tensor *x = column.as.tensor;
    Tensor *rounded = ts_tmp(ts_not_equal(x, tmp_cast(x, TS_F64)));
    bool ok = rounded && ts_holds_anywhere(rounded, found);
    ts_tmp_end(mark, NULL);
    return ok;
}

// For columns that have become one of floats.
static Value builtin_warn_of_rounding(Invocation *call) {
    const Tuple *columns = call->args[1].as.tuple;
    bool found = false;
    for (size_t i = 0; !found && i < columns->count; i++)
        if (!has_long_integer(columns->items[i], &found))
            return FAILED;
    String *name;
    if (!found || !arg_string(call, 0, &name))
        return value_none_if(!found);
    ts_error_set(TS_INVALID,
                 "the column %s has gaps or floats, so it is f64" HINT "make it text first, by `text.format`",
                 TS_QUOTE(ts_string_bytes(name), ts_string_length(name)));
    vm_warn(call->vm, "large integers were rounded");
    vm_clear_error(call->vm);
    return NONE;
}

Value table_concat(Invocation *call) {
    int64_t axis;
    if (!arg_int(call, 1, &axis))
        return FAILED;
    if (axis != 0)
        return value_fail("tables are joined only by their rows" HINT "`{...a, ...b}` puts their columns side by side");
    return library_script_call(call->vm, &verbs_script, "stack_tables", call->args, 1);
}

// ---- The first rows

static Value cut_column(void *context, Value column) {
    const int64_t *bounds = context;
    return value_tensor(ts_slice(column.as.tensor, 0, bounds[0], bounds[1] - bounds[0], 1));
}

Value table_cut(Invocation *call, bool front) {
    Value table = to_table(call->args[0]);
    int64_t count;
    if (!invocation_keep(call, table) || !arg_int_from(call, 1, 0, &count))
        return FAILED;
    int64_t length;
    if (!table_length(table, &length))
        return value_retain(table);
    int64_t cut = ts_min(count, length);
    return tree_map(table, cut_column, front ? (int64_t[]){0, cut} : (int64_t[]){cut, length});
}

#define WRITTEN_IN(script) .function = builtin_scripted, .data = &script##_script

static const LibraryRow rows[] = {
    {.signature = "select(t, ...names)",
     WRITTEN_IN(verbs),
     .doc = "The columns of a table that have these names, in that order. Each of `names` is a string or a vector of "
            "them. `omit` leaves columns out.",
     .example = "select({a: [1], b: [2], c: [3]}, \"c\", \"a\")",
     .result = "{c: [3], a: [1]}"},
    {.signature = "rename(t, names)",
     WRITTEN_IN(verbs),
     .doc = "A table with some columns renamed, in their places. `names` is a record, as in `{old: \"new\"}`.",
     .example = "rename({a: [1], b: [2]}, {a: \"id\"})",
     .result = "{id: [1], b: [2]}"},
    {.signature = "sort_by(t, keys, descending=false)",
     WRITTEN_IN(verbs),
     .doc = "A table's rows in the order of one column, or of a vector of them. The sort is stable, text goes by its "
            "bytes, and gaps come last. `descending` may have an entry for each key.",
     .example = "sort_by({k: [\"b\", \"a\", \"b\"], x: [1, 2, 3]}, [\"k\", \"x\"], descending=[false, true])",
     .result = "{k: [\"a\", \"b\", \"b\"], x: [2, 3, 1]}"},
    {.signature = "distinct(t, keys=none)",
     WRITTEN_IN(verbs),
     .doc = "The first of each set of rows that agree in the keys, or by default in all columns.",
     .example = "distinct({k: [\"b\", \"a\", \"b\"], x: [1, 2, 3]}, \"k\")",
     .result = "{k: [\"b\", \"a\"], x: [1, 2]}"},
    {.signature = "count_by(t, keys)",
     WRITTEN_IN(verbs),
     .doc = "The distinct values of the keys, and the `count` of their rows. The commonest come first, and ties in "
            "order of first appearance.",
     .example = "count_by({k: [\"a\", \"b\", \"b\"]}, \"k\")",
     .result = "{k: [\"b\", \"a\"], count: [2, 1]}"},
    {.signature = "group(t, keys, f)",
     WRITTEN_IN(group),
     .doc = "A row for each group of rows that agree in the keys, in the order of `sort_by`: the keys, and the record "
            "that `f` makes of the group's table. If that is a table too, its rows are stacked. A function of "
            "reductions and element-wise operations runs once, over all groups.",
     .example = "group({k: [\"b\", \"a\", \"b\"], x: [1, 2, 3]}, \"k\", g => {n: len(g), total: sum(g.x)})",
     .result = "{k: [\"a\", \"b\"], n: [1, 2], total: [2, 4]}"},
    {.signature = "within(t, keys, f)",
     WRITTEN_IN(group),
     .doc = "The table in its own order, with the columns that `f` makes for each group's table. A single value is "
            "repeated for the group's rows.",
     .example = "within({k: [\"b\", \"a\", \"b\"], x: [1, 2, 3]}, \"k\", g => {share: g.x / sum(g.x)}).share",
     .result = "[0.25, 1.0, 0.75]"},
    {.signature = "join(a, b, on, how=\"inner\")",
     WRITTEN_IN(join),
     .doc = "Each pair of rows of two tables that agree in the keys, in the order of `a` and then of `b`. `on` names "
            "the keys, or is `{name_in_a: \"name_in_b\"}`. Gaps match nothing. `\"left\"` also keeps the other rows of "
            "`a`, and `\"outer\"` those of both; `\"semi\"` and `\"anti\"` give the rows of `a` with and without a "
            "match. The keys of `b` are dropped, and another name that both have gets `_2`.",
     .example = "join({k: [1, 2, 3], x: [10, 20, 30]}, {k: [3, 1], y: [\"c\", \"a\"]}, \"k\")",
     .result = "{k: [1, 3], x: [10, 30], y: [\"a\", \"c\"]}"},
    {.signature = "join_asof(a, b, on, by=none)",
     WRITTEN_IN(join),
     .doc = "Each row of `a`, with the last row of `b` whose `on` is not greater and that agrees in the keys `by`, or "
            "with gaps. Neither table need be sorted: `b` is taken in the order of `on`.",
     .example = "join_asof({t: [5, 12]}, {t: [0, 10, 20], rate: [1, 2, 3]}, \"t\")",
     .result = "{t: [5, 12], rate: [1, 2]}"},
    {.signature = "pivot(t, index, columns, values)",
     WRITTEN_IN(verbs),
     .doc = "A wide table, with a row for each value of the keys `index` and a column for each value of `columns`, "
            "both sorted. The cells come from the column `values`, or are gaps. Two rows for one cell are an error.",
     .example = "pivot({day: [1, 1, 2], k: [\"a\", \"b\", \"a\"], x: [5, 6, 7]}, \"day\", \"k\", \"x\")",
     .result = "{day: [1, 2], a: [5.0, 7.0], b: [6.0, nan]}"},
    {.signature = "melt(t, keep)",
     WRITTEN_IN(verbs),
     .doc = "A long table: the columns `keep`, and the `name` and `value` of each other column in turn.",
     .example = "melt({day: [1, 2], a: [5, 7], b: [6, 8]}, \"day\")",
     .result = "{day: [1, 2, 1, 2], name: [\"a\", \"a\", \"b\", \"b\"], value: [5, 7, 6, 8]}"},

    {.signature = "_table(t)", .function = builtin_table},
    {.signature = "_columns(t, names)", .function = builtin_columns},
    {.signature = "_key_columns(t, names)", .function = builtin_key_columns},
    {.signature = "_need_function(f)", .function = builtin_need_function},
    {.signature = "_stack_trees(trees)", .function = builtin_stack_trees},
    {.signature = "_warn_of_rounding(name, columns)", .function = builtin_warn_of_rounding},
    // The library's scripts cannot import one another.
    {.signature = "_beside(a, b)", WRITTEN_IN(verbs)},
    {.signature = "_rows_or_gaps(t, rows)", WRITTEN_IN(verbs)},
    {.signature = "_sorted_groups(key_columns, groups)", WRITTEN_IN(verbs)},
    {.signature = "_stack_tables(tables)", WRITTEN_IN(verbs)},
};

const LibraryTopic table_verbs_topic = LIBRARY_TOPIC("Tables", rows);
