#include "tensor/formats/parquet/read/types.h"

#include <inttypes.h>

enum { INT96_BYTES = 12, INTERVAL_BYTES = 12, UUID_BYTES = 16, DIGITS_PER_UNIT = 3, MAX_SCALE = 1000 };

static int read_unit(ThriftReader *reader) {
    int unit = 0;
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);)
        unit = field.id;
    return unit;
}

static void read_parameters(ThriftReader *reader, SchemaElement *element) {
    bool is_time = element->logical == LOGICAL_TIME || element->logical == LOGICAL_TIMESTAMP;
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (element->logical == LOGICAL_DECIMAL && field.id == DECIMAL_SCALE)
            element->scale = ts_thrift_integer(reader, &field);
        else if (element->logical == LOGICAL_INTEGER && field.id == INTEGER_BIT_WIDTH)
            element->bit_width = ts_thrift_integer(reader, &field);
        else if (element->logical == LOGICAL_INTEGER && field.id == INTEGER_IS_SIGNED)
            element->is_signed = field.type == THRIFT_TRUE;
        else if (is_time && ts_thrift_is_struct(&field, TIME_UNIT))
            element->unit = read_unit(reader);
    }
}

static void read_logical_type(ThriftReader *reader, SchemaElement *element) {
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.type != THRIFT_STRUCT || field.id > LOGICAL_FLOAT16)
            continue;
        element->logical = field.id;
        read_parameters(reader, element);
    }
}

static void set_time(SchemaElement *element, int logical, int unit) {
    element->logical = logical;
    element->unit = unit;
}

static void apply_converted_type(SchemaElement *element, int64_t converted) {
    if (converted >= CONVERTED_UINT_8 && converted <= CONVERTED_INT_64) {
        element->logical = LOGICAL_INTEGER;
        element->is_signed = converted >= CONVERTED_INT_8;
        element->bit_width = 8 << (converted - CONVERTED_UINT_8) % 4;
        return;
    }
    switch (converted) {
    case CONVERTED_MAP:
    case CONVERTED_MAP_KEY_VALUE: element->logical = LOGICAL_MAP; break;
    case CONVERTED_LIST: element->logical = LOGICAL_LIST; break;
    case CONVERTED_DECIMAL: element->logical = LOGICAL_DECIMAL; break;
    case CONVERTED_DATE: element->logical = LOGICAL_DATE; break;
    case CONVERTED_INTERVAL: element->logical = LOGICAL_INTERVAL; break;
    case CONVERTED_TIME_MILLIS: set_time(element, LOGICAL_TIME, UNIT_MILLIS); break;
    case CONVERTED_TIME_MICROS: set_time(element, LOGICAL_TIME, UNIT_MICROS); break;
    case CONVERTED_TIMESTAMP_MILLIS: set_time(element, LOGICAL_TIMESTAMP, UNIT_MILLIS); break;
    case CONVERTED_TIMESTAMP_MICROS: set_time(element, LOGICAL_TIMESTAMP, UNIT_MICROS); break;
    default: break;
    }
}

SchemaElement ts_parquet_read_element(ThriftReader *reader) {
    SchemaElement element = {.name = {"", 0}, .physical = -1};
    int64_t converted = -1;
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        switch (field.id) {
        case SCHEMA_TYPE: element.physical = ts_thrift_integer(reader, &field); break;
        case SCHEMA_TYPE_LENGTH: element.length = ts_thrift_integer(reader, &field); break;
        case SCHEMA_REPETITION: element.repetition = ts_thrift_integer(reader, &field); break;
        case SCHEMA_NAME: element.name = ts_thrift_binary(reader, &field); break;
        case SCHEMA_NUM_CHILDREN: element.children = ts_thrift_integer(reader, &field); break;
        case SCHEMA_CONVERTED_TYPE: converted = ts_thrift_integer(reader, &field); break;
        case SCHEMA_SCALE: element.scale = ts_thrift_integer(reader, &field); break;
        default:
            if (ts_thrift_is_struct(&field, SCHEMA_LOGICAL_TYPE))
                read_logical_type(reader, &element);
        }
    }
    // Some writers give a group a type too.
    element.is_leaf = element.children == 0 && element.physical >= 0;
    if (element.logical == LOGICAL_NONE)
        apply_converted_type(&element, converted);
    return element;
}

static void set_meaning(ParquetColumn *column, StoredMeaning meaning, DType dtype) {
    column->meaning = meaning;
    column->stored_dtype = dtype;
}

static bool set_physical_type(ParquetColumn *column, const SchemaElement *leaf) {
    static const struct {
        size_t bytes;
        StoredMeaning meaning;
        DType dtype;
    } types[] = {
        [PHYSICAL_BOOLEAN] = {1, STORED_AS_IS, TS_BOOL},
        [PHYSICAL_INT32] = {sizeof(int32_t), STORED_INTEGER, TS_I32},
        [PHYSICAL_INT64] = {sizeof(int64_t), STORED_INTEGER, TS_I64},
        [PHYSICAL_INT96] = {INT96_BYTES, STORED_INT96, TS_DATETIME},
        [PHYSICAL_FLOAT] = {sizeof(float), STORED_AS_IS, TS_F32},
        [PHYSICAL_DOUBLE] = {sizeof(double), STORED_AS_IS, TS_F64},
        [PHYSICAL_BYTE_ARRAY] = {0, STORED_TEXT, TS_STR},
        [PHYSICAL_FIXED_LEN_BYTE_ARRAY] = {0, STORED_TEXT, TS_STR},
    };
    assert(leaf->is_leaf);
    if (leaf->physical > PHYSICAL_FIXED_LEN_BYTE_ARRAY)
        return ts_fail("it has the unknown physical type %" PRId64, leaf->physical);
    column->physical = (PhysicalType)leaf->physical;
    column->stored_bytes = types[column->physical].bytes;
    set_meaning(column, types[column->physical].meaning, types[column->physical].dtype);
    if (column->physical != PHYSICAL_FIXED_LEN_BYTE_ARRAY)
        return true;
    if (leaf->length <= 0 || leaf->length > INT32_MAX)
        return ts_fail("its values claim a length of %" PRId64 " bytes", leaf->length);
    column->stored_bytes = (size_t)leaf->length;
    return true;
}

static DType integer_dtype(const ParquetColumn *column, const SchemaElement *leaf) {
    int64_t bits = (int64_t)column->stored_bytes * 8;
    if (leaf->bit_width == 8 || leaf->bit_width == 16)
        bits = leaf->bit_width;
    DType narrowest = leaf->is_signed ? TS_I8 : TS_U8;
    return narrowest + __builtin_ctzll((uint64_t)bits / 8);
}

static bool has_unit(const SchemaElement *leaf) {
    return leaf->unit >= UNIT_MILLIS && leaf->unit <= UNIT_NANOS;
}

// A time of day becomes seconds, so it is a decimal by another name.
static void annotate_integers(ParquetColumn *column, const SchemaElement *leaf) {
    if (leaf->logical == LOGICAL_INTEGER)
        column->stored_dtype = integer_dtype(column, leaf);
    else if (leaf->logical == LOGICAL_DATE)
        set_meaning(column, STORED_DATE, TS_DATETIME);
    else if (leaf->logical == LOGICAL_TIMESTAMP && has_unit(leaf))
        set_meaning(column, STORED_TIMESTAMP, TS_DATETIME);
    else if (leaf->logical == LOGICAL_TIME && has_unit(leaf))
        set_meaning(column, STORED_DECIMAL, TS_F64);
}

static void annotate_fixed_bytes(ParquetColumn *column, const SchemaElement *leaf) {
    if (leaf->logical == LOGICAL_UUID && column->stored_bytes == UUID_BYTES)
        set_meaning(column, STORED_UUID, TS_STR);
    else if (leaf->logical == LOGICAL_FLOAT16 && column->stored_bytes == sizeof(uint16_t))
        set_meaning(column, STORED_AS_IS, TS_F16);
    else if (leaf->logical == LOGICAL_INTERVAL && column->stored_bytes == INTERVAL_BYTES)
        set_meaning(column, STORED_INTERVAL, TS_F64);
    else if (leaf->logical == LOGICAL_TIMESTAMP && has_unit(leaf) && column->stored_bytes == INT96_BYTES)
        set_meaning(column, STORED_TIMESTAMP, TS_DATETIME);
}

bool ts_parquet_set_type(ParquetColumn *column, const SchemaElement *leaf) {
    if (!set_physical_type(column, leaf))
        return false;
    if (has_unit(leaf))
        column->scale = leaf->unit * DIGITS_PER_UNIT;
    bool is_integer = column->meaning == STORED_INTEGER;
    if (leaf->logical == LOGICAL_NULL) {
        set_meaning(column, STORED_NULL, TS_F64);
    } else if (leaf->logical == LOGICAL_DECIMAL && (is_integer || column->meaning == STORED_TEXT)) {
        if (leaf->scale < -MAX_SCALE || leaf->scale > MAX_SCALE)
            return ts_fail("its decimals claim a scale of %" PRId64, leaf->scale);
        set_meaning(column, STORED_DECIMAL, TS_F64);
        column->scale = (int)leaf->scale;
    } else if (is_integer) {
        annotate_integers(column, leaf);
    } else if (column->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY) {
        annotate_fixed_bytes(column, leaf);
    }
    return true;
}
