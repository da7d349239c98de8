// Compressed streams. zlib reads gzip (see gzip.h). libarchive does the rest, and is loaded on first use.
#ifndef TENSOR_FORMATS_IO_COMPRESSION_H
#define TENSOR_FORMATS_IO_COMPRESSION_H

#include "tensor/formats/io/input.h"
#include "tensor/formats/io/replace.h"

typedef enum { TS_UNCOMPRESSED, TS_GZIP, TS_ZSTD, TS_XZ, TS_BZIP2 } Compression;

// What the bytes in the window start with. Nine of them are enough.
Compression ts_compression_of_content(const Input *input);

// What a path's last extension stands for. `*stem` is the length of the path without such an extension.
Compression ts_compression_of_name(const char *path, size_t *stem);

// Puts a decoder in the input's place. It leaves an input for the caller to close even if it fails.
bool ts_decompress(Input **input, Compression compression);

// Calls `write` with a sink whose bytes reach `sink` compressed. That has a descriptor.
bool ts_write_compressed(Sink *sink, Compression compression, FileWriter write, void *context);

#endif
