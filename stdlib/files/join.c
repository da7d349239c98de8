#include "stdlib/files/join.h"

#include <math.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/host.h"
#include "stdlib/files/json/columns.h"
#include "stdlib/files/parquet.h"

static bool is_json(FileFormat format) {
    return format == TS_FORMAT_JSON || format == TS_FORMAT_JSONL;
}

static bool is_checkpoint(FileFormat format) {
    return format == TS_FORMAT_NPZ || format == TS_FORMAT_SAFETENSORS;
}

static bool are_all(const InputPart *parts, size_t count, bool (*test)(FileFormat format)) {
    for (size_t i = 0; i < count; i++)
        if (!test(parts[i].format))
            return false;
    return true;
}

// Or -1, unless it is a tuple or a tensor with an axis.
static int64_t length_of_sequence(Value value) {
    if (value.kind == VALUE_TUPLE)
        return (int64_t)value.as.tuple->count;
    if (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0)
        return ts_dim(value.as.tensor, 0);
    return -1;
}

// Or -1. A column of JSON Lines whose values are of mixed kinds is a tuple.
static int64_t length_of_columns(Value value) {
    if (value.kind != VALUE_RECORD || value.as.record->count == 0)
        return -1;
    const Record *record = value.as.record;
    int64_t length = length_of_sequence(record->values[0]);
    for (size_t i = 1; i < record->count; i++)
        if (length_of_sequence(record->values[i]) != length)
            return -1;
    return length;
}

// NaN is what null became among numbers. As null again, it can also be a gap among the strings of another file.
static Value row_of_columns(const Record *columns, int64_t position) {
    Value row = record_with_layout(columns->layout);
    for (size_t i = 0; !value_failed(row) && i < columns->count; i++) {
        Value cell = sequence_item(columns->values[i], position);
        if (value_failed(cell))
            value_replace(&row, FAILED);
        else if (cell.kind != VALUE_FLOAT || !isnan(cell.as.number))
            row.as.record->values[i] = cell;
    }
    return row;
}

// JSON is joined as if its rows were the lines of one file. Those of tables and of flat objects make a table.
typedef struct {
    bool is_table;
    JsonColumns columns;
    JsonItems items;
} JsonRows;

// Takes the row over.
static bool add_json_row(JsonRows *rows, Value row) {
    if (!rows->is_table)
        return json_items_push(&rows->items, row) && ts_keep_going();
    bool ok = !value_failed(row) && json_columns_add(&rows->columns, row.as.record);
    value_release(row);
    return ok;
}

static bool add_json_part(JsonRows *rows, Value part) {
    bool is_record = part.kind == VALUE_RECORD;
    int64_t length = is_record ? length_of_columns(part) : length_of_sequence(part);
    if (length < 0)
        return add_json_row(rows, value_retain(part));
    for (int64_t i = 0; i < length; i++)
        if (!add_json_row(rows, is_record ? row_of_columns(part.as.record, i) : sequence_item(part, i)))
            return false;
    return true;
}

// No one file is at fault for integers that are rounded only among the floats of another.
static bool warn_of_rounding(Console *console, const JsonDigits *digits) {
    if (!digits->rounded)
        return true;
    Input *all = reader_attach(ts_input_of_memory(NULL, 0, "the files together"), console);
    if (!all)
        return false;
    json_warn_of_rounding(digits, all, "load");
    ts_input_close(all);
    return true;
}

static Value join_json(Console *console, InputPart *parts, size_t count) {
    JsonRows rows = {.is_table = true};
    for (size_t i = 0; i < count; i++)
        rows.is_table &= json_is_flat(parts[i].value) || length_of_columns(parts[i].value) >= 0;
    bool ok = json_columns_init(&rows.columns);
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_json_part(&rows, parts[i].value);
        value_replace(&parts[i].value, NONE);
    }
    JsonDigits digits = {0};
    Value whole = FAILED;
    if (ok && rows.is_table)
        whole = json_columns_finish(&rows.columns, &digits);
    else if (ok)
        whole = json_items_finish(&rows.items, false, &digits, NULL);
    json_columns_free(&rows.columns);
    json_items_free(&rows.items);
    if (!value_failed(whole) && !warn_of_rounding(console, &digits))
        return value_abandon(whole);
    return whole;
}

static Value concat_leaves(void *context, const Value *leaves) {
    size_t count = *(size_t *)context;
    Value unread = parquet_concat(leaves, count);
    if (unread.kind != VALUE_ABSENT)
        return unread;
    for (size_t i = 0; i < count; i++)
        if (leaves[i].kind != VALUE_NONE)
            return sequence_concat(leaves, count);
    return NONE;
}

// Tables, matrices and tuples of columns are joined leaf by leaf, and single values are stacked.
static Value join_values(const Value *values, size_t count) {
    if (tree_is_leaf(values[0]) && length_of_sequence(values[0]) < 0)
        return sequence_stack(values, count);
    return tree_map_many(values, count, concat_leaves, &count);
}

// After joining has failed: finds the first part that cannot be joined to the very first, and puts it in the error.
static void blame_misfit(const InputPart *parts, size_t count) {
    for (size_t i = 1; i < count && ts_error_status() == TS_INVALID; i++) {
        Value pair = join_values((Value[]){parts[0].value, parts[i].value}, 2);
        value_release(pair);
        if (!value_failed(pair) || ts_error_status() != TS_INVALID)
            continue;
        value_replace_hint("the files are one input, unless the program uses `args`, as in `load(args[1])`");
        ts_error_prefix("%s: its rows do not fit those of %s: ", TS_ESCAPE(parts[i].name, strlen(parts[i].name)),
                        TS_ESCAPE(parts[0].name, strlen(parts[0].name)));
        return;
    }
}

static bool all_have_rows(const InputPart *parts, size_t count) {
    int64_t length;
    for (size_t i = 0; i < count; i++)
        if (!table_length(parts[i].value, &length) && parts[i].value.kind != VALUE_TENSOR)
            return false;
    return true;
}

static Value join_others(const InputPart *parts, size_t count) {
    Value values = tuple_new(count);
    if (value_failed(values))
        return FAILED;
    for (size_t i = 0; i < count; i++)
        values.as.tuple->items[i] = value_retain(parts[i].value);
    // A tree that is no table is itself one row.
    if (are_all(parts, count, is_checkpoint) && !all_have_rows(parts, count))
        return values;
    value_replace(&values, join_values(values.as.tuple->items, count));
    if (value_failed(values))
        blame_misfit(parts, count);
    return values;
}

// An empty text says nothing of what its rows would have been, and a header alone nothing of their dtypes. Nor
// does Parquet without rows say how long its lists are.
static bool is_blank(const InputPart *part) {
    if (ts_format_is_binary(part->format) && part->format != TS_FORMAT_PARQUET)
        return false;
    return length_of_sequence(part->value) == 0 || length_of_columns(part->value) == 0;
}

// Moves the parts that have rows to the front, in their order, and counts them.
static size_t put_empty_parts_last(InputPart *parts, size_t count) {
    size_t filled = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_blank(&parts[i]))
            continue;
        InputPart part = parts[i];
        parts[i] = parts[filled];
        parts[filled++] = part;
    }
    return filled;
}

static Value first_with_names(const InputPart *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (parts[i].value.kind == VALUE_RECORD)
            return parts[i].value;
    return parts[0].value;
}

Value join_parts(Console *console, InputPart *parts, size_t count) {
    assert(count > 0);
    size_t filled = put_empty_parts_last(parts, count);
    if (filled == 0)
        return value_retain(first_with_names(parts, count));
    if (are_all(parts, filled, is_json))
        return join_json(console, parts, filled);
    return join_others(parts, filled);
}
