// What is known of a Parquet file before its data is read.
#ifndef TENSOR_FORMATS_PARQUET_READ_METADATA_H
#define TENSOR_FORMATS_PARQUET_READ_METADATA_H

#include "tensor/formats/io/blob.h"
#include "tensor/formats/parquet/parquet.h"
#include "tensor/formats/parquet/spec.h"
#include "tensor/formats/parquet/thrift.h"

// How a stored value becomes an element.
typedef enum {
    STORED_AS_IS,     // a boolean or a float
    STORED_INTEGER,   // of the column's `stored_dtype`
    STORED_DECIMAL,   // an integer, to be divided by 10 to the `scale`
    STORED_DATE,      // days since 1970
    STORED_TIMESTAMP, // since 1970, in seconds divided by 10 to the `scale`
    STORED_INT96,     // nanoseconds and a Julian day
    STORED_INTERVAL,  // months, days and milliseconds
    STORED_TEXT,
    STORED_UUID,
    STORED_NULL,
} StoredMeaning;

// A value has two *levels*. Its definition level counts the optional and repeated fields on its path that are present,
// so below `max_definition` it is a null, and is not stored. In a list, its repetition level is 0 if it starts a row.
typedef struct {
    String *name;
    size_t leaf;     // which of a row group's chunks is its own
    String *refusal; // why it cannot be read, or NULL

    PhysicalType physical;
    size_t stored_bytes; // of a value, or 0 if that varies
    StoredMeaning meaning;
    int scale;
    DType stored_dtype; // the dtype that it has if there are no nulls

    int max_definition;
    bool is_list;
    int item_definition; // in a list, the least level of an item; one below it is an empty list, and any lower a null

    // Found by the survey.
    DType dtype;
    int64_t width; // the elements in a row
} ParquetColumn;

// Apart from `bytes`, the numbers are as the file claims them.
typedef struct {
    int64_t offset, bytes;
    int64_t values; // with the nulls
    int64_t nulls;  // negative if that is not known
    int64_t codec;
    bool is_encrypted, is_elsewhere;
} ParquetChunk;

typedef struct {
    int64_t first_row, rows;
    size_t first_chunk, chunk_count;
} ParquetRowGroup;

struct ParquetFile {
    size_t refs;
    Blob *blob;
    InputListener listener;
    int64_t data_end; // where the footer starts

    ParquetColumn *columns;
    size_t column_count, column_capacity;
    size_t leaf_count; // of the schema; a column that cannot be read may have several leaves

    ParquetRowGroup *groups; // only those that have rows
    size_t group_count, group_capacity;
    ParquetChunk *chunks;
    size_t chunk_count, chunk_capacity;
};

static inline const ParquetChunk *ts_parquet_chunk(const ParquetFile *file, size_t group, const ParquetColumn *column) {
    assert(group < file->group_count && column->leaf < file->groups[group].chunk_count);
    return &file->chunks[file->groups[group].first_chunk + column->leaf];
}

// The rows before a row group, which may be the one past the last.
static inline int64_t ts_parquet_rows_before(const ParquetFile *file, size_t group) {
    assert(group <= file->group_count);
    return group == 0 ? 0 : file->groups[group - 1].first_row + file->groups[group - 1].rows;
}

// Reads a schema of `count` elements, and adds its columns to the file.
bool ts_parquet_read_schema(ParquetFile *file, ThriftReader *reader, size_t count);

// Makes seconds of the columns that are durations according to the footer's "ARROW:schema".
bool ts_parquet_find_durations(ParquetFile *file, TextSpan arrow_schema);

// Makes the current error the reason why the column cannot be read. It fails if the file was not the cause.
bool ts_parquet_refuse_column(ParquetColumn *column);

// Settles the dtype and the width of each column.
bool ts_parquet_survey(ParquetFile *file);

#endif
