// Encoding some rows of a column as a chunk.
//
// Every column is optional, and a gap is a null. A matrix is an optional list of optional items. The pages are of the
// first version, which all readers know.
#ifndef TENSOR_FORMATS_PARQUET_WRITE_ENCODE_H
#define TENSOR_FORMATS_PARQUET_WRITE_ENCODE_H

#include "tensor/formats/parquet/codecs.h"
#include "tensor/formats/parquet/spec.h"
#include "tensor/formats/parquet/thrift.h"

enum { WRITTEN_CODEC = CODEC_ZSTD };

// For any dtype but the complex ones.
PhysicalType ts_physical_type(DType dtype);

// What the footer says of a chunk.
typedef struct {
    int64_t offset; // left for the caller to set
    int64_t stored_bytes, unpacked_bytes;
    int64_t dictionary_bytes; // of the page that comes first, or 0
    int64_t values, nulls;
    const char *least, *greatest; // among the column's elements; NULL if all are gaps
} ChunkSummary;

// One thread's encoder. It starts zeroed.
typedef struct {
    Sink page;
    PageBuffer level_buffer, value_buffer, code_buffer, packed_buffer;
    CodecState codecs;
} ChunkEncoder;

// Adds the pages to a sink in memory. The codec must have been loaded.
bool ts_encode_chunk(ChunkEncoder *encoder, const Tensor *column, int64_t first_row, int64_t rows, Sink *pages,
                     ChunkSummary *summary);
void ts_encoder_free(ChunkEncoder *encoder);

// Writes the field of a chunk's statistics.
void ts_encode_statistics(ThriftWriter *writer, DType dtype, const ChunkSummary *summary);

#endif
