// The columns that a Parquet schema makes. The schema is a tree, whose elements are stored depth first.
#include "tensor/formats/parquet/read/types.h"

typedef struct {
    ParquetFile *file;
    SchemaElement *elements;
    size_t count, capacity;
    size_t next;
    Sink path; // the names from the root to the field at hand, with dots between them
} SchemaWalk;

bool ts_parquet_refuse_column(ParquetColumn *column) {
    assert(!column->refusal);
    if (ts_error_status() != TS_INVALID)
        return false;
    column->refusal = ts_string_new(ts_error_message(), strlen(ts_error_message()));
    return column->refusal != NULL;
}

// Checks the tree below an element, which the walk then passes, and counts its leaves.
static bool pass_subtree(SchemaWalk *walk, int depth, size_t *leaves) {
    if (depth > TS_MAX_PARQUET_DEPTH)
        return ts_fail("its schema is nested more than %d deep", TS_MAX_PARQUET_DEPTH);
    if (walk->next == walk->count)
        return ts_fail("its schema has fewer fields than it claims");
    const SchemaElement *element = &walk->elements[walk->next++];
    *leaves += element->is_leaf && depth > 0;
    for (int64_t i = 0; i < element->children; i++)
        if (!pass_subtree(walk, depth + 1, leaves))
            return false;
    return true;
}

static ParquetColumn *add_column(SchemaWalk *walk) {
    ParquetFile *file = walk->file;
    if (!ts_reserve(&file->columns, &file->column_capacity, file->column_count + 1, sizeof *file->columns))
        return NULL;
    String *name = ts_string_new(walk->path.data, walk->path.length);
    if (!name)
        return NULL;
    ParquetColumn *column = &file->columns[file->column_count++];
    *column = (ParquetColumn){.name = name, .leaf = file->leaf_count, .width = 1};
    return column;
}

static bool is_repeated(const SchemaElement *element) {
    return element->repetition == REPETITION_REPEATED;
}

static bool may_be_absent(const SchemaElement *element) {
    return element->repetition != REPETITION_REQUIRED;
}

// Old writers put the items of a list straight into its repeated field. If they are structs of one field, only the
// name shows that the struct is not the usual wrapper of an item.
static bool wraps_item(const SchemaElement *list, const SchemaElement *repeated) {
    static const char suffix[] = "_tuple";
    TextSpan name = repeated->name;
    if (name.length == strlen("array") && memcmp(name.bytes, "array", name.length) == 0)
        return false;
    bool is_tuple = name.length == list->name.length + strlen(suffix) &&
                    memcmp(name.bytes, list->name.bytes, list->name.length) == 0 &&
                    memcmp(name.bytes + list->name.length, suffix, strlen(suffix)) == 0;
    return repeated->children == 1 && !is_tuple;
}

// The repeated field of a list, or NULL. An element's first child is the next one.
static const SchemaElement *repeated_field(const SchemaElement *field) {
    if (is_repeated(field))
        return field;
    if (field->children == 1 && is_repeated(field + 1))
        return field + 1;
    return NULL;
}

// `definition` is the level of the field's parent.
static bool describe_list(ParquetColumn *column, const SchemaElement *field, int definition) {
    if (field->logical == LOGICAL_MAP)
        return ts_fail("it is a map, and only lists of one length and structs are read");
    const SchemaElement *repeated = repeated_field(field);
    const SchemaElement *item = repeated;
    if (repeated && repeated != field && wraps_item(field, repeated))
        item = repeated + 1;
    if (!item || !item->is_leaf || (item != repeated && is_repeated(item)))
        return ts_fail("it is a list of lists, structs or maps, and only lists of single values are read");
    column->is_list = true;
    column->item_definition = definition + 1 + (repeated != field && may_be_absent(field));
    column->max_definition = column->item_definition + (item != repeated && may_be_absent(item));
    return ts_parquet_set_type(column, item);
}

static bool describe_leaf(ParquetColumn *column, const SchemaElement *leaf, int definition) {
    column->max_definition = definition + may_be_absent(leaf);
    return ts_parquet_set_type(column, leaf);
}

static bool add_fields(SchemaWalk *walk, int definition, bool is_root);

// Adds the columns of the next field, whose name ends the path.
static bool add_field(SchemaWalk *walk, int definition) {
    const SchemaElement *field = &walk->elements[walk->next];
    bool is_annotated = field->logical == LOGICAL_LIST || field->logical == LOGICAL_MAP;
    bool is_collection = is_repeated(field) || (is_annotated && !field->is_leaf);
    if (!is_collection && !field->is_leaf)
        return add_fields(walk, definition + may_be_absent(field), false);
    ParquetColumn *column = add_column(walk);
    if (!column || !pass_subtree(walk, 1, &walk->file->leaf_count))
        return false;
    bool known = is_collection ? describe_list(column, field, definition) : describe_leaf(column, field, definition);
    return known || ts_parquet_refuse_column(column);
}

// Adds the columns of the next element, which is a struct.
static bool add_fields(SchemaWalk *walk, int definition, bool is_root) {
    int64_t children = walk->elements[walk->next++].children;
    size_t parent_length = walk->path.length;
    for (int64_t i = 0; i < children; i++) {
        TextSpan name = walk->elements[walk->next].name;
        walk->path.length = parent_length;
        if (!is_root)
            ts_sink_byte(&walk->path, '.');
        ts_sink_write(&walk->path, name.bytes, name.length);
        if (walk->path.length > TS_MAX_PARQUET_NAME)
            return ts_fail("the name of a column is longer than %d bytes", TS_MAX_PARQUET_NAME);
        if (!ts_sink_ok(&walk->path) || !ts_keep_going() || !add_field(walk, definition))
            return false;
    }
    return true;
}

// Gives the name the next suffix, as `_2` in delimited text, for as long as it is taken.
static bool make_name_unique(Dictionary *taken, size_t *last_suffixes, String **name) {
    int32_t original;
    ts_dictionary_find_strings(taken, name, 1, &original);
    for (int32_t code = original; code != TS_NO_CODE;) {
        const String *base = taken->strings[original];
        last_suffixes[original] = (size_t)ts_max((int64_t)last_suffixes[original], 1) + 1;
        Sink text = {0};
        ts_sink_write(&text, base->bytes, base->length);
        ts_sink_printf(&text, "_%zu", last_suffixes[original]);
        String *renamed = ts_sink_finish(&text);
        if (!renamed)
            return false;
        ts_string_release(*name);
        *name = renamed;
        ts_dictionary_find_strings(taken, name, 1, &code);
    }
    return ts_dictionary_add_strings(taken, name, 1, &original);
}

static bool make_names_unique(ParquetFile *file) {
    Dictionary taken = {0};
    size_t *last_suffixes = ts_alloc_zeroed(file->column_count, sizeof *last_suffixes);
    bool ok = last_suffixes != NULL;
    for (size_t i = 0; ok && i < file->column_count; i++)
        ok = make_name_unique(&taken, last_suffixes, &file->columns[i].name);
    ts_dictionary_free(&taken);
    ts_free(last_suffixes);
    return ok;
}

static bool walk_schema(SchemaWalk *walk, ThriftReader *reader, size_t count) {
    while (walk->count < count && !reader->failed) {
        if (!ts_reserve(&walk->elements, &walk->capacity, walk->count + 1, sizeof *walk->elements))
            return false;
        walk->elements[walk->count++] = ts_parquet_read_element(reader);
    }
    // After this check, each element has the children that it claims.
    size_t leaves = 0;
    if (!pass_subtree(walk, 0, &leaves))
        return false;
    walk->next = 0;
    if (!add_fields(walk, 0, true))
        return false;
    assert(walk->file->leaf_count == leaves);
    return make_names_unique(walk->file);
}

bool ts_parquet_read_schema(ParquetFile *file, ThriftReader *reader, size_t count) {
    SchemaWalk walk = {.file = file};
    bool ok = walk_schema(&walk, reader, count);
    ts_free(walk.elements);
    ts_sink_free(&walk.path);
    return ok;
}
