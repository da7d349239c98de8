#include "stdlib/files/stream.h"

#include <math.h>

#include "interpreter/values/tree.h"
#include "stdlib/datasets/rows.h"

// So that memory stays constant if the keys never repeat.
enum { MAX_TEXT_KEYS = 4096 };

static bool has_rows(Value value, int64_t *length) {
    if (value.kind == VALUE_TUPLE || (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0))
        return sequence_length(value, length);
    return table_length(value, length);
}

// Takes over a value whose rows are to be given. One that has none is itself the only row.
static bool give_rows_of(RowStream *stream, Value whole) {
    if (!has_rows(whole, &stream->length)) {
        whole = TUPLE_OF(whole);
        stream->length = 1;
    }
    stream->whole = whole;
    return !value_failed(whole);
}

static bool start(RowStream *stream, ReadOptions options, bool lines, bool read_ahead) {
    if (!read_prepare(&stream->input, &options))
        return false;
    if (ts_format_is_delimited(options.format))
        return (stream->feed = feed_new(stream->input, lines ? NULL : &options.table, read_ahead)) != NULL;
    if (ts_format_is_binary(options.format))
        return give_rows_of(stream, read_prepared(stream->input, &options));
    stream->json.reader.first_line = stream->input->skipped + 1;
    stream->json_lines = options.format == TS_FORMAT_JSONL;
    return true;
}

bool row_stream_open(RowStream *stream, Input *input, const ReadOptions *options, bool read_ahead) {
    *stream = (RowStream){.input = input};
    if (!input)
        return false;
    if (start(stream, options ? *options : (ReadOptions){.format = TS_FORMAT_TEXT}, !options, read_ahead))
        return true;
    read_blame(stream->input);
    return false;
}

void row_stream_close(RowStream *stream) {
    feed_free(stream->feed);
    ts_input_close(stream->input);
    json_parser_free(&stream->json);
    value_release(stream->model);
    value_release(stream->whole);
    *stream = (RowStream){0};
}

// What was written so far must not be held back while the input pauses. A failure sticks, and the next write reports
// it.
static void flush_before_waiting(void) {
    ts_sink_drain(ts_stdout());
}

static Value field_value(const Field *field) {
    switch (field->dtype) {
    case TS_STR: return value_string(field->as.string);
    case TS_BOOL: return value_bool(field->as.integer);
    case TS_I64: return value_int(field->as.integer);
    default: return value_float(field->as.real);
    }
}

static Value fields_as_vector(const Field *fields, size_t count, DType dtype) {
    Tensor *vector = ts_new((ElementType){dtype, true}, TS_SHAPE((int64_t)count));
    for (size_t i = 0; vector && i < count; i++) {
        if (dtype == TS_I64)
            ((int64_t *)vector->data)[i] = fields[i].as.integer;
        else
            ((double *)vector->data)[i] = fields[i].dtype == TS_I64 ? (double)fields[i].as.integer : fields[i].as.real;
    }
    return value_tensor(vector);
}

// Takes over a tuple or record of nones, and fills it in.
static Value fill_node(Value node, const Field *fields) {
    size_t count = 0;
    Value *children = value_failed(node) ? NULL : tree_children(node, &count);
    for (size_t i = 0; i < count; i++) {
        if (value_failed(children[i] = field_value(&fields[i]))) {
            value_release(node);
            return FAILED;
        }
    }
    return node;
}

static Value row_value(RowStream *stream, const Field *fields, size_t count) {
    if (stream->model.kind == VALUE_NONE && feed_name(stream->feed, 0)) {
        stream->model = record_new();
        for (size_t i = 0; i < count; i++)
            if (!record_set_string(&stream->model, feed_name(stream->feed, i), NONE))
                return FAILED;
    }
    if (stream->model.kind == VALUE_RECORD)
        return fill_node(record_with_layout(stream->model.as.record->layout), fields);
    if (count == 1)
        return field_value(fields);
    DType dtype = TS_I64;
    for (size_t i = 0; i < count; i++) {
        if (fields[i].dtype == TS_STR || fields[i].dtype == TS_BOOL)
            return fill_node(tuple_new(count), fields);
        dtype = fields[i].dtype == TS_F64 ? TS_F64 : dtype;
    }
    return fields_as_vector(fields, count, dtype);
}

static Value next_of_feed(RowStream *stream) {
    const Field *fields;
    size_t count;
    for (int wait_ms = 0; ts_keep_going(); wait_ms = TS_WAIT_SLICE_MS) {
        RowStatus status = feed_next(stream->feed, wait_ms, &fields, &count);
        if (status != TS_ROW_NOT_YET)
            return status == TS_ROW_READY ? row_value(stream, fields, count) : status == TS_ROW_END ? ABSENT : FAILED;
        flush_before_waiting();
    }
    return FAILED;
}

// Notes how much of the window is whole lines, and says if that grew. No token spans a line, so they can be parsed.
static bool find_whole_lines(RowStream *stream) {
    const Input *input = stream->input;
    size_t before = stream->complete, end = input->length;
    while (!input->ended && end > before && input->data[end - 1] != '\n' && input->data[end - 1] != '\r')
        end--;
    stream->complete = end;
    return end > before;
}

// Reads on, waiting a moment if that gives no new line.
static bool read_json_lines(RowStream *stream) {
    if (!ts_input_extend(stream->input, 0))
        return false;
    if (find_whole_lines(stream))
        return true;
    flush_before_waiting();
    if (!ts_input_extend(stream->input, TS_WAIT_SLICE_MS))
        return false;
    find_whole_lines(stream);
    return true;
}

// Consumes the window up to the reader's place.
static void consume_json(RowStream *stream) {
    JsonReader *reader = &stream->json.reader;
    size_t length = (size_t)(reader->at - stream->input->data);
    for (const char *p = stream->input->data; (p = memchr(p, '\n', (size_t)(reader->at - p))); p++)
        reader->first_line++;
    ts_input_consume(stream->input, length);
    stream->complete -= length;
}

// Points the reader at the whole lines, and says whether they hold anything.
static bool aim_json(RowStream *stream) {
    JsonReader *reader = &stream->json.reader;
    reader->start = reader->at = stream->input->data;
    reader->end = reader->start + stream->complete;
    reader->depth = 0;
    reader->cut_short = false;
    return ts_json_peek(reader) != TS_JSON_END;
}

static bool is_parsed_to_end(const RowStream *stream) {
    return stream->input->ended && stream->complete == stream->input->length;
}

static Value next_json_value(RowStream *stream) {
    for (;;) {
        bool any = aim_json(stream);
        const char *start = stream->json.reader.at;
        Value value = any ? json_next_value(&stream->json) : ABSENT;
        if (!value_failed(value)) {
            stream->spans_lines = memchr(start, '\n', (size_t)(stream->json.reader.at - start)) != NULL;
            consume_json(stream);
        }
        if (is_parsed_to_end(stream) || (any && !stream->json.reader.cut_short))
            return value;
        size_t before = stream->complete;
        while (stream->complete == before && !is_parsed_to_end(stream))
            if (!read_json_lines(stream))
                return FAILED;
    }
}

// In a column of numbers null is NaN, and in one of strings it is empty. A key's column is taken to be of numbers until
// it shows otherwise.
static bool settle_nulls(RowStream *stream, Record *row) {
    if (stream->model.kind == VALUE_NONE && value_failed(stream->model = record_new()))
        return false;
    for (size_t i = 0; i < row->count; i++) {
        Value *field = &row->values[i];
        const Key *key = &row->layout->keys[i];
        if (field->kind == VALUE_INT || field->kind == VALUE_FLOAT)
            continue;
        const Record *model = stream->model.as.record;
        int64_t position = layout_find_key(model->layout, key);
        if (field->kind == VALUE_NONE)
            *field = position < 0 ? value_float(NAN) : value_retain(model->values[position]);
        else if (position < 0 && model->count < MAX_TEXT_KEYS &&
                 !record_set_key(&stream->model, key, field->kind == VALUE_BOOL ? NONE : value_text("", 0)))
            return false;
    }
    return true;
}

// Whether a value has rows, and is laid out as a whole document is and a line of a stream seldom is.
static bool is_like_document(const RowStream *stream, Value value) {
    int64_t length;
    return has_rows(value, &length) && (stream->spans_lines || (value.kind == VALUE_TUPLE && length > 0 &&
                                                                value.as.tuple->items[0].kind == VALUE_RECORD));
}

// Whether the input ends after the value that was just read: without a pause, unless that is like a document.
static bool ends_here(RowStream *stream, Value value, bool *ends) {
    bool patient = is_like_document(stream, value);
    size_t before = SIZE_MAX;
    while (!aim_json(stream) && !is_parsed_to_end(stream) && (patient || stream->input->length != before)) {
        before = stream->input->length;
        if (!read_json_lines(stream))
            return false;
    }
    *ends = !aim_json(stream) && is_parsed_to_end(stream);
    return true;
}

static Value next_of_whole(RowStream *stream) {
    if (stream->position == stream->length)
        return ABSENT;
    int64_t position = stream->position++;
    return stream->whole.kind == VALUE_RECORD ? rows_at(stream->whole, position)
                                              : sequence_item(stream->whole, position);
}

static Value next_of_json(RowStream *stream) {
    Value value = next_json_value(stream);
    bool document = false;
    if (is_element(value) && !stream->json_lines && !ends_here(stream, value, &document))
        value_replace(&value, FAILED);
    stream->json_lines = true;
    if (document)
        return give_rows_of(stream, value) ? next_of_whole(stream) : FAILED;
    if (json_is_flat(value) && !settle_nulls(stream, value.as.record))
        value_replace(&value, FAILED);
    return value;
}

Value row_stream_next(RowStream *stream) {
    Value row = stream->feed                       ? next_of_feed(stream)
                : stream->whole.kind != VALUE_NONE ? next_of_whole(stream)
                                                   : next_of_json(stream);
    if (value_failed(row))
        read_blame(stream->input);
    return row;
}
