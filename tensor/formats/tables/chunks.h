// Cutting a table into chunks of whole rows, so that threads can parse them straight into their places in the result.
#ifndef TENSOR_FORMATS_TABLES_CHUNKS_H
#define TENSOR_FORMATS_TABLES_CHUNKS_H

#include "tensor/formats/io/blob.h"
#include "tensor/formats/tables/layout.h"

// Small enough to stay in a core's cache between being read and being parsed.
enum { CHUNK_BYTES = 1 << 18 };

typedef struct {
    int64_t start, end; // offsets in the blob
    int64_t lines, first_line;
    int64_t max_rows, first_row; // its room in the result, of which skipped lines leave some unused
    bool measured;
    bool is_utf8;
} Chunk;

// What one thread reads and scans with. It starts zeroed.
typedef struct {
    char *text;
    size_t capacity;
    TableScanner scanner;
} ChunkWindow;

typedef struct {
    const Blob *blob;
    const TableLayout *layout;
    ChunkWindow *windows; // one for each thread
    Chunk *items;
    int64_t count;
    int64_t max_rows;
    bool is_utf8; // checked here, while each chunk is in the cache anyway
} Chunks;

// Cuts the blob, whose offset 0 is that of the layout. The caller frees the chunks even after a failure.
bool ts_cut_chunks(Chunks *chunks, const Blob *blob, const TableLayout *layout);
void ts_chunks_free(Chunks *chunks);

// A thread's scanner, set to one chunk. NULL on failure.
TableScanner *ts_open_chunk(const Chunks *chunks, int64_t index, int worker);

#endif
