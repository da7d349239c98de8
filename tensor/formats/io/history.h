// How much of its past output a decompressor has to keep: zstd's window, and xz's dictionary. A header of a few bytes
// can ask for gigabytes, and libarchive takes no limit.
#ifndef TENSOR_FORMATS_IO_HISTORY_H
#define TENSOR_FORMATS_IO_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TS_HISTORY_HEADER_BYTES = 64, // enough of a stream's start for these functions
    TS_MAX_ZSTD_WINDOW = 1 << 27, // libzstd's own limit, which libarchive has no way to raise
};

// Whether the bytes start with a zstd frame that holds no data, such as pzstd puts before each of the others.
bool ts_is_skippable_frame(const char *bytes, size_t length);

// What the first frame, or the first block, asks for. It is 0 if the bytes do not show that.
uint64_t ts_zstd_history(const char *bytes, size_t length);
uint64_t ts_xz_history(const char *bytes, size_t length);

#endif
