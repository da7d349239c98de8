// Compression and text encodings. Each function that takes `Input **` may put a decoder in the input's place, and
// leaves an input for the caller to close even if it fails.
#ifndef TENSOR_FORMATS_IO_GZIP_H
#define TENSOR_FORMATS_IO_GZIP_H

#include "tensor/formats/io/input.h"

bool ts_decode_gzip(Input **input);

// Skips a byte-order mark, and turns UTF-16 that has one into UTF-8.
bool ts_decode_text(Input **input);

// Text as a UTF-8 string. If it is not UTF-8 already, it is taken as Windows-1252.
String *ts_decode_string(const char *text, size_t length);

// zlib's inflateInit2 on a zeroed stream, with our allocator.
struct z_stream_s;
bool ts_inflate_begin(struct z_stream_s *stream, int window_bits);

#endif
