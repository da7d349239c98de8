#include "tensor/formats/parquet/read/values.h"

#include <inttypes.h>

#include "tensor/formats/parquet/packing.h"
#include "tensor/formats/parquet/read/alp.h"

static bool fail_short(const PageValues *values) {
    return ts_fail("it has too few bytes for its %zu values", values->count);
}

static uint8_t *make_fixed(PageValues *values, size_t stored_bytes) {
    uint8_t *fixed = ts_page_buffer(&values->byte_buffer, values->count, stored_bytes);
    values->fixed = fixed;
    return fixed;
}

static TextSpan *make_spans(PageValues *values) {
    TextSpan *spans = ts_page_buffer(&values->span_buffer, values->count, sizeof *spans);
    values->spans = spans;
    return spans;
}

static bool read_plain_booleans(PageValues *values, ByteCursor bytes) {
    if (ts_cursor_left(&bytes) * 8 < values->count)
        return fail_short(values);
    uint8_t *booleans = make_fixed(values, 1);
    size_t count = values->count;
    for (size_t i = 0; booleans && i < count; i++)
        booleans[i] = bytes.at[i / 8] >> i % 8 & 1;
    return booleans != NULL;
}

static bool read_hybrid_booleans(PageValues *values, ByteCursor bytes) {
    HybridReader reader = {.width = 1};
    if (!ts_cursor_split_counted(&bytes, &reader.bytes))
        return fail_short(values);
    uint8_t *booleans = make_fixed(values, 1);
    if (!booleans)
        return false;
    HybridBatch batch;
    for (size_t done = 0; done < values->count;) {
        size_t length = ts_hybrid_read(&reader, values->count - done, batch);
        if (length == 0)
            return fail_short(values);
        for (size_t i = 0; i < length; i++)
            booleans[done + i] = batch[i] != 0;
        done += length;
    }
    return true;
}

static bool read_plain_spans(PageValues *values, ByteCursor bytes) {
    size_t count = values->count;
    if (ts_cursor_left(&bytes) / sizeof(uint32_t) < count)
        return fail_short(values);
    TextSpan *spans = make_spans(values);
    for (size_t i = 0; spans && i < count; i++) {
        ByteCursor text;
        if (!ts_cursor_split_counted(&bytes, &text))
            return fail_short(values);
        spans[i] = (TextSpan){(const char *)text.at, ts_cursor_left(&text)};
    }
    return spans != NULL;
}

static bool read_plain(PageValues *values, const ParquetColumn *column, ByteCursor bytes) {
    if (column->physical == PHYSICAL_BOOLEAN)
        return read_plain_booleans(values, bytes);
    if (column->physical == PHYSICAL_BYTE_ARRAY)
        return read_plain_spans(values, bytes);
    values->fixed = ts_cursor_take(&bytes, values->count * column->stored_bytes);
    return values->fixed || fail_short(values);
}

// The first bytes of all the values come first, then all their second bytes, and so on.
static bool read_split_streams(PageValues *values, size_t stored_bytes, ByteCursor bytes) {
    enum { TILE = 512 };
    size_t count = values->count;
    size_t stream_length = ts_cursor_left(&bytes) / stored_bytes;
    if (stream_length < count)
        return fail_short(values);
    uint8_t *fixed = make_fixed(values, stored_bytes);
    for (size_t first = 0; fixed && first < count; first += TILE) {
        size_t end = (size_t)ts_min((int64_t)first + TILE, (int64_t)count);
        for (size_t stream = 0; stream < stored_bytes; stream++)
            for (size_t i = first; i < end; i++)
                fixed[i * stored_bytes + stream] = bytes.at[stream * stream_length + i];
    }
    return fixed != NULL;
}

static bool read_delta_integers(PageValues *values, size_t stored_bytes, ByteCursor bytes) {
    uint8_t *integers = make_fixed(values, stored_bytes);
    return integers && ts_read_deltas(&bytes, values->count, stored_bytes, integers);
}

static bool read_alp_floats(PageValues *values, size_t stored_bytes, ByteCursor bytes) {
    uint8_t *floats = make_fixed(values, stored_bytes);
    return floats && ts_read_alp(bytes, values->count, stored_bytes, floats);
}

static const uint32_t *read_lengths(ByteCursor *bytes, size_t count, PageBuffer *buffer) {
    uint32_t *lengths = ts_page_buffer(buffer, count, sizeof *lengths);
    return lengths && ts_read_deltas(bytes, count, sizeof *lengths, lengths) ? lengths : NULL;
}

// All the lengths come first, and then all the bytes.
static TextSpan *read_delta_lengths(PageValues *values, ByteCursor bytes) {
    const uint32_t *lengths = read_lengths(&bytes, values->count, &values->length_buffer);
    TextSpan *spans = lengths ? make_spans(values) : NULL;
    for (size_t i = 0; spans && i < values->count; i++) {
        spans[i] = (TextSpan){(const char *)ts_cursor_take(&bytes, lengths[i]), lengths[i]};
        if (!spans[i].bytes) {
            fail_short(values);
            return NULL;
        }
    }
    return spans;
}

static bool measure_prefixed(const PageValues *values, const uint32_t *prefixes, size_t stored_bytes, size_t *total) {
    size_t last_length = 0;
    *total = 0;
    for (size_t i = 0; i < values->count; i++) {
        if (prefixes[i] > last_length)
            return ts_fail("a value shares %" PRIu32 " bytes with one of %zu", prefixes[i], last_length);
        last_length = prefixes[i] + values->spans[i].length;
        if (stored_bytes > 0 && last_length != stored_bytes)
            return ts_fail("a value has %zu bytes, and should have %zu", last_length, stored_bytes);
        *total += last_length;
    }
    return *total <= UINT32_MAX || ts_fail("its values have %zu bytes, and the limit is 4 GB", *total);
}

// Each value is a prefix of the one before, and a suffix of its own. They are put together side by side, so values of a
// fixed length need nothing more.
static bool read_prefixed(PageValues *values, size_t stored_bytes, ByteCursor bytes) {
    const uint32_t *prefixes = read_lengths(&bytes, values->count, &values->prefix_buffer);
    TextSpan *spans = prefixes ? read_delta_lengths(values, bytes) : NULL;
    size_t total;
    if (!spans || !measure_prefixed(values, prefixes, stored_bytes, &total))
        return false;
    char *to = ts_page_buffer(&values->byte_buffer, total, 1);
    if (!to)
        return false;
    values->fixed = (const uint8_t *)to;
    for (size_t i = 0; i < values->count; i++) {
        if (prefixes[i] > 0)
            memcpy(to, spans[i - 1].bytes, prefixes[i]);
        memcpy(to + prefixes[i], spans[i].bytes, spans[i].length);
        spans[i] = (TextSpan){to, prefixes[i] + spans[i].length};
        to += spans[i].length;
    }
    return true;
}

bool ts_values_read(PageValues *values, const ParquetColumn *column, int64_t encoding, ByteCursor bytes, size_t count) {
    assert(count <= INT32_MAX);
    values->count = count;
    if (count == 0)
        return true;
    PhysicalType type = column->physical;
    bool is_integer = type == PHYSICAL_INT32 || type == PHYSICAL_INT64;
    bool is_bytes = type == PHYSICAL_BYTE_ARRAY || type == PHYSICAL_FIXED_LEN_BYTE_ARRAY;
    if (encoding == ENCODING_PLAIN)
        return read_plain(values, column, bytes);
    if (encoding == ENCODING_RLE && type == PHYSICAL_BOOLEAN)
        return read_hybrid_booleans(values, bytes);
    if (encoding == ENCODING_DELTA_BINARY_PACKED && is_integer)
        return read_delta_integers(values, column->stored_bytes, bytes);
    if (encoding == ENCODING_DELTA_LENGTH_BYTE_ARRAY && type == PHYSICAL_BYTE_ARRAY)
        return read_delta_lengths(values, bytes) != NULL;
    if (encoding == ENCODING_DELTA_BYTE_ARRAY && is_bytes)
        return read_prefixed(values, column->stored_bytes, bytes);
    if (encoding == ENCODING_BYTE_STREAM_SPLIT && type != PHYSICAL_BOOLEAN && type != PHYSICAL_BYTE_ARRAY)
        return read_split_streams(values, column->stored_bytes, bytes);
    if (encoding == ENCODING_ALP && (type == PHYSICAL_FLOAT || type == PHYSICAL_DOUBLE))
        return read_alp_floats(values, column->stored_bytes, bytes);
    return ts_fail("it has encoding %" PRId64 ", which is not known for its type", encoding);
}

void ts_values_free(PageValues *values) {
    ts_free(values->byte_buffer.block);
    ts_free(values->span_buffer.block);
    ts_free(values->length_buffer.block);
    ts_free(values->prefix_buffer.block);
}
