// JSON to values.
#include "stdlib/files/json.h"
#include "stdlib/files/json_items.h"
#include "tensor/formats/io/gzip.h"

enum { LONGEST_SHARED_STRING = 32 };

typedef struct JsonMember {
    String *key;
    Value value;
} JsonMember;

static Value parse_array(JsonParser *parser) {
    JsonItems items = {0};
    bool more;
    while (ts_json_next(&parser->reader, '[', items.count, &more)) {
        if (!more)
            return json_items_finish(&items, false);
        if (!ts_keep_going() || !json_items_push(&items, json_next_value(parser)))
            break;
    }
    json_items_free(&items);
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

static Value new_string(const char *bytes, size_t length) {
    String *string = ts_decode_string(bytes, length);
    Value value = string ? value_string(string) : FAILED;
    ts_string_release(string);
    return value;
}

static Value parse_string(JsonParser *parser) {
    const char *bytes;
    size_t length;
    if (!ts_json_string(&parser->reader, &bytes, &length))
        return FAILED;
    if (length > LONGEST_SHARED_STRING)
        return new_string(bytes, length);
    Tensor **slot = &parser->strings[ts_hash_bytes(bytes, length) % JSON_RECENT_STRINGS];
    const String *last = *slot ? *(String **)(*slot)->data : NULL;
    if (!last || last->length != length || memcmp(last->bytes, bytes, length) != 0) {
        Value value = new_string(bytes, length);
        if (value_failed(value))
            return FAILED;
        ts_release(*slot);
        *slot = value.as.tensor;
    }
    return value_tensor(ts_retain(*slot));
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
    ts_release_all(parser->strings, JSON_RECENT_STRINGS);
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
