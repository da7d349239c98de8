#include "tensor/formats/io/gzip.h"

#include <inttypes.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"

enum {
    GZIP_FRAMING = 16,        // added to zlib's window size, this asks for gzip's header and checksum
    MAX_FEED_BYTES = 1 << 30, // zlib counts in 32 bits
};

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
    size_t fed = (size_t)ts_min(inner->length, MAX_FEED_BYTES);
    stream->next_in = (const Bytef *)inner->data;
    stream->avail_in = (uInt)fed;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)capacity;
    int status = inflate(stream, Z_SYNC_FLUSH);
    ts_input_consume(inner, fed - stream->avail_in);
    gzip->between_members = status == Z_STREAM_END;
    if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
        return (int64_t)(capacity - stream->avail_out);
    // If the memory ran out, the allocator has said so already.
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
    if (!gzip)
        return false;
    return ts_inflate_begin(&gzip->stream, MAX_WBITS + GZIP_FRAMING);
}
