// JSON and JSON Lines to values.
#include <math.h>

#include "interpreter/tree.h"
#include "stdlib/files/json.h"
#include "tensor/formats/decode.h"

typedef struct JsonMember {
    String *key;
    Value value;
} JsonMember;

// The items of an array so far. While all are strings they are kept bare, since a tensor for each is far larger.
typedef struct {
    Value tuple; // none until there is an item that is not a string
    String **strings;
    size_t count, capacity;
} Items;

static void items_free(Items *items) {
    for (size_t i = 0; items->strings && i < items->count; i++)
        ts_string_release(items->strings[i]);
    ts_free(items->strings);
    value_release(items->tuple);
    *items = (Items){0};
}

static bool box_strings(Items *items) {
    Value tuple = tuple_new(0);
    bool ok = !value_failed(tuple);
    for (size_t i = 0; ok && i < items->count; i++)
        ok = tuple_push(&tuple, value_text(ts_string_bytes(items->strings[i]), ts_string_length(items->strings[i])));
    size_t count = items->count;
    items_free(items);
    *items = (Items){.tuple = tuple, .count = count};
    return ok;
}

// Takes the item over.
static bool items_push(Items *items, Value item) {
    bool ok = !value_failed(item);
    if (ok && items->tuple.kind == VALUE_NONE && value_is_string(item)) {
        ok = ts_reserve(&items->strings, &items->capacity, items->count + 1, sizeof(String *));
        if (ok)
            items->strings[items->count] = ts_string_retain(*(String **)item.as.tensor->data);
    } else if (ok) {
        ok = (items->tuple.kind != VALUE_NONE || box_strings(items)) && tuple_push(&items->tuple, value_retain(item));
    }
    value_release(item);
    items->count += ok;
    return ok;
}

static bool is_number(Value value) {
    return value.kind == VALUE_INT || value.kind == VALUE_FLOAT || value.kind == VALUE_NONE;
}

static bool can_stack(Value a, Value b) {
    if (a.kind != VALUE_TENSOR || b.kind != VALUE_TENSOR)
        return (is_number(a) && is_number(b)) || (a.kind == VALUE_BOOL && b.kind == VALUE_BOOL);
    const Tensor *x = a.as.tensor, *y = b.as.tensor;
    return ts_shape_equal(&x->shape, &y->shape) && ts_rank(x) < TS_MAX_RANK &&
           (x->dtype == y->dtype || (x->weak && y->weak));
}

// Frees the items, and gives what they make.
static Value items_finish(Items *items) {
    if (items->strings) {
        Tensor *strings = ts_adopt(ts_strong(TS_STR), TS_SHAPE((int64_t)items->count), items->strings, items->strings);
        *items = (Items){0};
        return value_tensor(strings);
    }
    Value tuple = value_take(&items->tuple);
    if (tuple.kind == VALUE_NONE)
        return sequence_stack(NULL, 0);
    Value *values = tuple.as.tuple->items;
    for (size_t i = 0; i < items->count; i++)
        if (!can_stack(values[0], values[i]))
            return tuple;
    for (size_t i = 0; i < items->count; i++)
        if (values[i].kind == VALUE_NONE)
            values[i] = value_float(NAN);
    Value stacked = sequence_stack(values, items->count);
    value_release(tuple);
    return stacked;
}

static Value parse_array(JsonParser *parser) {
    Items items = {0};
    bool more;
    while (ts_json_next(&parser->reader, '[', items.count, &more)) {
        if (!more)
            return items_finish(&items);
        if (!ts_keep_going() || !items_push(&items, json_next_value(parser)))
            break;
    }
    items_free(&items);
    return FAILED;
}

static String *parse_key(JsonParser *parser, const Layout *like, size_t index) {
    const char *bytes;
    size_t length;
    if (!ts_json_string(&parser->reader, &bytes, &length) || !ts_json_colon(&parser->reader))
        return NULL;
    String *expected = like && index < like->count ? like->keys[index].name : NULL;
    if (expected && expected->length == length && memcmp(expected->bytes, bytes, length) == 0)
        return ts_string_retain(expected);
    return ts_decode_string(bytes, length);
}

static bool parse_members(JsonParser *parser, const Layout *like) {
    bool more;
    for (size_t index = 0; ts_json_next(&parser->reader, '{', index, &more); index++) {
        if (!more)
            return true;
        String *key = parse_key(parser, like, index);
        Value value = key && ts_keep_going() ? json_next_value(parser) : FAILED;
        if (value_failed(value) ||
            !ts_reserve(&parser->members, &parser->capacity, parser->count + 1, sizeof(JsonMember))) {
            ts_string_release(key);
            value_release(value);
            break;
        }
        parser->members[parser->count++] = (JsonMember){key, value};
    }
    return false;
}

// Takes the values of the members from `first` on. Of those with the same key, the last counts.
static Value make_record(JsonParser *parser, size_t first, Layout *like) {
    size_t count = parser->count - first;
    bool same = like && like->count == count;
    for (size_t i = 0; same && i < count; i++)
        same = parser->members[first + i].key == like->keys[i].name;
    Value record = same ? record_with_layout(like) : record_new();
    for (size_t i = 0; !value_failed(record) && i < count; i++) {
        JsonMember *member = &parser->members[first + i];
        if (same)
            record.as.record->values[i] = value_take(&member->value);
        else if (!record_set_string(&record, member->key, value_take(&member->value)))
            value_replace(&record, FAILED);
    }
    return record;
}

static Value parse_object(JsonParser *parser) {
    Layout **recent = parser->reader.depth < JSON_RECENT_DEPTHS ? &parser->recent[parser->reader.depth] : NULL;
    Layout *like = recent ? *recent : NULL;
    size_t first = parser->count;
    Value record = parse_members(parser, like) ? make_record(parser, first, like) : FAILED;
    while (parser->count > first) {
        JsonMember *member = &parser->members[--parser->count];
        ts_string_release(member->key);
        value_release(member->value);
    }
    if (recent && !value_failed(record)) {
        *recent = record.as.record->layout;
        (*recent)->refs++;
        if (like)
            layout_release(like);
    }
    return record;
}

static Value parse_string(JsonParser *parser) {
    const char *bytes;
    size_t length;
    String *string = ts_json_string(&parser->reader, &bytes, &length) ? ts_decode_string(bytes, length) : NULL;
    Value value = string ? value_string(string) : FAILED;
    ts_string_release(string);
    return value;
}

Value json_next_value(JsonParser *parser) {
    JsonReader *reader = &parser->reader;
    int first = ts_json_peek(reader);
    if (first == '[')
        return parse_array(parser);
    if (first == '{')
        return parse_object(parser);
    if (first == '"')
        return parse_string(parser);
    if (first == 'n' && ts_json_take(reader, "null"))
        return NONE;
    if ((first == 't' || first == 'f') && ts_json_take(reader, first == 't' ? "true" : "false"))
        return value_bool(first == 't');
    ParsedNumber number;
    if (!ts_json_number(reader, &number))
        return FAILED;
    return number.kind == TS_NUMBER_INTEGER ? value_int(number.integer) : value_float(number.real);
}

void json_parser_free(JsonParser *parser) {
    for (int i = 0; i < JSON_RECENT_DEPTHS; i++)
        if (parser->recent[i])
            layout_release(parser->recent[i]);
    ts_free(parser->members);
    ts_json_reader_free(&parser->reader);
    *parser = (JsonParser){0};
}

Value json_parse(const char *text, size_t length) {
    JsonParser parser = {.reader = ts_json_reader(text, length)};
    Value value = json_next_value(&parser);
    if (!value_failed(value) && !ts_json_finish(&parser.reader))
        value_replace(&value, FAILED);
    json_parser_free(&parser);
    return value;
}

bool json_is_flat(Value value) {
    for (size_t i = 0; value.kind == VALUE_RECORD && i < value.as.record->count; i++) {
        Value field = value.as.record->values[i];
        if (!tree_is_leaf(field) || (field.kind == VALUE_TENSOR && ts_rank(field.as.tensor) > 0))
            return false;
    }
    return value.kind == VALUE_RECORD;
}

// Flat objects, gathered by key. A key that a line lacks is null there.
typedef struct {
    Value record; // the keys so far
    Items *columns;
    size_t count, capacity, rows;
} Columns;

static bool pad_column(Items *column, size_t rows) {
    while (column->count < rows)
        if (!items_push(column, NONE))
            return false;
    return true;
}

static bool add_row(Columns *table, const Record *row) {
    for (size_t i = 0; i < row->count; i++) {
        const Key *key = &row->layout->keys[i];
        int64_t position = layout_find_key(table->record.as.record->layout, key);
        if (position < 0) {
            if (!ts_reserve(&table->columns, &table->capacity, table->count + 1, sizeof(Items)) ||
                !record_set_key(&table->record, key, NONE))
                return false;
            position = (int64_t)table->count++;
            table->columns[position] = (Items){0};
        }
        Items *column = &table->columns[position];
        if (!pad_column(column, table->rows) || !items_push(column, value_retain(row->values[i])))
            return false;
    }
    table->rows++;
    return ts_keep_going();
}

// Gives ABSENT if a line is not a flat object.
static Value parse_columns(JsonParser *parser) {
    Columns table = {.record = record_new()};
    bool ok = !value_failed(table.record), flat = true;
    while (ok && flat && ts_json_peek(&parser->reader) != TS_JSON_END) {
        Value row = json_next_value(parser);
        flat = json_is_flat(row);
        ok = !value_failed(row) && (!flat || add_row(&table, row.as.record));
        value_release(row);
    }
    for (size_t i = 0; i < table.count; i++) {
        if (ok && flat)
            ok = pad_column(&table.columns[i], table.rows) &&
                 !value_failed(table.record.as.record->values[i] = items_finish(&table.columns[i]));
        items_free(&table.columns[i]);
    }
    ts_free(table.columns);
    if (!ok || !flat)
        value_replace(&table.record, ok ? ABSENT : FAILED);
    return table.record;
}

static Value parse_lines(JsonParser *parser) {
    Value columns = parse_columns(parser);
    if (columns.kind != VALUE_ABSENT)
        return columns;
    parser->reader.at = parser->reader.start;
    Items items = {0};
    while (ts_json_peek(&parser->reader) != TS_JSON_END) {
        if (!ts_keep_going() || !items_push(&items, json_next_value(parser))) {
            items_free(&items);
            return FAILED;
        }
    }
    return items_finish(&items);
}

Value json_parse_document(const char *text, size_t length, bool lines) {
    JsonParser parser = {.reader = ts_json_reader(text, length)};
    if (ts_json_peek(&parser.reader) == TS_JSON_END)
        return value_tensor(ts_new((ElementType){TS_F64, true}, TS_SHAPE(0)));
    Value value = lines ? NONE : json_next_value(&parser);
    if (!value_failed(value) && ts_json_peek(&parser.reader) != TS_JSON_END) {
        parser.reader.at = text;
        value_replace(&value, parse_lines(&parser));
    }
    json_parser_free(&parser);
    return value;
}
