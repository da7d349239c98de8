// The compression of Parquet's pages. Each library is loaded on first need.
#ifndef TENSOR_FORMATS_PARQUET_CODECS_H
#define TENSOR_FORMATS_PARQUET_CODECS_H

#include "tensor/formats/parquet/bytes.h"

// What one thread's libraries keep from page to page. It starts zeroed.
typedef struct {
    struct ZSTD_DCtx_s *zstd_reader;
    struct ZSTD_CCtx_s *zstd_writer;
} CodecState;

void ts_codec_state_free(CodecState *state);

// Call it before threads use the codec. It fails for one that is not read.
bool ts_codec_load(int64_t codec);

// Fails unless the data makes just `length` bytes. Neither size is above INT32_MAX.
bool ts_codec_decompress(CodecState *state, int64_t codec, ByteCursor from, uint8_t *to, size_t length);

// With CODEC_ZSTD. The result lies in `buffer`.
bool ts_codec_compress(CodecState *state, const void *bytes, size_t length, PageBuffer *buffer, ByteCursor *result);

#endif
