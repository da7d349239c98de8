// A whole input of JSON: one value, or JSON Lines.
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/json.h"
#include "stdlib/files/json_items.h"
#include "tensor/formats/io/encoding.h"

// Flat JSON Lines is read in pieces of this size, so that its text is never all in memory.
enum { PIECE_BYTES = 1 << 20 };

bool json_is_flat(Value value) {
    if (value.kind != VALUE_RECORD)
        return false;
    for (size_t i = 0; i < value.as.record->count; i++) {
        Value field = value.as.record->values[i];
        if (!tree_is_leaf(field) || (field.kind == VALUE_TENSOR && ts_rank(field.as.tensor) > 0))
            return false;
    }
    return true;
}

// Flat objects, gathered by key. A key that a line lacks is null there.
typedef struct {
    Value record;       // the keys so far
    JsonItems *columns; // one for each of them
    size_t count, capacity, rows;
    bool abandoned; // the text is not such objects
} JsonColumns;

static bool pad_column(JsonItems *column, size_t rows) {
    while (column->count < rows)
        if (!json_items_push(column, NONE))
            return false;
    return true;
}

// The column of a key, which is added if it is new. NULL on failure.
static JsonItems *column_of(JsonColumns *table, const Key *key) {
    int64_t position = layout_find_key(table->record.as.record->layout, key);
    if (position >= 0)
        return &table->columns[position];
    if (!ts_reserve(&table->columns, &table->capacity, table->count + 1, sizeof(JsonItems)))
        return NULL;
    if (!record_set_key(&table->record, key, NONE))
        return NULL;
    JsonItems *column = &table->columns[table->count++];
    *column = (JsonItems){0};
    return column;
}

static bool add_row(JsonColumns *table, const Record *row) {
    for (size_t i = 0; i < row->count; i++) {
        JsonItems *column = column_of(table, &row->layout->keys[i]);
        if (!column || !pad_column(column, table->rows))
            return false;
        if (!json_items_push(column, value_retain(row->values[i])))
            return false;
    }
    table->rows++;
    return ts_keep_going();
}

static bool add_rows(JsonColumns *table, JsonParser *parser) {
    while (!table->abandoned && ts_json_peek(&parser->reader) != TS_JSON_END) {
        Value row = json_next_value(parser);
        if (value_failed(row))
            return false;
        bool ok = true;
        if (json_is_flat(row))
            ok = add_row(table, row.as.record);
        else
            table->abandoned = true;
        value_release(row);
        if (!ok)
            return false;
    }
    return true;
}

// Gives the record of the columns, or ABSENT if they were abandoned.
static Value take_columns(JsonColumns *table) {
    if (table->abandoned)
        return ABSENT;
    Value *values = table->record.as.record->values;
    for (size_t i = 0; i < table->count; i++) {
        if (!pad_column(&table->columns[i], table->rows))
            return FAILED;
        values[i] = json_items_finish(&table->columns[i], true);
        if (value_failed(values[i]))
            return FAILED;
    }
    return value_take(&table->record);
}

static void free_columns(JsonColumns *table) {
    for (size_t i = 0; i < table->count; i++)
        json_items_free(&table->columns[i]);
    ts_free(table->columns);
    value_release(table->record);
}

// Gives ABSENT unless the values are all flat objects.
static Value parse_as_columns(JsonParser *parser) {
    JsonColumns table = {.record = record_new()};
    if (value_failed(table.record))
        return FAILED;
    Value value = FAILED;
    if (add_rows(&table, parser))
        value = take_columns(&table);
    free_columns(&table);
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
    return json_items_finish(&items, false);
}

static Value parse_lines(JsonParser *parser) {
    parser->reader.at = parser->reader.start;
    Value columns = parse_as_columns(parser);
    if (columns.kind != VALUE_ABSENT)
        return columns;
    parser->reader.at = parser->reader.start;
    return parse_as_array(parser);
}

// Whether parsing failed within the text's first word in brackets, as it does in `[id],[x]` or `[12:00] 1.5`.
static bool failed_in_first_word(const JsonReader *reader) {
    if (ts_error_status() != TS_INVALID || reader->cut_short || *reader->start != '[' || reader->depth != 1)
        return false;
    size_t parsed = (size_t)(reader->at - reader->start);
    return !memchr(reader->start, ',', parsed) && !memchr(reader->start, '\n', parsed);
}

static Value parse_values(JsonParser *parser, bool lines) {
    JsonReader *reader = &parser->reader;
    if (ts_json_peek(reader) == TS_JSON_END)
        return value_tensor(ts_new((ElementType){TS_F64, .weak = true}, TS_SHAPE(0)));
    if (lines)
        return parse_lines(parser);
    Value first = json_next_value(parser);
    if (value_failed(first) && failed_in_first_word(reader))
        return value_fail("%s; if it is delimited text, use -f text (format=\"text\" in load)", ts_error_message());
    if (value_failed(first) || ts_json_peek(reader) == TS_JSON_END)
        return first;
    value_release(first);
    return parse_lines(parser);
}

static Value parse_document(const char *text, size_t length, int64_t first_line, bool lines) {
    JsonParser parser = {.reader = ts_json_reader(text, length)};
    parser.reader.first_line = first_line;
    Value value = parse_values(&parser, lines);
    json_parser_free(&parser);
    return value;
}

// Adds the whole lines of the piece at `*offset`, and moves that past them. Any fault in them only abandons the
// columns, since it may come from where the piece was cut.
static bool add_piece(JsonColumns *table, const Blob *blob, int64_t *offset, char *piece) {
    size_t length = (size_t)ts_min(blob->size - *offset, PIECE_BYTES);
    if (!ts_blob_read(blob, *offset, piece, length))
        return false;
    bool is_last = *offset + (int64_t)length == blob->size;
    while (!is_last && length > 0 && piece[length - 1] != '\n')
        length--;
    *offset += (int64_t)length;
    JsonParser parser = {.reader = ts_json_reader(piece, length)};
    bool parsed = add_rows(table, &parser);
    json_parser_free(&parser);
    if (length == 0 || !parsed)
        table->abandoned = true;
    return parsed || ts_error_status() == TS_INVALID;
}

static bool add_pieces(JsonColumns *table, const Blob *blob) {
    char *piece = ts_alloc(PIECE_BYTES);
    if (!piece)
        return false;
    bool ok = true;
    int64_t offset = 0;
    while (ok && !table->abandoned && offset < blob->size)
        ok = add_piece(table, blob, &offset, piece);
    ts_free(piece);
    return ok;
}

// Gives ABSENT unless the blob is several flat objects.
static Value read_in_pieces(const Blob *blob) {
    JsonColumns table = {.record = record_new()};
    if (value_failed(table.record))
        return FAILED;
    Value value = FAILED;
    if (add_pieces(&table, blob))
        value = table.rows < 2 ? ABSENT : take_columns(&table);
    free_columns(&table);
    return value;
}

static Value read_at_once(const Blob *blob, int64_t first_line, bool lines) {
    size_t length = (size_t)blob->size;
    char *text = ts_alloc(length);
    if (!text)
        return FAILED;
    Value value = FAILED;
    if (ts_blob_read(blob, 0, text, length))
        value = parse_document(text, length, first_line, lines);
    ts_free(text);
    return value;
}

static Value read_decoded(Input *input, Blob *blob, bool lines) {
    Input *decoded = ts_decode_again(input, blob);
    if (!decoded)
        return FAILED;
    Value value = json_read_document(decoded, lines);
    ts_input_close(decoded);
    return value;
}

static Value read_blob(Input *input, Blob *blob, bool lines) {
    bool needs_decoding;
    if (!ts_blob_needs_decoding(input, blob, &needs_decoding))
        return FAILED;
    if (needs_decoding)
        return read_decoded(input, blob, lines);
    Value columns = read_in_pieces(blob);
    if (columns.kind != VALUE_ABSENT)
        return columns;
    return read_at_once(blob, input->skipped + 1, lines);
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

Value json_read_document(Input *input, bool lines) {
    if (!ts_input_fill(input, PIECE_BYTES))
        return FAILED;
    if (!input->ended && starts_as_lines(input)) {
        Blob *blob = ts_blob_of_input(input);
        if (!blob)
            return FAILED;
        Value value = read_blob(input, blob, lines);
        ts_blob_release(blob);
        return value;
    }
    if (!ts_input_fill(input, SIZE_MAX))
        return FAILED;
    if (ts_window_needs_decoding(input))
        return read_decoded(input, NULL, lines);
    return parse_document(input->data, input->length, input->skipped + 1, lines);
}
