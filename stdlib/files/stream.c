#include "stdlib/files/stream.h"

#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tree.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "stdlib/files/host.h"

// Takes over a value whose rows are to be given. One that has none is itself the only row.
static bool give_rows_of(RowStream *stream, Value whole) {
    if (!value_has_rows(whole, &stream->length)) {
        whole = TUPLE_OF(whole);
        stream->length = 1;
    }
    stream->whole = whole;
    return !value_failed(whole);
}

static bool start(RowStream *stream, ReadOptions options, bool read_ahead) {
    if (!read_prepare(&stream->input, &options))
        return false;
    if (options.format == TS_FORMAT_PARQUET)
        return parquet_stream_open(&stream->parquet, stream->input);
    if (ts_format_is_binary(options.format))
        return give_rows_of(stream, read_prepared(stream->input, &options));
    if (!ts_decode_stream(&stream->input))
        return false;
    bool as_lines = options.format == TS_FORMAT_LINES;
    if (!as_lines && !ts_format_is_delimited(options.format)) {
        json_stream_open(&stream->json, stream->input, &options);
        return true;
    }
    stream->feed = feed_new(stream->input, as_lines ? NULL : &options.table, read_ahead);
    return stream->feed != NULL;
}

bool row_stream_open(RowStream *stream, Input *input, const ReadOptions *options, bool read_ahead) {
    *stream = (RowStream){.input = input};
    if (!input)
        return false;
    if (start(stream, *options, read_ahead))
        return true;
    read_blame(stream->input);
    return false;
}

void row_stream_close(RowStream *stream) {
    feed_free(stream->feed);
    parquet_stream_close(&stream->parquet);
    json_stream_close(&stream->json);
    ts_input_close(stream->input);
    value_release(stream->header);
    value_release(stream->whole);
    *stream = (RowStream){0};
}

static Value field_value(const Field *field) {
    switch (field->dtype) {
    case TS_STR: return value_string(field->as.string);
    case TS_BOOL: return value_bool(field->as.integer);
    case TS_DATETIME: return value_tensor(ts_from_data(ts_strong(TS_DATETIME), &(Shape){0}, &field->as.integer));
    case TS_I64: return value_from_text(value_int(field->as.integer), field->digits);
    default: return value_from_text(value_float(field->as.real), field->digits);
    }
}

static Value fields_as_vector(const Field *fields, size_t count, DType dtype) {
    Tensor *vector = ts_new((ElementType){dtype, .weak = true}, TS_SHAPE((int64_t)count));
    if (!vector)
        return FAILED;
    for (size_t i = 0; i < count; i++) {
        vector->text_digits = (uint8_t)ts_max(vector->text_digits, fields[i].digits);
        if (dtype == TS_I64)
            ((int64_t *)vector->data)[i] = fields[i].as.integer;
        else if (fields[i].dtype == TS_I64)
            ((double *)vector->data)[i] = (double)fields[i].as.integer;
        else
            ((double *)vector->data)[i] = fields[i].as.real;
    }
    return value_tensor(vector);
}

// Takes over a tuple or record of nones, and fills it in.
static Value fill_node(Value node, const Field *fields) {
    if (value_failed(node))
        return FAILED;
    size_t count;
    Value *children = tree_children(node, &count);
    for (size_t i = 0; i < count; i++) {
        children[i] = field_value(&fields[i]);
        if (value_failed(children[i])) {
            value_release(node);
            return FAILED;
        }
    }
    return node;
}

static Value header_record(const Feed *feed, size_t count) {
    Value header = record_new();
    for (size_t i = 0; !value_failed(header) && i < count; i++)
        if (!record_set_string(&header, feed_name(feed, i), NONE))
            value_replace(&header, FAILED);
    return header;
}

static Value row_value(RowStream *stream, const Field *fields, size_t count) {
    if (stream->header.kind == VALUE_NONE && feed_name(stream->feed, 0))
        stream->header = header_record(stream->feed, count);
    if (value_failed(stream->header))
        return FAILED;
    if (stream->header.kind == VALUE_RECORD) {
        assert(stream->header.as.record->count == count);
        return fill_node(record_with_layout(stream->header.as.record->layout), fields);
    }
    if (count == 1)
        return field_value(fields);
    DType dtype = TS_I64;
    for (size_t i = 0; i < count; i++) {
        if (fields[i].dtype != TS_I64 && fields[i].dtype != TS_F64)
            return fill_node(tuple_new(count), fields);
        if (fields[i].dtype == TS_F64)
            dtype = TS_F64;
    }
    return fields_as_vector(fields, count, dtype);
}

static Value next_of_feed(RowStream *stream) {
    int wait_ms = 0;
    while (ts_keep_going()) {
        const Field *fields;
        size_t count;
        switch (feed_next(stream->feed, wait_ms, &fields, &count)) {
        case TS_ROW_READY: return row_value(stream, fields, count);
        case TS_ROW_END: return ABSENT;
        case TS_ROW_FAILED: return FAILED;
        case TS_ROW_NOT_YET: break;
        }
        reader_note_pause(stream->input);
        wait_ms = TS_WAIT_SLICE_MS;
    }
    return FAILED;
}

static Value next_of_whole(RowStream *stream) {
    if (stream->position == stream->length)
        return ABSENT;
    int64_t position = stream->position++;
    if (stream->whole.kind == VALUE_RECORD)
        return rows_at(stream->whole, position);
    return sequence_item(stream->whole, position);
}

static Value next_of_json(RowStream *stream) {
    bool is_document;
    Value value = json_stream_next(&stream->json, &is_document);
    if (!is_document)
        return value;
    if (!give_rows_of(stream, value))
        return FAILED;
    return next_of_whole(stream);
}

Value row_stream_next(RowStream *stream) {
    Value row;
    if (stream->feed)
        row = next_of_feed(stream);
    else if (stream->whole.kind != VALUE_NONE)
        row = next_of_whole(stream);
    else if (stream->parquet.file)
        row = parquet_stream_next(&stream->parquet);
    else
        row = next_of_json(stream);
    if (value_failed(row))
        read_blame(stream->input);
    return row;
}
