// Thrift's compact protocol, in which Parquet's footer and page headers are written.
#ifndef TENSOR_FORMATS_PARQUET_THRIFT_H
#define TENSOR_FORMATS_PARQUET_THRIFT_H

#include "tensor/core/text/dictionary.h"
#include "tensor/formats/parquet/bytes.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} ThriftType;

// The first failure sticks, and records no error. After it, every struct and list seems to end and every value is 0.
typedef struct {
    ByteCursor bytes;
    bool failed;
} ThriftReader;

typedef struct {
    int id;
    ThriftType type;
    const uint8_t *value; // where it starts
} ThriftField;

// Goes to the next field of a struct, and says whether there is one. `field` starts zeroed. A value that was not read
// is skipped, so the caller need only know the fields that it wants:
//
//     for (ThriftField field = {0}; ts_thrift_next(reader, &field);)
//         if (field.id == 3)
//             rows = ts_thrift_integer(reader, &field);
bool ts_thrift_next(ThriftReader *reader, ThriftField *field);

// These read a field's value. If it has another type, they leave it to be skipped, and give 0 or nothing.
int64_t ts_thrift_integer(ThriftReader *reader, const ThriftField *field);
TextSpan ts_thrift_binary(ThriftReader *reader, const ThriftField *field);
// The length of a list of structs, which the caller must go on to read. It is at most the number of bytes left.
size_t ts_thrift_structs(ThriftReader *reader, const ThriftField *field);

static inline bool ts_thrift_is_struct(const ThriftField *field, int id) {
    return field->id == id && field->type == THRIFT_STRUCT;
}

enum { MAX_WRITTEN_THRIFT_DEPTH = 8 };

// It starts inside the outermost struct, which ts_thrift_end ends too. A struct's fields must come in rising order.
typedef struct {
    Sink *sink;
    int depth;
    int last_id[MAX_WRITTEN_THRIFT_DEPTH];
} ThriftWriter;

// In place of a field's id: the value is an item of a list.
enum { THRIFT_ITEM = 0 };

void ts_thrift_put_bool(ThriftWriter *writer, int id, bool value);
void ts_thrift_put_integer(ThriftWriter *writer, int id, ThriftType type, int64_t value);
void ts_thrift_put_binary(ThriftWriter *writer, int id, const void *bytes, size_t length);
// The items must follow.
void ts_thrift_put_list(ThriftWriter *writer, int id, ThriftType item_type, size_t count);
void ts_thrift_begin(ThriftWriter *writer, int id);
void ts_thrift_end(ThriftWriter *writer);

#endif
