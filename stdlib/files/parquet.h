// Parquet files as values.
#ifndef STDLIB_FILES_PARQUET_H
#define STDLIB_FILES_PARQUET_H

#include "interpreter/values/value.h"
#include "tensor/formats/parquet/parquet.h"

// A record of columns, each of which is read on first use.
Value parquet_read(Input *input);

// Joins one column of several files, and leaves it unread. It gives ABSENT for other values.
Value parquet_concat(const Value *columns, size_t count);

// A file's rows, of which it holds one row group at a time. Zeroed, it is closed.
typedef struct {
    ParquetFile *file;
    size_t groups_read;
    Value group; // a record of columns
    int64_t length, position;
} ParquetStream;

bool parquet_stream_open(ParquetStream *stream, Input *input);
void parquet_stream_close(ParquetStream *stream);

// Each row, and then ABSENT.
Value parquet_stream_next(ParquetStream *stream);

// Takes what `to_table` does, and also a vector, a matrix or a tuple of columns, whose names are `column_1` and so on.
bool parquet_write(Sink *sink, Value value);

#endif
