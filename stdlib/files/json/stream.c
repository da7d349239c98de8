// No token of JSON spans a line, so whole lines can be parsed. A value that they cut short is tried again with more.
#include "stdlib/files/json/stream.h"

#include <math.h>

#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/files/host.h"

// So that memory stays constant if the keys never repeat.
enum { MAX_NULL_VALUES = 4096 };

bool value_has_rows(Value value, int64_t *length) {
    if (value.kind == VALUE_TUPLE || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0))
        return sequence_length(value, length);
    return table_length(value, length);
}

void json_stream_open(JsonStream *stream, Input *input, const ReadOptions *options) {
    *stream = (JsonStream){
        .input = input, .digits = json_digits_of(&options->table), .several = options->format == TS_FORMAT_JSONL};
    stream->parser.digits = &stream->digits;
    stream->parser.reader.first_line = input->skipped + 1;
}

void json_stream_close(JsonStream *stream) {
    json_parser_free(&stream->parser);
    value_release(stream->null_values);
    value_release(stream->held_by_keys);
    *stream = (JsonStream){0};
}

// Notes how much of the window is whole lines, and says if that grew.
static bool find_whole_lines(JsonStream *stream) {
    const Input *input = stream->input;
    size_t before = stream->whole_lines;
    size_t end = input->length;
    while (!input->ended && end > before && !ts_is_line_end(input->data[end - 1]))
        end--;
    stream->whole_lines = end;
    return end > before;
}

// Reads on, waiting a moment if that gives no new line.
static bool read_lines(JsonStream *stream) {
    if (!ts_input_extend(stream->input, 0))
        return false;
    if (find_whole_lines(stream))
        return true;
    reader_note_pause(stream->input);
    if (!ts_input_extend(stream->input, TS_WAIT_SLICE_MS))
        return false;
    find_whole_lines(stream);
    return true;
}

// Consumes the window up to the reader's place.
static void consume_parsed(JsonStream *stream) {
    JsonReader *reader = &stream->parser.reader;
    const char *p = stream->input->data;
    size_t length = (size_t)(reader->at - p);
    assert(length <= stream->whole_lines);
    for (;; p++) {
        p = memchr(p, '\n', (size_t)(reader->at - p));
        if (!p)
            break;
        reader->first_line++;
    }
    ts_input_consume(stream->input, length);
    stream->whole_lines -= length;
}

// Points the reader at the whole lines, and says whether they hold anything but white space.
static bool start_reader(JsonStream *stream) {
    JsonReader *reader = &stream->parser.reader;
    reader->start = stream->input->data;
    reader->at = reader->start;
    reader->end = reader->start + stream->whole_lines;
    reader->depth = 0;
    reader->cut_short = false;
    return ts_json_peek(reader) != TS_JSON_END;
}

// Whether the whole lines are all that is left of the input.
static bool has_all_lines(const JsonStream *stream) {
    return stream->input->ended && stream->whole_lines == stream->input->length;
}

static bool wait_for_line(JsonStream *stream) {
    size_t before = stream->whole_lines;
    while (stream->whole_lines == before && !has_all_lines(stream))
        if (!read_lines(stream))
            return false;
    return true;
}

// The first value in the whole lines, or ABSENT if they have none.
static Value parse_whole_lines(JsonStream *stream) {
    const JsonReader *reader = &stream->parser.reader;
    if (!start_reader(stream)) {
        consume_parsed(stream);
        return ABSENT;
    }
    const char *start = reader->at;
    stream->has_brackets |= ts_is_one_of(*start, "[{");
    Value value = json_next_value(&stream->parser);
    if (value_failed(value) && !stream->has_brackets)
        json_suggest_text();
    if (!value_failed(value)) {
        stream->spans_lines = memchr(start, '\n', (size_t)(reader->at - start)) != NULL;
        consume_parsed(stream);
    }
    return value;
}

static Value next_value(JsonStream *stream) {
    for (;;) {
        Value value = parse_whole_lines(stream);
        bool needs_more = value.kind == VALUE_ABSENT || stream->parser.reader.cut_short;
        if (!needs_more || has_all_lines(stream))
            return value;
        if (!wait_for_line(stream))
            return FAILED;
    }
}

// In a column of numbers null is NaN, and in one of strings it is empty. A key's column is taken to be of numbers until
// it shows otherwise.
static bool replace_null(JsonStream *stream, const Key *key, Value *field) {
    const Record *known = stream->null_values.as.record;
    int64_t position = layout_find_key(known->layout, key);
    if (field->kind == VALUE_NONE) {
        *field = position < 0 ? value_float(NAN) : value_retain(known->values[position]);
        return true;
    }
    if (position >= 0 || known->count == MAX_NULL_VALUES)
        return true;
    Value null_value = field->kind == VALUE_BOOL ? NONE : value_text("", 0);
    return record_set_key(&stream->null_values, key, null_value);
}

// What a place in the rows has held, as bits. One that has held both is rounded if the rows are stacked. By then
// nothing knows where they came from, so it is noted here.
enum { HELD_FLOAT = 1, HELD_ID = 2, HELD_BOTH = HELD_FLOAT | HELD_ID };

static int held_by(Value value) {
    if (value.kind == VALUE_FLOAT || value.kind == VALUE_NONE)
        return HELD_FLOAT;
    return value.kind == VALUE_INT && json_might_round(value.as.integer) ? HELD_ID : 0;
}

static bool note_held_by_key(JsonStream *stream, const Key *key, int held) {
    if (stream->held_by_keys.kind != VALUE_RECORD)
        stream->held_by_keys = record_new();
    if (value_failed(stream->held_by_keys))
        return false;
    Record *known = stream->held_by_keys.as.record;
    int64_t position = layout_find_key(known->layout, key);
    if (position < 0)
        return known->count == MAX_NULL_VALUES || record_set_key(&stream->held_by_keys, key, value_int(held));
    known->values[position].as.integer |= held;
    if (known->values[position].as.integer == HELD_BOTH)
        json_note_rounding(&stream->digits, key->name);
    return true;
}

static bool note_held(JsonStream *stream, Value row) {
    stream->held_by_rows |= held_by(row);
    if (stream->held_by_rows == HELD_BOTH)
        json_note_rounding(&stream->digits, NULL);
    for (size_t i = 0; row.kind == VALUE_RECORD && i < row.as.record->count; i++) {
        int held = held_by(row.as.record->values[i]);
        if (held && !note_held_by_key(stream, &row.as.record->layout->keys[i], held))
            return false;
    }
    return true;
}

// The rows of a document are its items.
static bool note_rows(JsonStream *stream, Value value, bool is_document) {
    if (!is_document || value.kind != VALUE_TUPLE)
        return note_held(stream, value);
    for (size_t i = 0; i < value.as.tuple->count; i++)
        if (!note_held(stream, value.as.tuple->items[i]))
            return false;
    return true;
}

static bool replace_nulls(JsonStream *stream, Record *row) {
    if (stream->null_values.kind != VALUE_RECORD)
        stream->null_values = record_new();
    if (value_failed(stream->null_values))
        return false;
    for (size_t i = 0; i < row->count; i++) {
        Value *field = &row->values[i];
        bool is_number = field->kind == VALUE_INT || field->kind == VALUE_FLOAT;
        if (!is_number && !replace_null(stream, &row->layout->keys[i], field))
            return false;
    }
    return true;
}

// Whether a value has rows, and is laid out as a whole document is and a line of a stream seldom is.
static bool is_like_document(const JsonStream *stream, Value value) {
    int64_t length;
    if (!value_has_rows(value, &length))
        return false;
    bool is_array_of_objects = value.kind == VALUE_TUPLE && length > 0 && value.as.tuple->items[0].kind == VALUE_RECORD;
    return stream->spans_lines || is_array_of_objects;
}

// Whether the input ends after the value that was just read. A pause counts as no end, unless the value is like a
// document, which is worth waiting for.
static bool ends_after(JsonStream *stream, Value value, bool *ends) {
    bool wait_through_pauses = is_like_document(stream, value);
    bool paused = false;
    *ends = false;
    while (!start_reader(stream)) {
        if (has_all_lines(stream)) {
            *ends = true;
            break;
        }
        if (paused && !wait_through_pauses)
            break;
        size_t before = stream->input->length;
        if (!read_lines(stream))
            return false;
        paused = stream->input->length == before;
    }
    return true;
}

Value json_stream_next(JsonStream *stream, bool *is_document) {
    *is_document = false;
    bool may_be_document = !stream->several;
    stream->several = true;
    Value value = next_value(stream);
    if (value_failed(value) || value.kind == VALUE_ABSENT)
        return value;
    if (may_be_document && !ends_after(stream, value, is_document))
        value_replace(&value, FAILED);
    if (!note_rows(stream, value, *is_document))
        value_replace(&value, FAILED);
    if (!*is_document && json_is_flat(value) && !replace_nulls(stream, value.as.record))
        value_replace(&value, FAILED);
    if (stream->digits.rounded && !stream->warned_of_rounding) {
        json_warn_of_rounding(&stream->digits, stream->input, "dataset.rows");
        stream->warned_of_rounding = true;
    }
    return value;
}
