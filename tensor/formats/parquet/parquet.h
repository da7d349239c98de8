// Parquet files as tables.
//
// A file is cut into row groups. Each has a *chunk* of every column, and a chunk is a run of pages that are compressed
// one by one. A footer has the schema, and says where the chunks are. Reading has these steps, in read/:
//
//     footer.c, schema.c   the footer (metadata.h), and the table's columns that its schema makes
//     durations.c          the integers that Arrow's schema says are durations
//     survey.c             each column's dtype and shape
//     columns.c            tensors that decode their chunks on first use, on all threads
//     decode.c             a chunk: its pages (pages.c), their levels (levels.c) and values (values.c), and from those
//                          the elements (convert.c, text.c)
#ifndef TENSOR_FORMATS_PARQUET_PARQUET_H
#define TENSOR_FORMATS_PARQUET_PARQUET_H

#include "tensor/formats/binary/binary.h"

enum {
    TS_MAX_PARQUET_FOOTER = 1 << 28,      // bytes
    TS_MAX_PARQUET_PAGE_HEADER = 1 << 24, // bytes
    TS_MAX_PARQUET_NAME = 1 << 16,        // bytes, with those of the structs around the column
    TS_MAX_PARQUET_DEPTH = 100,           // of the schema, and of the structures in the footer
    TS_MAX_PARQUET_DECIMAL = 64,          // significant bytes
    TS_MAX_PARQUET_CELL = 1 << 30,        // bytes that are written for one row of a column
};

typedef struct ParquetFile ParquetFile;

// Reads the footer. The input is of no more use afterwards, but its listener is: a column warns when it is read.
ParquetFile *ts_parquet_open(Input *input);
void ts_parquet_release(ParquetFile *file);

size_t ts_parquet_row_groups(const ParquetFile *file);

// The columns of `count` row groups. Their names differ, and their dtypes and widths are those of the whole file. The
// data is read on first use, which is also when a column that cannot be read fails. The caller frees the bundle, which
// starts zeroed, even after a failure.
bool ts_parquet_columns(ParquetFile *file, size_t first, size_t count, Bundle *columns);

// Joins columns that are still unread into one that is too. `*joined` stays NULL for other tensors, and if the dtypes
// differ by more than nulls explain.
bool ts_parquet_concat(Tensor *const *columns, size_t count, Tensor **joined);

// There is at least one column. Each is a vector or a matrix, with the same number of rows. It checks that the format
// can hold them before it writes anything.
bool ts_write_parquet(Sink *sink, const Bundle *columns);

#endif
