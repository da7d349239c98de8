// A whole input of JSON: one value, or JSON Lines.
#include "interpreter/values/tree.h"
#include "stdlib/files/json.h"
#include "stdlib/files/json_items.h"
#include "tensor/formats/io/blob.h"

// Flat JSON Lines is read in pieces of this size, so that its text is never all in memory.
enum { PIECE_BYTES = 1 << 20 };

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
    JsonItems *columns;
    size_t count, capacity, rows;
    bool abandoned; // the text is not such objects
} Columns;

static bool pad_column(JsonItems *column, size_t rows) {
    while (column->count < rows)
        if (!json_items_push(column, NONE))
            return false;
    return true;
}

static bool add_row(Columns *table, const Record *row) {
    for (size_t i = 0; i < row->count; i++) {
        const Key *key = &row->layout->keys[i];
        int64_t position = layout_find_key(table->record.as.record->layout, key);
        if (position < 0) {
            if (!ts_reserve(&table->columns, &table->capacity, table->count + 1, sizeof(JsonItems)) ||
                !record_set_key(&table->record, key, NONE))
                return false;
            position = (int64_t)table->count++;
            table->columns[position] = (JsonItems){0};
        }
        JsonItems *column = &table->columns[position];
        if (!pad_column(column, table->rows) || !json_items_push(column, value_retain(row->values[i])))
            return false;
    }
    table->rows++;
    return ts_keep_going();
}

static bool add_rows(Columns *table, JsonParser *parser) {
    bool ok = !value_failed(table->record);
    while (ok && !table->abandoned && ts_json_peek(&parser->reader) != TS_JSON_END) {
        Value row = json_next_value(parser);
        table->abandoned = !value_failed(row) && !json_is_flat(row);
        ok = !value_failed(row) && (table->abandoned || add_row(table, row.as.record));
        value_release(row);
    }
    return ok;
}

// Frees the columns, and gives their record, or ABSENT if they were abandoned.
static Value finish_columns(Columns *table, bool ok) {
    for (size_t i = 0; i < table->count; i++) {
        if (ok && !table->abandoned)
            ok = pad_column(&table->columns[i], table->rows) &&
                 !value_failed(table->record.as.record->values[i] = json_items_finish(&table->columns[i], true));
        json_items_free(&table->columns[i]);
    }
    ts_free(table->columns);
    if (!ok || table->abandoned)
        value_replace(&table->record, ok ? ABSENT : FAILED);
    return table->record;
}

static Value parse_lines(JsonParser *parser) {
    Columns table = {.record = record_new()};
    Value columns = finish_columns(&table, add_rows(&table, parser));
    if (columns.kind != VALUE_ABSENT)
        return columns;
    parser->reader.at = parser->reader.start;
    JsonItems items = {0};
    while (ts_json_peek(&parser->reader) != TS_JSON_END) {
        if (!ts_keep_going() || !json_items_push(&items, json_next_value(parser))) {
            json_items_free(&items);
            return FAILED;
        }
    }
    return json_items_finish(&items, false);
}

// Whether parsing failed within the text's first word in brackets, as it does in `[id],[x]` or `[12:00] 1.5`.
static bool failed_at_once(const JsonReader *reader) {
    size_t parsed = (size_t)(reader->at - reader->start);
    return ts_error_status() == TS_INVALID && *reader->start == '[' && !reader->cut_short && reader->depth == 1 &&
           !memchr(reader->start, ',', parsed) && !memchr(reader->start, '\n', parsed);
}

static Value parse_document(const char *text, size_t length, int64_t first_line, bool lines) {
    JsonParser parser = {.reader = ts_json_reader(text, length)};
    parser.reader.first_line = first_line;
    if (ts_json_peek(&parser.reader) == TS_JSON_END)
        return value_tensor(ts_new((ElementType){TS_F64, true}, TS_SHAPE(0)));
    Value value = lines ? NONE : json_next_value(&parser);
    if (value_failed(value) && failed_at_once(&parser.reader))
        ts_error_set(TS_INVALID, "%s; if it is delimited text, use -f text (format=\"text\" in load)",
                     ts_error_message());
    if (!value_failed(value) && ts_json_peek(&parser.reader) != TS_JSON_END) {
        parser.reader.at = text;
        value_replace(&value, parse_lines(&parser));
    }
    json_parser_free(&parser);
    return value;
}

// Adds the whole lines of the piece at `*offset`, and moves that past them. Any fault in them only abandons the
// columns, since it may come from where the piece was cut.
static bool add_piece(Columns *table, const Blob *blob, int64_t *offset, char *piece) {
    size_t length = (size_t)ts_min(blob->size - *offset, PIECE_BYTES);
    if (!ts_blob_read(blob, *offset, piece, length))
        return false;
    if (*offset + (int64_t)length < blob->size)
        while (length > 0 && piece[length - 1] != '\n')
            length--;
    *offset += (int64_t)length;
    JsonParser parser = {.reader = ts_json_reader(piece, length)};
    bool ok = add_rows(table, &parser);
    json_parser_free(&parser);
    table->abandoned |= length == 0 || !ok;
    return ok || ts_error_status() == TS_INVALID;
}

// Gives ABSENT unless the blob is several flat objects.
static Value read_in_pieces(const Blob *blob) {
    Columns table = {.record = record_new()};
    char *piece = ts_alloc(PIECE_BYTES);
    bool ok = piece != NULL;
    for (int64_t offset = 0; ok && !table.abandoned && offset < blob->size;)
        ok = add_piece(&table, blob, &offset, piece);
    ts_free(piece);
    table.abandoned |= table.rows < 2;
    return finish_columns(&table, ok);
}

static Value read_at_once(const Blob *blob, int64_t first_line, bool lines) {
    size_t length = (size_t)blob->size;
    char *text = ts_alloc(length);
    Value value =
        text && ts_blob_read(blob, 0, text, length) ? parse_document(text, length, first_line, lines) : FAILED;
    ts_free(text);
    return value;
}

static bool starts_as_lines(const Input *input) {
    const char *end = memchr(input->data, '\n', input->length);
    return end && input->data[0] == '{' && end[end[-1] == '\r' ? -2 : -1] == '}';
}

Value json_read_document(Input *input, bool lines) {
    if (!ts_input_fill(input, PIECE_BYTES))
        return FAILED;
    if (input->ended || !starts_as_lines(input))
        return ts_input_fill(input, SIZE_MAX) ? parse_document(input->data, input->length, input->skipped + 1, lines)
                                              : FAILED;
    Blob *blob = ts_blob_of_input(input);
    Value value = blob ? read_in_pieces(blob) : FAILED;
    if (value.kind == VALUE_ABSENT)
        value = read_at_once(blob, input->skipped + 1, lines);
    ts_blob_release(blob);
    return value;
}
