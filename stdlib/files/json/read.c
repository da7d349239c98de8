// JSON to values.
#include "interpreter/values/record.h"
#include "stdlib/files/host.h"
#include "stdlib/files/json/items.h"
#include "stdlib/files/json/json.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/io/encoding.h"

enum { MAX_SHARED_STRING_BYTES = 32 };

typedef struct JsonMember {
    String *key;
    Value value;
} JsonMember;

void json_note_rounding(JsonDigits *digits, const String *key) {
    if (key && !digits->rounded)
        digits->key = ts_visible_text(key->bytes, key->length, '"');
    digits->rounded = true;
}

void json_warn_of_rounding(const JsonDigits *digits, const Input *input, const char *call) {
    if (!digits->rounded)
        return;
    const char *key = digits->key.text;
    if (key[0] && call)
        ts_input_warn(input, "%s is f64, which rounds its largest integers; --text %s (text= in %s) keeps their digits",
                      key, key, call);
    else
        ts_input_warn(input, "%s is f64, which rounds its largest integers; as strings they would keep their digits",
                      key[0] ? key : "a value");
}

static Value parse_array(JsonParser *parser) {
    JsonItems items = {0};
    bool more;
    while (ts_json_next(&parser->reader, '[', items.count, &more)) {
        if (!more)
            return json_items_finish(&items, false, parser->digits, parser->key);
        if (!ts_keep_going() || !json_items_push(&items, json_next_value(parser)))
            break;
    }
    json_items_free(&items);
    return FAILED;
}

static bool has_bytes(const String *string, const char *bytes, size_t length) {
    return string && string->length == length && memcmp(string->bytes, bytes, length) == 0;
}

// If the key is the one that `like` has at this position, the result is that very string.
static String *parse_key(JsonParser *parser, const RecordLayout *like, size_t index) {
    const char *bytes;
    size_t length;
    if (!ts_json_key(&parser->reader, &bytes, &length))
        return NULL;
    if (like && index < like->count && has_bytes(like->keys[index].name, bytes, length))
        return ts_string_retain(like->keys[index].name);
    return ts_string_new(bytes, length);
}

static bool is_text_key(const JsonDigits *digits, const String *key) {
    for (size_t i = 0; i < digits->text_count; i++)
        if (ts_string_compare(digits->text[i], key) == 0)
            return true;
    return false;
}

static Value parse_under_key(JsonParser *parser, const String *key) {
    const String *outer_key = parser->key;
    bool outer_as_text = parser->as_text;
    parser->key = key;
    parser->as_text = is_text_key(parser->digits, key);
    Value value = json_next_value(parser);
    parser->key = outer_key;
    parser->as_text = outer_as_text;
    return value;
}

static bool parse_member(JsonParser *parser, const RecordLayout *like, size_t index) {
    String *key = parse_key(parser, like, index);
    if (!key)
        return false;
    Value value = parse_under_key(parser, key);
    if (value_failed(value) ||
        !ts_reserve(&parser->members, &parser->capacity, parser->count + 1, sizeof(JsonMember))) {
        ts_string_release(key);
        value_release(value);
        return false;
    }
    parser->members[parser->count++] = (JsonMember){key, value};
    return true;
}

static bool parse_members(JsonParser *parser, const RecordLayout *like) {
    for (size_t index = 0;; index++) {
        bool more;
        if (!ts_json_next(&parser->reader, '{', index, &more))
            return false;
        if (!more)
            return true;
        if (!ts_keep_going() || !parse_member(parser, like, index))
            return false;
    }
}

// Comparing addresses is enough, as parse_key shares the strings.
static bool has_keys_of(const JsonParser *parser, size_t first, const RecordLayout *like) {
    if (!like || like->count != parser->count - first)
        return false;
    for (size_t i = 0; i < like->count; i++)
        if (parser->members[first + i].key != like->keys[i].name)
            return false;
    return true;
}

// Takes the values of the members from `first` on. Of those with the same key, the last counts.
static Value make_record(JsonParser *parser, size_t first, RecordLayout *like) {
    bool same_keys = has_keys_of(parser, first, like);
    Value record = same_keys ? record_with_layout(like) : record_new();
    for (size_t i = first; !value_failed(record) && i < parser->count; i++) {
        JsonMember *member = &parser->members[i];
        if (same_keys)
            record.as.record->values[i - first] = value_take(&member->value);
        else if (!record_set_string(&record, member->key, value_take(&member->value)))
            value_replace(&record, FAILED);
    }
    return record;
}

static void drop_members(JsonParser *parser, size_t first) {
    for (size_t i = first; i < parser->count; i++) {
        ts_string_release(parser->members[i].key);
        value_release(parser->members[i].value);
    }
    parser->count = first;
}

static Value parse_object(JsonParser *parser) {
    int depth = parser->reader.depth;
    RecordLayout *like = depth < JSON_RECENT_DEPTHS ? parser->recent[depth] : NULL;
    size_t first = parser->count;
    Value record = FAILED;
    if (parse_members(parser, like))
        record = make_record(parser, first, like);
    drop_members(parser, first);
    if (depth < JSON_RECENT_DEPTHS && !value_failed(record)) {
        parser->recent[depth] = record.as.record->layout;
        parser->recent[depth]->refs++;
        if (like)
            layout_release(like);
    }
    return record;
}

static Value parse_string(JsonParser *parser) {
    const char *bytes;
    size_t length;
    if (!ts_json_string(&parser->reader, &bytes, &length))
        return FAILED;
    if (length > MAX_SHARED_STRING_BYTES)
        return value_text(bytes, length);
    Tensor **slot = &parser->strings[ts_hash_bytes(bytes, length) % JSON_RECENT_STRINGS];
    if (!*slot || !has_bytes(*(String **)(*slot)->data, bytes, length)) {
        Tensor *string = ts_text(bytes, length);
        if (!string)
            return FAILED;
        ts_release(*slot);
        *slot = string;
    }
    return value_tensor(ts_retain(*slot));
}

static Value parse_number(JsonParser *parser) {
    const char *start = parser->reader.at;
    ParsedNumber number;
    if (!ts_json_number(&parser->reader, &number))
        return FAILED;
    size_t length = (size_t)(parser->reader.at - start);
    if (parser->as_text)
        return value_text(start, length);
    if (number.kind == TS_NUMBER_INTEGER)
        return value_from_text(value_int(number.integer), number.digits);
    if (number.kind == TS_NUMBER_HUGE || (fabs(number.real) >= 0x1p53 && ts_is_rounded_integer(start, length)))
        json_note_rounding(parser->digits, parser->key);
    return value_from_text(value_float(number.real), number.digits);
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
    if (first == 't' && ts_json_take(reader, "true"))
        return value_bool(true);
    if (first == 'f' && ts_json_take(reader, "false"))
        return value_bool(false);
    return parse_number(parser);
}

void json_parser_free(JsonParser *parser) {
    assert(parser->count == 0);
    for (int i = 0; i < JSON_RECENT_DEPTHS; i++)
        if (parser->recent[i])
            layout_release(parser->recent[i]);
    ts_release_all(parser->strings, JSON_RECENT_STRINGS);
    ts_free(parser->members);
    ts_json_reader_free(&parser->reader);
    *parser = (JsonParser){0};
}

static Value parse_utf8(const char *text, size_t length, JsonDigits *digits) {
    JsonParser parser = {.reader = ts_json_reader(text, length), .digits = digits};
    Value value = json_next_value(&parser);
    if (!value_failed(value) && !ts_json_finish(&parser.reader))
        value_replace(&value, FAILED);
    json_parser_free(&parser);
    return value;
}

static Value parse_text(const char *text, size_t length, JsonDigits *digits) {
    if (ts_is_utf8(text, length))
        return parse_utf8(text, length, digits);
    String *decoded = ts_decode_windows_1252(text, length);
    if (!decoded)
        return FAILED;
    Value value = parse_utf8(decoded->bytes, decoded->length, digits);
    ts_string_release(decoded);
    return value;
}

Value json_parse(Console *console, const char *name, const char *text, size_t length) {
    JsonDigits digits = {0};
    Value value = parse_text(text, length, &digits);
    if (value_failed(value) || !digits.rounded)
        return value;
    Input *input = reader_attach(ts_input_of_memory(text, length, name), console);
    if (!input)
        return value_abandon(value);
    json_warn_of_rounding(&digits, input, NULL);
    ts_input_close(input);
    return value;
}
