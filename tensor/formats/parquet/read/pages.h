// The pages of a chunk, read in turn and decompressed.
#ifndef TENSOR_FORMATS_PARQUET_READ_PAGES_H
#define TENSOR_FORMATS_PARQUET_READ_PAGES_H

#include "tensor/formats/parquet/codecs.h"
#include "tensor/formats/parquet/read/metadata.h"

// Its counts and sizes are from 0 to INT32_MAX.
typedef struct {
    int64_t type;
    int64_t stored_bytes, unpacked_bytes;
    bool has_crc;
    uint32_t crc;
    int64_t values; // with the nulls
    int64_t encoding;

    // A first-version data page is compressed whole. In the second version, the levels come first and are not.
    int64_t repetition_encoding, definition_encoding; // only in the first
    int64_t repetition_bytes, definition_bytes;       // only in the second
    bool is_compressed;
} PageHeader;

// One thread's reader, which serves chunk after chunk. It starts zeroed.
typedef struct {
    const ParquetFile *file;
    const ParquetChunk *chunk;
    PageHeader header;
    int64_t header_offset, body_offset;

    PageBuffer window; // of the file
    int64_t window_start, window_end;
    PageBuffer unpacked;
    CodecState codecs;
} PageReader;

// The chunk's codec must have been loaded.
void ts_pages_start(PageReader *reader, const ParquetFile *file, const ParquetChunk *chunk);
void ts_pages_free(PageReader *reader);

// Reads the header of the next page. The caller knows by the count of values that there must be one.
bool ts_pages_next(PageReader *reader);

static inline bool ts_page_has_data(const PageHeader *header) {
    return header->type == PAGE_DATA || header->type == PAGE_DATA_V2;
}

// The parts of that page, which last until the next call. `levels` is empty but for the second version. If `body` is
// NULL, that is not decompressed.
bool ts_pages_read(PageReader *reader, ByteCursor *levels, ByteCursor *body);

#endif
