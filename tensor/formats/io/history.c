#include "tensor/formats/io/history.h"

#include <string.h>

#include "tensor/formats/binary/raw.h"

enum {
    ZSTD_MAGIC_BYTES = 4,
    SKIPPABLE_HEADER_BYTES = 8, // its magic number, and the length of what follows
    SINGLE_SEGMENT_FLAG = 0x20,
    MIN_WINDOW_LOG = 10,
};

bool ts_is_skippable_frame(const char *bytes, size_t length) {
    return length >= ZSTD_MAGIC_BYTES && (bytes[0] & 0xf0) == 0x50 && memcmp(bytes + 1, "\x2a\x4d\x18", 3) == 0;
}

// After the magic number comes a byte of flags. Then there is either the window's size, as a small float, or the
// dictionary's id and the size of the content, which is then the window too (RFC 8878, 3.1.1.1).
uint64_t ts_zstd_history(const char *bytes, size_t length) {
    size_t at = 0;
    while (at + SKIPPABLE_HEADER_BYTES <= length && ts_is_skippable_frame(bytes + at, length - at))
        at += SKIPPABLE_HEADER_BYTES + ts_little_endian(bytes + at + ZSTD_MAGIC_BYTES, 4);
    at += ZSTD_MAGIC_BYTES;
    if (at + 2 > length)
        return 0;
    uint8_t flags = (uint8_t)bytes[at++];
    if (!(flags & SINGLE_SEGMENT_FLAG)) {
        uint8_t descriptor = (uint8_t)bytes[at];
        uint64_t base = UINT64_C(1) << (MIN_WINDOW_LOG + (descriptor >> 3));
        return base + base / 8 * (descriptor & 7);
    }
    static const size_t id_bytes[] = {0, 1, 2, 4};
    at += id_bytes[flags & 3];
    size_t size_bytes = (size_t)1 << (flags >> 6);
    return at + size_bytes <= length ? ts_little_endian(bytes + at, size_bytes) : 0;
}

enum { XZ_BLOCK_START = 12, COMPRESSED_SIZE_FLAG = 0x40, SIZE_FLAG = 0x80, LZMA2_ID = 0x21, MAX_DICTIONARY_CODE = 40 };

// Each byte of such a number but the last has its high bit set.
static size_t skip_varint(const uint8_t *bytes, size_t at, size_t length) {
    while (at < length && (bytes[at] & 0x80))
        at++;
    return at + 1;
}

// A block's header has its length, flags, up to two sizes, and then filters. Each is an id, the length of its
// properties and those. The last is LZMA2, whose one property is the dictionary's size.
uint64_t ts_xz_history(const char *bytes, size_t length) {
    const uint8_t *header = (const uint8_t *)bytes;
    size_t at = XZ_BLOCK_START + 1;
    if (at >= length || header[XZ_BLOCK_START] == 0)
        return 0;
    uint8_t flags = header[at++];
    if (flags & COMPRESSED_SIZE_FLAG)
        at = skip_varint(header, at, length);
    if (flags & SIZE_FLAG)
        at = skip_varint(header, at, length);
    while (at + 2 < length && header[at] != LZMA2_ID)
        at += 2 + (size_t)header[at + 1];
    if (at + 2 >= length || header[at + 2] > MAX_DICTIONARY_CODE)
        return 0;
    uint8_t code = header[at + 2];
    return (uint64_t)(2 | (code & 1)) << (code / 2 + 11);
}
