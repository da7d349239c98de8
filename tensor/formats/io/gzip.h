// Reading through gzip.
#ifndef TENSOR_FORMATS_IO_GZIP_H
#define TENSOR_FORMATS_IO_GZIP_H

#include "tensor/formats/io/input.h"

// Puts a decoder in the input's place. It leaves an input for the caller to close even if it fails.
bool ts_decode_gzip(Input **input);

// zlib's inflateInit2 on a zeroed stream, with our allocator.
struct z_stream_s;
bool ts_inflate_begin(struct z_stream_s *stream, int window_bits);

#endif
