// A whole input of JSON: one value, or JSON Lines.
#include "stdlib/files/json/columns.h"
#include "stdlib/files/json/json.h"
#include "tensor/formats/io/encoding.h"

typedef struct {
    bool lines; // even one value is taken as a line
    JsonDigits digits;
} JsonReading;

// Flat JSON Lines is read in pieces of this size, so that its text is never all in memory.
enum { PIECE_BYTES = 1 << 20 };

// `*abandoned` says that the text is not all flat objects.
static bool add_rows(JsonColumns *table, JsonParser *parser, bool *abandoned) {
    while (!*abandoned && ts_json_peek(&parser->reader) != TS_JSON_END) {
        Value row = json_next_value(parser);
        if (value_failed(row))
            return false;
        bool ok = true;
        if (json_is_flat(row))
            ok = json_columns_add(table, row.as.record);
        else
            *abandoned = true;
        value_release(row);
        if (!ok)
            return false;
    }
    return true;
}

// Gives ABSENT unless the values are all flat objects.
static Value parse_as_columns(JsonParser *parser) {
    JsonColumns table;
    bool abandoned = false;
    Value value = FAILED;
    if (json_columns_init(&table) && add_rows(&table, parser, &abandoned))
        value = abandoned ? ABSENT : json_columns_finish(&table, parser->digits);
    json_columns_free(&table);
    return value;
}

static Value parse_as_array(JsonParser *parser) {
    JsonItems items = {0};
    while (ts_json_peek(&parser->reader) != TS_JSON_END) {
        if (!ts_keep_going() || !json_items_push(&items, json_next_value(parser))) {
            json_items_free(&items);
            return FAILED;
        }
    }
    return json_items_finish(&items, false, parser->digits, NULL);
}

static Value parse_lines(JsonParser *parser) {
    parser->reader.at = parser->reader.start;
    Value columns = parse_as_columns(parser);
    if (columns.kind != VALUE_ABSENT)
        return columns;
    parser->reader.at = parser->reader.start;
    return parse_as_array(parser);
}

// Whether parsing failed within the text's first word in brackets, as it does in `[1 2 3]`.
static bool failed_in_first_word(const JsonReader *reader) {
    if (ts_error_status() != TS_INVALID || reader->cut_short || *reader->start != '[' || reader->depth != 1)
        return false;
    size_t parsed = (size_t)(reader->at - reader->start);
    return !memchr(reader->start, ',', parsed) && !memchr(reader->start, '\n', parsed);
}

void json_suggest_text(void) {
    if (ts_error_status() == TS_INVALID)
        ts_error_set(TS_INVALID, "%s; if it is delimited text, use -f text (format=\"text\" in load)",
                     ts_error_message());
}

static Value parse_values(JsonParser *parser, bool lines) {
    JsonReader *reader = &parser->reader;
    if (ts_json_peek(reader) == TS_JSON_END)
        return value_tensor(ts_new((ElementType){TS_F64, .weak = true}, TS_SHAPE(0)));
    if (lines)
        return parse_lines(parser);
    Value first = json_next_value(parser);
    if (value_failed(first) || ts_json_peek(reader) == TS_JSON_END)
        return first;
    value_release(first);
    return parse_lines(parser);
}

static Value parse_document(const char *text, size_t length, int64_t first_line, JsonReading *reading) {
    JsonParser parser = {.reader = ts_json_reader(text, length), .digits = &reading->digits};
    parser.reader.first_line = first_line;
    bool has_brackets = ts_is_one_of((char)ts_json_peek(&parser.reader), "[{");
    Value value = parse_values(&parser, reading->lines);
    if (value_failed(value) && (!has_brackets || failed_in_first_word(&parser.reader)))
        json_suggest_text();
    json_parser_free(&parser);
    return value;
}

// Adds the whole lines of the piece at `*offset`, and moves that past them. Any fault in them only abandons the
// columns, since it may come from where the piece was cut.
static bool add_piece(JsonColumns *table, const Blob *blob, int64_t *offset, char *piece, JsonDigits *digits,
                      bool *abandoned) {
    size_t length = (size_t)ts_min(blob->size - *offset, PIECE_BYTES);
    if (!ts_blob_read(blob, *offset, piece, length))
        return false;
    bool is_last = *offset + (int64_t)length == blob->size;
    while (!is_last && length > 0 && piece[length - 1] != '\n')
        length--;
    *offset += (int64_t)length;
    JsonParser parser = {.reader = ts_json_reader(piece, length), .digits = digits};
    bool parsed = add_rows(table, &parser, abandoned);
    json_parser_free(&parser);
    if (length == 0 || !parsed)
        *abandoned = true;
    return parsed || ts_error_status() == TS_INVALID;
}

static bool add_pieces(JsonColumns *table, const Blob *blob, JsonDigits *digits, bool *abandoned) {
    char *piece = ts_alloc(PIECE_BYTES);
    if (!piece)
        return false;
    bool ok = true;
    int64_t offset = 0;
    while (ok && !*abandoned && offset < blob->size)
        ok = add_piece(table, blob, &offset, piece, digits, abandoned);
    ts_free(piece);
    return ok;
}

// Gives ABSENT unless the blob is several flat objects.
static Value read_in_pieces(const Blob *blob, JsonDigits *digits) {
    JsonColumns table;
    bool abandoned = false;
    Value value = FAILED;
    if (json_columns_init(&table) && add_pieces(&table, blob, digits, &abandoned))
        value = abandoned || table.rows < 2 ? ABSENT : json_columns_finish(&table, digits);
    json_columns_free(&table);
    return value;
}

static Value read_at_once(const Blob *blob, int64_t first_line, JsonReading *reading) {
    size_t length = (size_t)blob->size;
    char *text = ts_alloc(length);
    if (!text)
        return FAILED;
    Value value = FAILED;
    if (ts_blob_read(blob, 0, text, length))
        value = parse_document(text, length, first_line, reading);
    ts_free(text);
    return value;
}

static Value read_input(Input *input, JsonReading *reading);

static Value read_decoded(Input *input, Blob *blob, JsonReading *reading) {
    Input *decoded = ts_decode_again(input, blob);
    if (!decoded)
        return FAILED;
    Value value = read_input(decoded, reading);
    ts_input_close(decoded);
    return value;
}

static Value read_blob(Input *input, Blob *blob, JsonReading *reading) {
    bool needs_decoding;
    if (!ts_blob_needs_decoding(input, blob, &needs_decoding))
        return FAILED;
    if (needs_decoding)
        return read_decoded(input, blob, reading);
    Value columns = read_in_pieces(blob, &reading->digits);
    if (columns.kind != VALUE_ABSENT)
        return columns;
    return read_at_once(blob, input->skipped + 1, reading);
}

// Whether the first line looks like a whole object.
static bool starts_as_lines(const Input *input) {
    const char *end = memchr(input->data, '\n', input->length);
    if (!end || input->data[0] != '{')
        return false;
    if (end[-1] == '\r')
        end--;
    return end[-1] == '}';
}

static Value read_input(Input *input, JsonReading *reading) {
    if (!ts_input_fill(input, PIECE_BYTES))
        return FAILED;
    if (!input->ended && starts_as_lines(input)) {
        Blob *blob = ts_blob_of_input(input);
        if (!blob)
            return FAILED;
        Value value = read_blob(input, blob, reading);
        ts_blob_release(blob);
        return value;
    }
    if (!ts_input_fill(input, SIZE_MAX))
        return FAILED;
    if (ts_window_needs_decoding(input))
        return read_decoded(input, NULL, reading);
    return parse_document(input->data, input->length, input->skipped + 1, reading);
}

Value json_read_document(Input *input, const ReadOptions *options) {
    JsonReading reading = {options->format == TS_FORMAT_JSONL, json_digits_of(&options->table)};
    Value value = read_input(input, &reading);
    if (!value_failed(value))
        json_warn_of_rounding(&reading.digits, input, "load");
    return value;
}
