#include "tensor/formats/parquet/packing.h"

#include <inttypes.h>

// With a constant width, every offset, shift and mask is a constant too.
__attribute__((always_inline)) static inline void unpack_with(int width, const uint8_t *restrict bytes, size_t groups,
                                                              uint32_t *restrict numbers) {
    uint64_t mask = ((uint64_t)1 << width) - 1;
    for (; groups > 0; groups--, bytes += width, numbers += HYBRID_GROUP) {
#pragma GCC unroll 8
        for (int i = 0; i < HYBRID_GROUP; i++)
            numbers[i] = (uint32_t)(ts_load_bits(bytes, (uint64_t)i * (uint64_t)width) & mask);
    }
}

// clang-format off
#define COMMON_WIDTHS(X) \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20)
#define X(constant) case constant: unpack_with(constant, bytes, groups, numbers); break;
// clang-format on

static void unpack_groups(int width, const uint8_t *bytes, size_t groups, uint32_t *numbers) {
    switch (width) {
        COMMON_WIDTHS(X)
    default: unpack_with(width, bytes, groups, numbers);
    }
}

#undef X

static bool start_run(HybridReader *reader) {
    uint64_t header;
    if (!ts_cursor_varint(&reader->bytes, &header) || header > UINT32_MAX)
        return false;
    reader->is_packed = header & 1;
    reader->left = header >> 1;
    if (reader->is_packed) {
        reader->left *= HYBRID_GROUP;
        return true;
    }
    size_t length = (size_t)ts_pieces(reader->width, 8);
    const uint8_t *number = ts_cursor_take(&reader->bytes, length);
    if (number)
        reader->repeated = (uint32_t)ts_little_endian((const char *)number, length);
    return number != NULL;
}

size_t ts_hybrid_read(HybridReader *reader, size_t wanted, HybridBatch numbers) {
    assert(wanted > 0 && reader->width >= 0 && reader->width <= MAX_HYBRID_WIDTH);
    while (reader->left == 0)
        if (!start_run(reader))
            return 0;
    size_t count = (size_t)ts_min(ts_min((int64_t)wanted, (int64_t)reader->left), HYBRID_BATCH);
    size_t groups = (size_t)ts_pieces((int64_t)count, HYBRID_GROUP);
    reader->left -= count;
    if (!reader->is_packed) {
        uint32_t repeated = reader->repeated;
        for (size_t i = 0; i < groups * HYBRID_GROUP; i++)
            numbers[i] = repeated;
        return count;
    }
    // Not every writer fills up the last group, so only the bytes of the wanted numbers need be there.
    const uint8_t *packed = ts_cursor_take(&reader->bytes, (uint64_t)ts_pieces((int64_t)count * reader->width, 8));
    if (!packed)
        return 0;
    unpack_groups(reader->width, packed, groups, numbers);
    return count;
}

bool ts_hybrid_starts_with(HybridReader reader, uint32_t number, size_t count) {
    return start_run(&reader) && !reader.is_packed && reader.repeated == number && reader.left >= count;
}

static void write_repeated(Sink *sink, int width, uint32_t number, size_t count) {
    ts_sink_varint(sink, (uint64_t)count << 1);
    ts_sink_write(sink, &number, (size_t)ts_pieces(width, 8));
}

// Zeros fill up the last group.
static void write_packed(Sink *sink, int width, const uint32_t *numbers, size_t count) {
    if (count == 0)
        return;
    size_t groups = (size_t)ts_pieces((int64_t)count, HYBRID_GROUP);
    ts_sink_varint(sink, (uint64_t)groups << 1 | 1);
    size_t start = sink->length;
    ts_sink_repeat(sink, 0, groups * (size_t)width + sizeof(uint64_t));
    if (sink->error)
        return;
    sink->length -= sizeof(uint64_t);
    char *to = sink->data + start;
    uint64_t word = 0;
    int bits = 0;
    for (size_t i = 0; i < count; i++) {
        word |= (uint64_t)numbers[i] << bits;
        bits += width;
        memcpy(to, &word, sizeof word);
        to += bits / 8;
        word >>= bits / 8 * 8;
        bits %= 8;
    }
}

// Packed runs are whole groups, so a repeated run can start only where a group would.
void ts_hybrid_write(Sink *sink, int width, const uint32_t *numbers, size_t count) {
    enum { MIN_REPEATS = 2 * HYBRID_GROUP };
    assert(!sink->name);
    size_t written = 0;
    for (size_t at = 0; at < count;) {
        size_t end = at + 1;
        while (end < count && numbers[end] == numbers[at])
            end++;
        if (end - at < MIN_REPEATS && end < count) {
            at += HYBRID_GROUP;
            continue;
        }
        write_packed(sink, width, numbers + written, at - written);
        write_repeated(sink, width, numbers[at], end - at);
        written = at = end;
    }
    write_packed(sink, width, numbers + written, count - written);
}

// After the first integer, the differences come in blocks. A block has its least difference, and then miniblocks, each
// with a width of its own, of how much greater each one is. All the arithmetic wraps around.
typedef struct {
    ByteCursor *bytes;
    uint64_t miniblocks, per_miniblock;
    uint64_t last;
    size_t left, item_bytes;
    char *to;
} DeltaReader;

static bool fail_deltas(void) {
    return ts_fail("its delta encoding is damaged");
}

static inline void put_integer(char *to, uint64_t integer, size_t item_bytes) {
    if (item_bytes == sizeof(uint64_t))
        memcpy(to, &integer, sizeof(uint64_t));
    else
        memcpy(to, &integer, sizeof(uint32_t));
}

static bool read_miniblock(DeltaReader *reader, uint64_t least, uint64_t width) {
    size_t count = reader->left < reader->per_miniblock ? reader->left : reader->per_miniblock;
    size_t available = ts_cursor_left(reader->bytes);
    if (width > MAX_PACKED_WIDTH || count * width > available * 8)
        return fail_deltas();
    // The last miniblock should be filled up, but need not be if nothing follows.
    size_t length = (size_t)ts_min((int64_t)(reader->per_miniblock * width / 8), (int64_t)available);
    const uint8_t *packed = ts_cursor_take(reader->bytes, length);
    uint64_t last = reader->last;
    size_t item_bytes = reader->item_bytes;
    char *to = reader->to;
    for (size_t i = 0; i < count; i++, to += item_bytes) {
        last += least + ts_unpack_one(packed, width, i);
        put_integer(to, last, item_bytes);
    }
    reader->last = last;
    reader->to = to;
    reader->left -= count;
    return true;
}

static bool read_block(DeltaReader *reader) {
    uint64_t least;
    if (!ts_cursor_varint(reader->bytes, &least))
        return fail_deltas();
    const uint8_t *widths = ts_cursor_take(reader->bytes, reader->miniblocks);
    if (!widths)
        return fail_deltas();
    // Miniblocks that are not needed have no bytes, whatever their widths say.
    for (size_t i = 0; i < reader->miniblocks && reader->left > 0; i++)
        if (!read_miniblock(reader, (uint64_t)ts_unzigzag(least), widths[i]))
            return false;
    return true;
}

bool ts_read_deltas(ByteCursor *bytes, size_t count, size_t item_bytes, void *integers) {
    assert(count > 0 && (item_bytes == sizeof(uint32_t) || item_bytes == sizeof(uint64_t)));
    enum { PER_BLOCK, MINIBLOCKS, TOTAL, FIRST, FIELDS };
    uint64_t header[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        if (!ts_cursor_varint(bytes, &header[i]))
            return fail_deltas();
    if (header[TOTAL] != count)
        return ts_fail("it should have %zu values, and its delta encoding has %" PRIu64, count, header[TOTAL]);
    if (header[PER_BLOCK] > UINT32_MAX || header[MINIBLOCKS] == 0)
        return fail_deltas();
    DeltaReader reader = {.bytes = bytes,
                          .miniblocks = header[MINIBLOCKS],
                          .per_miniblock = header[PER_BLOCK] / header[MINIBLOCKS],
                          .last = (uint64_t)ts_unzigzag(header[FIRST]),
                          .left = count - 1,
                          .item_bytes = item_bytes,
                          .to = (char *)integers + item_bytes};
    if (reader.per_miniblock == 0 || reader.per_miniblock % 8 != 0)
        return fail_deltas();
    put_integer(integers, reader.last, item_bytes);
    while (reader.left > 0)
        if (!read_block(&reader))
            return false;
    return true;
}
