// Reading from a range of bytes that cannot be trusted, and the integers that Parquet keeps there.
#ifndef TENSOR_FORMATS_PARQUET_BYTES_H
#define TENSOR_FORMATS_PARQUET_BYTES_H

#include "tensor/formats/binary/raw.h"
#include "tensor/formats/io/sink.h"

// Reading moves `at` on. A function that finds too few bytes gives false or NULL, and records no error.
typedef struct {
    const uint8_t *at, *end;
} ByteCursor;

static inline size_t ts_cursor_left(const ByteCursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

static inline const uint8_t *ts_cursor_take(ByteCursor *cursor, uint64_t length) {
    if (length > ts_cursor_left(cursor))
        return NULL;
    const uint8_t *start = cursor->at;
    cursor->at += length;
    return start;
}

// Takes so many bytes as a cursor of their own.
static inline bool ts_cursor_split(ByteCursor *cursor, uint64_t length, ByteCursor *part) {
    part->at = ts_cursor_take(cursor, length);
    part->end = cursor->at;
    return part->at != NULL;
}

// Likewise, for bytes that follow their length in 32 bits.
static inline bool ts_cursor_split_counted(ByteCursor *cursor, ByteCursor *part) {
    uint32_t length;
    const uint8_t *stored = ts_cursor_take(cursor, sizeof length);
    if (!stored)
        return false;
    memcpy(&length, stored, sizeof length);
    return ts_cursor_split(cursor, length, part);
}

// A varint has 7 bits in each byte, the lowest first. The top bit says that more follow.
static inline bool ts_cursor_varint(ByteCursor *cursor, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline void ts_sink_varint(Sink *sink, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        ts_sink_byte(sink, (char)(value | 0x80));
    ts_sink_byte(sink, (char)value);
}

// Zigzag coding counts 0, -1, 1, -2, so that a small negative number has a short varint too.
static inline uint64_t ts_zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline int64_t ts_unzigzag(uint64_t code) {
    return (int64_t)(code >> 1 ^ -(code & 1));
}

// Memory that is used again for each page. It starts zeroed.
typedef struct {
    void *block;
    size_t capacity;
} PageBuffer;

// Bits are unpacked by loading whole words, so this many bytes after the end of a PageBuffer can be read.
enum { PAGE_PADDING = 48 };

// Room for so many items. What the buffer held is lost.
static inline void *ts_page_buffer(PageBuffer *buffer, size_t count, size_t item_bytes) {
    assert(count <= UINT32_MAX && item_bytes <= INT32_MAX);
    size_t bytes = count * item_bytes;
    if (bytes + PAGE_PADDING > buffer->capacity) {
        ts_free(buffer->block);
        *buffer = (PageBuffer){.block = ts_alloc(bytes + bytes / 16 + PAGE_PADDING)};
        if (!buffer->block)
            return NULL;
        buffer->capacity = ts_block_capacity(buffer->block);
    }
    memset((char *)buffer->block + bytes, 0, PAGE_PADDING);
    return buffer->block;
}

#endif
