// Records are taken apart one level at a time: the cells of a key that are records give cells for each of their keys.
// So each value is visited once, however the keys differ between rows.
#include "stdlib/tables/records.h"

#include <inttypes.h>

#include "interpreter/values/convert.h"
#include "interpreter/values/describe.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "stdlib/tables/record_cells.h"
#include "tensor/core/pool.h"
#include "tensor/core/utf8.h"
#include "tensor/formats/io/sink.h"
#include "tensor/ops/shape/view.h"

// The cells under each key of some records. It starts zeroed.
typedef struct {
    Value keys; // a record of nones, in order of first appearance
    Cells *cells;
    size_t count, capacity;
} Fields;

static void free_fields(Fields *fields) {
    for (size_t i = 0; i < fields->count; i++)
        cells_free(&fields->cells[i]);
    ts_free(fields->cells);
    value_release(fields->keys);
}

// The key is added if it is new. `guess` is its position in a row, which is most often its position here too.
static Cells *cells_of_key(Fields *fields, const Key *key, size_t guess) {
    const RecordLayout *layout = fields->keys.as.record->layout;
    if (guess < fields->count && layout->keys[guess].name == key->name)
        return &fields->cells[guess];
    int64_t position = layout_find_key(layout, key);
    if (position >= 0)
        return &fields->cells[position];
    if (!ts_reserve(&fields->cells, &fields->capacity, fields->count + 1, sizeof(Cells)))
        return NULL;
    if (!record_set_key(&fields->keys, key, NONE))
        return NULL;
    fields->cells[fields->count] = (Cells){0};
    return &fields->cells[fields->count++];
}

static bool add_record(Fields *fields, int64_t row, const Record *record) {
    for (size_t i = 0; i < record->count; i++) {
        Cells *cells = cells_of_key(fields, &record->layout->keys[i], i);
        if (!cells || !cells_add(cells, row, record->values[i]))
            return false;
    }
    return ts_keep_going();
}

// Moves the cells that are records into `fields`, and leaves the others.
static bool split_records(Cells *cells, Fields *fields) {
    fields->keys = record_new();
    if (value_failed(fields->keys))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < cells->count; i++) {
        if (cells->values[i].kind == VALUE_RECORD) {
            if (!add_record(fields, cells->rows[i], cells->values[i].as.record))
                return false;
            continue;
        }
        cells->values[kept] = cells->values[i];
        cells->rows[kept] = cells->rows[i];
        kept++;
    }
    cells->count = kept;
    return true;
}

static bool add_items(Cells *cells, const Value *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!cells_add(cells, (int64_t)i, items[i]))
            return false;
    return true;
}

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

// Tables

typedef struct {
    Value table;
    KeyPath path;
    bool flat;
    int64_t length;    // -1 until a column has set it
    VisibleText first; // the name of that column
} TableMaker;

// Takes the column over. A key with a `.` in it may give the name that a nested one has, and the later gets a number.
static bool add_column(TableMaker *maker, Tensor *column) {
    if (!column)
        return fail_in_column(&maker->path);
    Sink *name = &maker->path.name;
    size_t length = name->length;
    const RecordLayout *layout = maker->table.as.record->layout;
    for (size_t copy = 2; !name->error && layout_find(layout, name->data, name->length) >= 0; copy++) {
        name->length = length;
        ts_sink_printf(name, "_%zu", copy);
    }
    Value value = value_tensor(column);
    if (!ts_sink_ok(name))
        value_replace(&value, FAILED);
    bool ok = record_set_bytes(&maker->table, name->data, name->length, value);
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
    bool ok = split_records(cells, &fields);
    bool has_column = cells->count > 0 || fields.count == 0;
    if (ok && has_column && maker->path.depth > 0)
        ok = add_column(maker, cells_column(cells, maker->length, maker->flat));
    if (ok)
        ok = add_fields(maker, &fields);
    free_fields(&fields);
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
    return ts_fail("the column %s has %" PRId64 " row%s, and %s has %" PRId64, TS_QUOTE(name->data, name->length),
                   length, plural(length), maker->first.text, maker->length);
}

static bool add_tuple(TableMaker *maker, const Tuple *tuple) {
    assert((int64_t)tuple->count == maker->length);
    Cells cells = {0};
    bool ok = add_items(&cells, tuple->items, tuple->count);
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
    return add_column(maker, column);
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
    return add_column(maker, ts_retain(part.as.tensor));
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

bool is_tuple_of_records(Value value) {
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

// Trees

typedef struct {
    int64_t length;
    int64_t misfit;
    int depth;
} GapStacker;

static Value stack_cells(GapStacker *stacker, Cells *cells);

static Value stack_records(GapStacker *stacker, Cells *cells) {
    Fields fields = {0};
    bool ok = split_records(cells, &fields);
    for (size_t i = 0; ok && i < fields.count; i++) {
        Value *place = &fields.keys.as.record->values[i];
        *place = stack_cells(stacker, &fields.cells[i]);
        ok = !value_failed(*place);
        cells_free(&fields.cells[i]);
    }
    Value record = ok ? value_take(&fields.keys) : FAILED;
    free_fields(&fields);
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
    Value stacked = add_items(&cells, trees, count) ? stack_cells(&stacker, &cells) : FAILED;
    cells_free(&cells);
    *misfit = stacker.misfit;
    return stacked;
}
