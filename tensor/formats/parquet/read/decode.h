// Decoding the chunks of one column into its elements.
#ifndef TENSOR_FORMATS_PARQUET_READ_DECODE_H
#define TENSOR_FORMATS_PARQUET_READ_DECODE_H

#include "tensor/formats/parquet/read/levels.h"
#include "tensor/formats/parquet/read/text.h"

// One thread's decoder. The file and the column may be changed between chunks, but the dtype must stay.
typedef struct {
    const ParquetFile *file;
    const ParquetColumn *column;
    SharedDictionary *shared; // if text is to become i32 codes, and not strings

    size_t plain_texts,
        new_plain_texts; // the values outside dictionary pages that it has coded, and those that were new

    PageReader pages;
    PageLevels levels;
    PageValues values;
    ListWalk lists;
    PageBuffer entries; // the chunk's dictionary, as elements
    size_t entry_count;
} ChunkDecoder;

// Decodes those pages of a chunk that start from value `first` up to value `end`. A list must be decoded whole.
// `elements` are those of the whole chunk, and if they are strings they start empty. While making codes, it declines
// text that is nearly all different.
bool ts_decode_chunk(ChunkDecoder *decoder, size_t group, int64_t first, int64_t end, char *elements);

// What only the levels tell. For a list, the decoder's `lists` has the rest.
bool ts_scan_chunk(ChunkDecoder *decoder, size_t group, bool *has_nulls);

// Loads the codecs of some row groups, before threads decode them.
bool ts_prepare_chunks(const ParquetFile *file, const ParquetColumn *column, size_t first_group, size_t count);

// A decoder for each thread.
ChunkDecoder *ts_decoders_new(const ParquetFile *file, const ParquetColumn *column, SharedDictionary *shared);
void ts_decoders_free(ChunkDecoder *decoders);

#endif
