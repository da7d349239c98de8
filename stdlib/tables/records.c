// Records are taken apart one level at a time: the cells of a key that are records give cells for each of their keys.
// So each value is visited once, however the keys differ between rows.
#include "stdlib/tables/records.h"

#include <inttypes.h>
#include <math.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "stdlib/tables/record_cells.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/shape/view.h"

// Where a walk has got to: the keys that lead there, joined with `.`.
typedef struct {
    Sink name;
    int depth;
} KeyPath;

// Sets `*before` for leave_key, which must follow even if this fails.
static bool enter_key(KeyPath *path, const String *key, size_t *before) {
    *before = path->name.length;
    if (path->depth > 0)
        ts_sink_byte(&path->name, '.');
    ts_sink_write(&path->name, ts_string_bytes(key), ts_string_length(key));
    path->depth++;
    if (path->depth > TREE_MAX_DEPTH)
        return ts_fail("records are nested more than %d deep", TREE_MAX_DEPTH);
    return ts_sink_cstring(&path->name);
}

static void leave_key(KeyPath *path, size_t before) {
    path->name.length = before;
    path->depth--;
}

static bool fail_in_column(const KeyPath *path) {
    if (path->depth > 0 && ts_error_status() == TS_INVALID)
        ts_error_prefix("column %s: ", TS_QUOTE(path->name.data, path->name.length));
    return false;
}

typedef struct {
    Value table;
    KeyPath path;
    bool flat;
    int64_t length;    // -1 until a column has set it
    VisibleText first; // the name of that column
} TableMaker;

// Takes the column over. A key with a `.` in it may give the name that a nested one has, and the later gets a number.
static bool add_column(TableMaker *maker, Value column) {
    if (value_failed(column))
        return fail_in_column(&maker->path);
    Sink *name = &maker->path.name;
    size_t length = name->length;
    const RecordLayout *layout = maker->table.as.record->layout;
    for (size_t copy = 2; !name->error && layout_find(layout, name->data, name->length) >= 0; copy++) {
        name->length = length;
        ts_sink_printf(name, "_%zu", copy);
    }
    if (!ts_sink_ok(name))
        value_replace(&column, FAILED);
    bool ok = record_set_bytes(&maker->table, name->data, name->length, column);
    name->length = length;
    return ok;
}

static bool add_cells(TableMaker *maker, Cells *cells);

static bool add_fields(TableMaker *maker, Fields *fields) {
    bool ok = true;
    for (size_t i = 0; ok && i < fields->count; i++) {
        size_t before;
        ok = enter_key(&maker->path, record_key(fields->keys.as.record, i), &before);
        if (ok)
            ok = add_cells(maker, &fields->cells[i]);
        leave_key(&maker->path, before);
        cells_free(&fields->cells[i]);
    }
    return ok;
}

// A key gives a column of its own for the values that are not records, and also if it would otherwise vanish.
static bool add_cells(TableMaker *maker, Cells *cells) {
    Fields fields = {0};
    bool ok = cells_split_records(cells, &fields);
    bool has_column = cells->count > 0 || fields.count == 0;
    if (ok && has_column && maker->path.depth > 0)
        ok = add_column(maker, value_tensor(cells_column(cells, maker->length, maker->flat)));
    if (ok)
        ok = add_fields(maker, &fields);
    fields_free(&fields);
    return ok;
}

static bool set_length(TableMaker *maker, int64_t length) {
    const Sink *name = &maker->path.name;
    if (maker->length < 0) {
        maker->length = length;
        maker->first = ts_visible_text(name->data, name->length, '"');
    }
    if (length == maker->length)
        return true;
    return ts_fail("the column %s has %" PRId64 " row%s, and %s has %" PRId64 HINT
                   "if the record is one row, put it in a tuple: `(r,)`",
                   TS_QUOTE(name->data, name->length), length, plural(length), maker->first.text, maker->length);
}

static bool add_tuple(TableMaker *maker, const Tuple *tuple) {
    assert((int64_t)tuple->count == maker->length);
    Cells cells = {0};
    bool ok = cells_add_items(&cells, tuple->items, tuple->count);
    if (ok)
        ok = add_cells(maker, &cells);
    cells_free(&cells);
    return ok;
}

static bool add_rows_as_text(TableMaker *maker, Value matrix) {
    Value rows = sequence_to_tuple(matrix);
    bool ok = !value_failed(rows) && add_tuple(maker, rows.as.tuple);
    value_release(rows);
    return ok;
}

static bool add_repeated(TableMaker *maker, Value single) {
    Cells cells = {.values = &single, .rows = &(int64_t){0}};
    cells.count = single.kind != VALUE_NONE && single.kind != VALUE_RECORD;
    Tensor *one = cells_column(&cells, 1, maker->flat);
    Tensor *column = ts_broadcast_to(one, TS_SHAPE(maker->length));
    ts_release(one);
    return add_column(maker, value_tensor(column));
}

static bool measure_part(TableMaker *maker, Value part) {
    if (part.kind == VALUE_TUPLE)
        return set_length(maker, (int64_t)part.as.tuple->count);
    if (part.kind == VALUE_TENSOR && ts_rank(part.as.tensor) > 0)
        return set_length(maker, ts_dim(part.as.tensor, 0));
    return true;
}

static bool add_part(TableMaker *maker, Value part) {
    if (part.kind == VALUE_TUPLE)
        return add_tuple(maker, part.as.tuple);
    if (part.kind != VALUE_TENSOR || ts_rank(part.as.tensor) == 0)
        return add_repeated(maker, part);
    if (maker->flat && ts_rank(part.as.tensor) > 1)
        return add_rows_as_text(maker, part);
    return add_column(maker, value_retain(part));
}

// Visits the columns and single values of a record, and of the records in it.
static bool visit_parts(TableMaker *maker, const Record *record, bool (*visit)(TableMaker *maker, Value part)) {
    bool ok = true;
    for (size_t i = 0; ok && i < record->count; i++) {
        Value part = record->values[i];
        size_t before;
        ok = enter_key(&maker->path, record_key(record, i), &before);
        if (ok && part.kind == VALUE_RECORD && part.as.record->count > 0)
            ok = visit_parts(maker, part.as.record, visit);
        else if (ok)
            ok = visit(maker, part);
        leave_key(&maker->path, before);
    }
    return ok;
}

static bool add_record_of_columns(TableMaker *maker, const Record *record) {
    if (!visit_parts(maker, record, measure_part))
        return false;
    if (maker->length < 0)
        maker->length = 1;
    return visit_parts(maker, record, add_part);
}

// The position of the first item that is neither a record nor none, or the count.
static size_t find_stray(const Tuple *tuple) {
    size_t i = 0;
    while (i < tuple->count && (tuple->items[i].kind == VALUE_RECORD || tuple->items[i].kind == VALUE_NONE))
        i++;
    return i;
}

bool is_made_of_records(Value value) {
    if (value.kind == VALUE_RECORD)
        return true;
    if (value.kind != VALUE_TUPLE || find_stray(value.as.tuple) < value.as.tuple->count)
        return false;
    for (size_t i = 0; i < value.as.tuple->count; i++)
        if (value.as.tuple->items[i].kind == VALUE_RECORD)
            return true;
    return false;
}

static bool add_source(TableMaker *maker, Value source) {
    if (source.kind == VALUE_RECORD)
        return add_record_of_columns(maker, source.as.record);
    // JSON's empty array is a tensor.
    if (source.kind == VALUE_TENSOR && ts_rank(source.as.tensor) == 1 && source.as.tensor->size == 0)
        return true;
    if (source.kind != VALUE_TUPLE)
        return ts_fail("expected a table or a tuple of records, got %s%s", VALUE_DESCRIBE(source), value_hint(source));
    const Tuple *rows = source.as.tuple;
    size_t stray = find_stray(rows);
    if (stray < rows->count)
        return ts_fail("expected a table or a tuple of records, but item %zu is %s" HINT
                       "a table's columns have names, as in {x: [1, 2], y: [3, 4]}",
                       stray, VALUE_DESCRIBE(rows->items[stray]));
    maker->length = (int64_t)rows->count;
    return add_tuple(maker, rows);
}

static Value make_table(Value source, bool flat) {
    TableMaker maker = {.table = record_new(), .flat = flat, .length = -1};
    bool ok = !value_failed(source) && !value_failed(maker.table) && add_source(&maker, source);
    ts_sink_free(&maker.path.name);
    if (!ok)
        return value_abandon(maker.table);
    return maker.table;
}

Value to_table(Value source) {
    int64_t length;
    if (table_length(source, &length))
        return value_retain(source);
    return make_table(source, false);
}

Value to_flat_table(Value source) {
    return make_table(source, true);
}

// A gap is none for now.
static bool add_cell_of_row(TableMaker *maker, Value part) {
    if (part.kind == VALUE_NONE || part.kind == VALUE_RECORD)
        return add_column(maker, NONE);
    if (value_is_tensor(part) && (part.kind != VALUE_TENSOR || ts_rank(part.as.tensor) == 0))
        return add_column(maker, value_retain(part));
    Cells cells = {.values = &part, .rows = &(int64_t){0}, .count = 1};
    Tensor *one = cells_column(&cells, 1, true);
    Value text = value_tensor(ts_select(one, 0, 0));
    ts_release(one);
    return add_column(maker, text);
}

// A stream has only its first row to tell what kind of gap a column has.
static Value gap_below(Value first) {
    return value_is_real(first) ? value_float(NAN) : value_text("", 0);
}

static Value fill_row(const Record *cells, const Record *header) {
    Value row = record_with_layout(header->layout);
    for (size_t i = 0; !value_failed(row) && i < header->count; i++) {
        int64_t position = layout_find_key(cells->layout, &header->layout->keys[i]);
        Value *cell = &row.as.record->values[i];
        if (position >= 0 && cells->values[position].kind != VALUE_NONE)
            *cell = value_retain(cells->values[position]);
        else
            *cell = gap_below(header->values[i]);
        if (value_failed(*cell))
            return value_abandon(row);
    }
    return row;
}

static bool check_keys(const Record *cells, const Record *header) {
    for (size_t i = 0; i < cells->count; i++) {
        const Key *key = &cells->layout->keys[i];
        if (cells->values[i].kind != VALUE_NONE && layout_find_key(header->layout, key) < 0)
            return ts_fail("the record has the key %s, which the header lacks" HINT
                           "`to_table` finds the keys of all the records first, and JSON can hold records that differ",
                           TS_QUOTE(ts_string_bytes(key->name), ts_string_length(key->name)));
    }
    return true;
}

Value to_flat_row(Value record, Value header) {
    assert(record.kind == VALUE_RECORD);
    TableMaker maker = {.table = record_new()};
    Value row = FAILED;
    if (!value_failed(maker.table) && visit_parts(&maker, record.as.record, add_cell_of_row)) {
        const Record *cells = maker.table.as.record;
        const Record *keys = header.kind == VALUE_RECORD ? header.as.record : cells;
        if (check_keys(cells, keys))
            row = fill_row(cells, keys);
    }
    ts_sink_free(&maker.path.name);
    value_release(maker.table);
    return row;
}
