// The levels of a data page, which say where its nulls are and where its lists start: see ParquetColumn.
#ifndef TENSOR_FORMATS_PARQUET_READ_LEVELS_H
#define TENSOR_FORMATS_PARQUET_READ_LEVELS_H

#include "tensor/formats/parquet/read/pages.h"

// It starts zeroed, and serves page after page.
typedef struct {
    size_t count;
    size_t present;             // the values that are not null
    const uint8_t *definitions; // NULL if all are the highest
    const uint8_t *repetitions; // NULL unless it is a list
    PageBuffer definition_buffer, repetition_buffer;
} PageLevels;

// Reads the data page whose header the reader has. `values` gets the bytes after the levels, unless it is NULL.
bool ts_levels_read(PageLevels *levels, PageReader *pages, const ParquetColumn *column, ByteCursor *values);
void ts_levels_free(PageLevels *levels);

// Follows the lists of a chunk from page to page. Start it with only `width` set.
typedef struct {
    int64_t width;  // the length of every list; negative until one has ended
    int64_t length; // of the one at hand, so far; negative if it is null
    int64_t rows;   // that have started
    bool has_null_lists, has_null_items;
    bool differ; // in length, which is why it failed
} ListWalk;

// These fail if the lists differ in length.
bool ts_lists_follow(ListWalk *walk, const ParquetColumn *column, const PageLevels *levels);
bool ts_lists_finish(ListWalk *walk, int64_t rows);
bool ts_lists_agree(int64_t *width, int64_t length);

#endif
