#include "tensor/formats/parquet/thrift.h"

#include "tensor/formats/parquet/parquet.h"

// The low half of a header's byte is a type. The high half is the step from the last field's id, or a list's length.
enum { TYPE_MASK = 0x0f, HALF_BITS = 4, MAX_ID_STEP = 15, LONG_LIST = 15, UUID_BYTES = 16 };

static void fail(ThriftReader *reader) {
    reader->failed = true;
    reader->bytes.at = reader->bytes.end;
}

static const uint8_t *take(ThriftReader *reader, uint64_t length) {
    const uint8_t *bytes = ts_cursor_take(&reader->bytes, length);
    if (!bytes)
        fail(reader);
    return bytes;
}

static uint8_t take_byte(ThriftReader *reader) {
    const uint8_t *byte = take(reader, 1);
    return byte ? *byte : 0;
}

static uint64_t take_varint(ThriftReader *reader) {
    uint64_t value;
    if (ts_cursor_varint(&reader->bytes, &value))
        return value;
    fail(reader);
    return 0;
}

// Every item takes a byte at least.
static size_t checked_count(ThriftReader *reader, uint64_t count) {
    if (count <= ts_cursor_left(&reader->bytes))
        return count;
    fail(reader);
    return 0;
}

static size_t take_list_header(ThriftReader *reader, ThriftType *item_type) {
    uint8_t header = take_byte(reader);
    *item_type = header & TYPE_MASK;
    uint64_t count = header >> HALF_BITS;
    if (count == LONG_LIST)
        count = take_varint(reader);
    return checked_count(reader, count);
}

static bool take_field_header(ThriftReader *reader, ThriftField *field) {
    uint8_t header = take_byte(reader);
    field->type = header & TYPE_MASK;
    if (field->type == THRIFT_STOP)
        return false;
    int step = header >> HALF_BITS;
    field->id = (int16_t)(step > 0 ? field->id + step : ts_unzigzag(take_varint(reader)));
    field->value = reader->bytes.at;
    return !reader->failed;
}

static bool is_bool(ThriftType type) {
    return type == THRIFT_TRUE || type == THRIFT_FALSE;
}

static void skip_value(ThriftReader *reader, ThriftType type, int depth);

// A field's header holds a boolean, but in a list it takes a byte.
static void skip_field(ThriftReader *reader, const ThriftField *field, int depth) {
    if (!is_bool(field->type))
        skip_value(reader, field->type, depth);
}

static void skip_list(ThriftReader *reader, int depth) {
    ThriftType item_type;
    for (size_t left = take_list_header(reader, &item_type); left > 0 && !reader->failed; left--)
        skip_value(reader, item_type, depth);
}

static void skip_map(ThriftReader *reader, int depth) {
    size_t left = checked_count(reader, take_varint(reader));
    uint8_t types = left > 0 ? take_byte(reader) : 0;
    for (; left > 0 && !reader->failed; left--) {
        skip_value(reader, types >> HALF_BITS, depth);
        skip_value(reader, types & TYPE_MASK, depth);
    }
}

static void skip_struct(ThriftReader *reader, int depth) {
    for (ThriftField field = {0}; take_field_header(reader, &field);)
        skip_field(reader, &field, depth);
}

static void skip_value(ThriftReader *reader, ThriftType type, int depth) {
    if (depth > TS_MAX_PARQUET_DEPTH) {
        fail(reader);
        return;
    }
    switch (type) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
    case THRIFT_I8: take(reader, 1); break;
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64: take_varint(reader); break;
    case THRIFT_DOUBLE: take(reader, sizeof(double)); break;
    case THRIFT_UUID: take(reader, UUID_BYTES); break;
    case THRIFT_BINARY: take(reader, take_varint(reader)); break;
    case THRIFT_LIST:
    case THRIFT_SET: skip_list(reader, depth + 1); break;
    case THRIFT_MAP: skip_map(reader, depth + 1); break;
    case THRIFT_STRUCT: skip_struct(reader, depth + 1); break;
    default: fail(reader);
    }
}

bool ts_thrift_next(ThriftReader *reader, ThriftField *field) {
    if (field->value == reader->bytes.at)
        skip_field(reader, field, 0);
    return take_field_header(reader, field);
}

int64_t ts_thrift_integer(ThriftReader *reader, const ThriftField *field) {
    if (field->type == THRIFT_I8)
        return (int8_t)take_byte(reader);
    if (field->type >= THRIFT_I16 && field->type <= THRIFT_I64)
        return ts_unzigzag(take_varint(reader));
    return 0;
}

TextSpan ts_thrift_binary(ThriftReader *reader, const ThriftField *field) {
    if (field->type != THRIFT_BINARY)
        return (TextSpan){"", 0};
    uint64_t length = take_varint(reader);
    const uint8_t *bytes = take(reader, length);
    return bytes ? (TextSpan){(const char *)bytes, length} : (TextSpan){"", 0};
}

size_t ts_thrift_structs(ThriftReader *reader, const ThriftField *field) {
    if (field->type != THRIFT_LIST)
        return 0;
    ThriftType item_type;
    size_t count = take_list_header(reader, &item_type);
    if (count == 0 || item_type == THRIFT_STRUCT)
        return count;
    fail(reader);
    return 0;
}

static void put_field_header(ThriftWriter *writer, int id, ThriftType type) {
    if (id == THRIFT_ITEM)
        return;
    int step = id - writer->last_id[writer->depth];
    assert(step > 0 && step <= MAX_ID_STEP);
    ts_sink_byte(writer->sink, (char)(step << HALF_BITS | (int)type));
    writer->last_id[writer->depth] = id;
}

void ts_thrift_put_bool(ThriftWriter *writer, int id, bool value) {
    assert(id != THRIFT_ITEM);
    put_field_header(writer, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void ts_thrift_put_integer(ThriftWriter *writer, int id, ThriftType type, int64_t value) {
    put_field_header(writer, id, type);
    if (type == THRIFT_I8)
        ts_sink_byte(writer->sink, (char)value);
    else
        ts_sink_varint(writer->sink, ts_zigzag(value));
}

void ts_thrift_put_binary(ThriftWriter *writer, int id, const void *bytes, size_t length) {
    put_field_header(writer, id, THRIFT_BINARY);
    ts_sink_varint(writer->sink, length);
    ts_sink_write(writer->sink, bytes, length);
}

void ts_thrift_put_list(ThriftWriter *writer, int id, ThriftType item_type, size_t count) {
    put_field_header(writer, id, THRIFT_LIST);
    size_t short_count = count < LONG_LIST ? count : LONG_LIST;
    ts_sink_byte(writer->sink, (char)(short_count << HALF_BITS | item_type));
    if (short_count == LONG_LIST)
        ts_sink_varint(writer->sink, count);
}

void ts_thrift_begin(ThriftWriter *writer, int id) {
    put_field_header(writer, id, THRIFT_STRUCT);
    writer->depth++;
    assert(writer->depth < MAX_WRITTEN_THRIFT_DEPTH);
    writer->last_id[writer->depth] = 0;
}

void ts_thrift_end(ThriftWriter *writer) {
    assert(writer->depth >= 0);
    ts_sink_byte(writer->sink, THRIFT_STOP);
    writer->depth--;
}
