#include "tensor/formats/io/gzip.h"

#include <inttypes.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "tensor/core/memory.h"
#include "tensor/core/utf8.h"

// Added to zlib's window size, this asks for gzip's framing.
enum { GZIP_FRAMING = 16, LARGEST_FEED = 1 << 30 };

typedef struct {
    Input input;
    z_stream stream;
    bool between_members;
} Gzip;

static void *gzip_alloc(void *unused, unsigned count, unsigned size) {
    (void)unused;
    return ts_alloc_array(count, size);
}

static void gzip_free(void *unused, void *block) {
    (void)unused;
    ts_free(block);
}

bool ts_inflate_begin(z_stream *stream, int window_bits) {
    stream->zalloc = gzip_alloc;
    stream->zfree = gzip_free;
    return inflateInit2(stream, window_bits) == Z_OK;
}

// Inflates what the inner window holds, and gives the bytes made, or TS_PULL_FAILED.
static int64_t inflate_window(Gzip *gzip, char *to, size_t capacity) {
    Input *inner = gzip->input.inner;
    z_stream *stream = &gzip->stream;
    if (gzip->between_members) {
        // Files that were joined have several members, and those from tapes end in zeros.
        while (inner->length > 0 && inner->data[0] == '\0')
            ts_input_consume(inner, 1);
        if (inner->length == 0)
            return 0;
        inflateReset(stream);
    }
    size_t fed = inner->length < LARGEST_FEED ? inner->length : LARGEST_FEED;
    stream->next_in = (const Bytef *)inner->data;
    stream->avail_in = (uInt)fed;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)capacity;
    int status = inflate(stream, Z_SYNC_FLUSH);
    ts_input_consume(inner, fed - stream->avail_in);
    gzip->between_members = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return (int64_t)(capacity - stream->avail_out);
    if (status != Z_MEM_ERROR)
        ts_error_set(TS_INVALID, "its gzip data is damaged before offset %" PRId64 ": %s", inner->offset,
                     stream->msg ? stream->msg : "it needs a dictionary");
    return TS_PULL_FAILED;
}

static int64_t pull_gzip(Input *input, char *to, size_t capacity, int wait_ms) {
    Gzip *gzip = (Gzip *)input;
    Input *inner = input->inner;
    for (;;) {
        int64_t made = inflate_window(gzip, to, capacity);
        if (made != 0)
            return made;
        if (inner->length > 0)
            continue;
        if (inner->ended && gzip->between_members)
            return TS_PULL_END;
        if (inner->ended) {
            ts_error_set(TS_INVALID, "its gzip data is cut short at offset %" PRId64, inner->offset);
            return TS_PULL_FAILED;
        }
        if (!ts_input_more(inner, wait_ms))
            return TS_PULL_FAILED;
        if (inner->length == 0 && !inner->ended)
            return TS_PULL_NOT_YET;
    }
}

static void close_gzip(Input *input) {
    inflateEnd(&((Gzip *)input)->stream);
}

bool ts_decode_gzip(Input **input) {
    static const InputKind kind = {pull_gzip, close_gzip};
    Gzip *gzip = ts_input_wrap(input, &kind, sizeof *gzip);
    return gzip && ts_inflate_begin(&gzip->stream, MAX_WBITS + GZIP_FRAMING);
}

typedef struct {
    Input input;
    bool big_endian;
} Utf16;

static int32_t utf16_unit(const Utf16 *utf16, const char *bytes) {
    return (uint8_t)bytes[!utf16->big_endian] << 8 | (uint8_t)bytes[utf16->big_endian];
}

// Converts the whole characters in the inner window. A surrogate without its partner becomes U+FFFD.
static size_t convert_utf16(Utf16 *utf16, char *to, size_t capacity) {
    Input *inner = utf16->input.inner;
    size_t made = 0;
    while (inner->length >= 2 && capacity - made >= TS_UTF8_MAX) {
        int32_t codepoint = utf16_unit(utf16, inner->data);
        bool leads = codepoint >= 0xd800 && codepoint < 0xdc00;
        if (leads && inner->length < 4 && !inner->ended)
            break;
        int32_t next = leads && inner->length >= 4 ? utf16_unit(utf16, inner->data + 2) : 0;
        bool pair = next >= 0xdc00 && next < 0xe000;
        if (pair)
            codepoint = 0x10000 + ((codepoint - 0xd800) << 10) + (next - 0xdc00);
        made += ts_utf8_encode(ts_is_codepoint(codepoint) ? codepoint : TS_UTF8_REPLACEMENT, to + made);
        ts_input_consume(inner, pair ? 4 : 2);
    }
    return made;
}

static int64_t pull_utf16(Input *input, char *to, size_t capacity, int wait_ms) {
    Input *inner = input->inner;
    size_t made = convert_utf16((Utf16 *)input, to, capacity);
    if (made == 0) {
        if (!ts_input_more(inner, wait_ms))
            return TS_PULL_FAILED;
        made = convert_utf16((Utf16 *)input, to, capacity);
    }
    if (made > 0 || !inner->ended)
        return made > 0 ? (int64_t)made : TS_PULL_NOT_YET;
    if (inner->length == 0)
        return TS_PULL_END;
    ts_error_set(TS_INVALID, "its UTF-16 text is cut short at offset %" PRId64, inner->offset);
    return TS_PULL_FAILED;
}

bool ts_decode_text(Input **input) {
    static const InputKind kind = {pull_utf16, NULL};
    if (!ts_input_peek(*input, 4))
        return false;
    if (ts_input_starts_with(*input, "\xff\xfe\0\0", 4) || ts_input_starts_with(*input, "\0\0\xfe\xff", 4))
        return ts_fail("it is UTF-32 text, which is not read; save it as UTF-8");
    if (ts_input_starts_with(*input, "\xef\xbb\xbf", 3))
        ts_input_consume(*input, 3);
    bool big_endian = ts_input_starts_with(*input, "\xfe\xff", 2);
    if (!big_endian && !ts_input_starts_with(*input, "\xff\xfe", 2))
        return true;
    ts_input_consume(*input, 2);
    Utf16 *utf16 = ts_input_wrap(input, &kind, sizeof *utf16);
    if (utf16)
        utf16->big_endian = big_endian;
    return utf16 != NULL;
}

// Windows-1252 is Latin-1 but for these 32 bytes.
static int32_t windows_1252(char byte) {
    static const uint16_t from_0x80[32] = {0x20ac, 0x81,   0x201a, 0x192,  0x201e, 0x2026, 0x2020, 0x2021,
                                           0x2c6,  0x2030, 0x160,  0x2039, 0x152,  0x8d,   0x17d,  0x8f,
                                           0x90,   0x2018, 0x2019, 0x201c, 0x201d, 0x2022, 0x2013, 0x2014,
                                           0x2dc,  0x2122, 0x161,  0x203a, 0x153,  0x9d,   0x17e,  0x178};
    uint8_t code = (uint8_t)byte;
    return code >= 0x80 && code < 0xa0 ? from_0x80[code - 0x80] : code;
}

String *ts_decode_string(const char *text, size_t length) {
    if (ts_utf8_valid_prefix(text, length) == length)
        return ts_string_new(text, length);
    char scratch[TS_UTF8_MAX];
    size_t bytes = 0;
    for (size_t i = 0; i < length; i++)
        bytes += ts_utf8_encode(windows_1252(text[i]), scratch);
    String *string = ts_string_new(NULL, bytes);
    for (size_t i = 0, at = 0; string && i < length; i++) {
        size_t count = ts_utf8_encode(windows_1252(text[i]), scratch);
        memcpy(string->bytes + at, scratch, count);
        at += count;
    }
    return string;
}
