#include "tensor/formats/parquet/codecs.h"

#include <brotli/decode.h>
#include <inttypes.h>
#include <lz4.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "tensor/core/system/shared_object.h"
#include "tensor/formats/io/gzip.h"
#include "tensor/formats/parquet/spec.h"

enum {
    GZIP_OR_ZLIB_FRAMING = 32, // added to zlib's window size, this accepts either header
    ZSTD_LEVEL = 1,
};

// clang-format off
#define SNAPPY_SYMBOLS(X) X(snappy_uncompress)
#define BROTLI_SYMBOLS(X) X(BrotliDecoderDecompress)
#define LZ4_SYMBOLS(X) X(LZ4_decompress_safe)
#define ZSTD_SYMBOLS(X) \
    X(ZSTD_compressBound) X(ZSTD_compressCCtx) X(ZSTD_createCCtx) X(ZSTD_createDCtx) X(ZSTD_decompressDCtx) \
    X(ZSTD_freeCCtx) X(ZSTD_freeDCtx) X(ZSTD_isError)
// clang-format on

static TS_SYMBOL_TABLE(SNAPPY_SYMBOLS) snappy;
static TS_SYMBOL_TABLE(BROTLI_SYMBOLS) brotli;
static TS_SYMBOL_TABLE(LZ4_SYMBOLS) lz4;
static TS_SYMBOL_TABLE(ZSTD_SYMBOLS) zstd;

static const char *const names[] = {"uncompressed", "snappy", "gzip", "LZO", "brotli", "lz4", "zstd", "lz4"};

static bool bind_library(int64_t codec) {
    static SharedObject libsnappy = TS_SHARED_OBJECT(SNAPPY);
    static SharedObject libbrotli = TS_SHARED_OBJECT(BROTLI);
    static SharedObject liblz4 = TS_SHARED_OBJECT(LZ4);
    static SharedObject libzstd = TS_SHARED_OBJECT(ZSTD);
    switch (codec) {
    case CODEC_SNAPPY: return TS_SHARED_BIND(&libsnappy, SNAPPY_SYMBOLS, &snappy);
    case CODEC_BROTLI: return TS_SHARED_BIND(&libbrotli, BROTLI_SYMBOLS, &brotli);
    case CODEC_LZ4:
    case CODEC_LZ4_RAW: return TS_SHARED_BIND(&liblz4, LZ4_SYMBOLS, &lz4);
    case CODEC_ZSTD: return TS_SHARED_BIND(&libzstd, ZSTD_SYMBOLS, &zstd);
    default: return true;
    }
}

bool ts_codec_load(int64_t codec) {
    static bool loaded[CODEC_LZ4_RAW + 1];
    if (codec == CODEC_LZO)
        return ts_fail("it is compressed with LZO, which is not read; save it with zstd or snappy");
    if (codec < CODEC_NONE || codec > CODEC_LZ4_RAW)
        return ts_fail("it is compressed with the unknown codec %" PRId64, codec);
    if (!loaded[codec])
        loaded[codec] = bind_library(codec);
    return loaded[codec];
}

void ts_codec_state_free(CodecState *state) {
    if (state->zstd_reader)
        zstd.ZSTD_freeDCtx(state->zstd_reader);
    if (state->zstd_writer)
        zstd.ZSTD_freeCCtx(state->zstd_writer);
    *state = (CodecState){0};
}

static bool fail_damaged(int64_t codec, size_t length) {
    return ts_fail("its %s data is damaged, or does not make the %zu bytes that it claims", names[codec], length);
}

static bool fail_memory(void) {
    return ts_fail_as(TS_NO_MEMORY, "out of memory: the system refused what zstd needs");
}

static bool unpack_snappy(ByteCursor from, uint8_t *to, size_t length) {
    size_t made = length;
    snappy_status status = snappy.snappy_uncompress((const char *)from.at, ts_cursor_left(&from), (char *)to, &made);
    return status == SNAPPY_OK && made == length;
}

static bool unpack_brotli(ByteCursor from, uint8_t *to, size_t length) {
    size_t made = length;
    BrotliDecoderResult result = brotli.BrotliDecoderDecompress(ts_cursor_left(&from), from.at, &made, to);
    return result == BROTLI_DECODER_RESULT_SUCCESS && made == length;
}

// Gives the bytes made, or a negative number.
static int unpack_lz4_block(ByteCursor from, uint8_t *to, size_t capacity) {
    return lz4.LZ4_decompress_safe((const char *)from.at, (char *)to, (int)ts_cursor_left(&from), (int)capacity);
}

static bool unpack_raw_lz4(ByteCursor from, uint8_t *to, size_t length) {
    return unpack_lz4_block(from, to, length) == (int)length;
}

static bool take_big_endian(ByteCursor *from, uint32_t *value) {
    const uint8_t *bytes = ts_cursor_take(from, sizeof *value);
    if (!bytes)
        return false;
    memcpy(value, bytes, sizeof *value);
    *value = __builtin_bswap32(*value);
    return true;
}

// Hadoop writes frames. Each has its unpacked length, and then blocks, each after its packed length, that make as much.
static bool unpack_hadoop_lz4(ByteCursor from, uint8_t *to, size_t length) {
    size_t made = 0;
    uint32_t frame_length;
    while (take_big_endian(&from, &frame_length)) {
        if (frame_length > length - made)
            return false;
        for (size_t frame_end = made + frame_length; made < frame_end;) {
            uint32_t packed_length;
            ByteCursor block;
            if (!take_big_endian(&from, &packed_length) || !ts_cursor_split(&from, packed_length, &block))
                return false;
            int count = unpack_lz4_block(block, to + made, frame_end - made);
            if (count < 0)
                return false;
            made += (size_t)count;
        }
    }
    return made == length && ts_cursor_left(&from) == 0;
}

// A page may be several gzip members in a row.
static bool inflate_page(ByteCursor from, uint8_t *to, size_t length) {
    z_stream stream = {.next_in = from.at, .avail_in = (uInt)ts_cursor_left(&from), .avail_out = (uInt)length};
    stream.next_out = to;
    if (!ts_inflate_begin(&stream, MAX_WBITS + GZIP_OR_ZLIB_FRAMING))
        return false;
    int status = inflate(&stream, Z_FINISH);
    while (status == Z_STREAM_END && stream.avail_in > 0 && stream.avail_out > 0) {
        inflateReset(&stream);
        status = inflate(&stream, Z_FINISH);
    }
    inflateEnd(&stream);
    if (status == Z_MEM_ERROR) // The allocator has said so already.
        return false;
    return (status == Z_STREAM_END && stream.avail_out == 0) || fail_damaged(CODEC_GZIP, length);
}

static bool unpack_zstd(CodecState *state, ByteCursor from, uint8_t *to, size_t length) {
    if (!state->zstd_reader)
        state->zstd_reader = zstd.ZSTD_createDCtx();
    if (!state->zstd_reader)
        return fail_memory();
    size_t made = zstd.ZSTD_decompressDCtx(state->zstd_reader, to, length, from.at, ts_cursor_left(&from));
    return made == length || fail_damaged(CODEC_ZSTD, length);
}

bool ts_codec_decompress(CodecState *state, int64_t codec, ByteCursor from, uint8_t *to, size_t length) {
    assert(length <= INT32_MAX && ts_cursor_left(&from) <= INT32_MAX);
    // Writers differ on whether nothing compresses to nothing.
    if (length == 0)
        return true;
    bool ok;
    switch (codec) {
    case CODEC_GZIP: return inflate_page(from, to, length);
    case CODEC_ZSTD: return unpack_zstd(state, from, to, length);
    case CODEC_SNAPPY: ok = unpack_snappy(from, to, length); break;
    case CODEC_BROTLI: ok = unpack_brotli(from, to, length); break;
    // The format never said which framing this one has, and both are found.
    case CODEC_LZ4: ok = unpack_hadoop_lz4(from, to, length) || unpack_raw_lz4(from, to, length); break;
    default: assert(codec == CODEC_LZ4_RAW); ok = unpack_raw_lz4(from, to, length);
    }
    return ok || fail_damaged(codec, length);
}

bool ts_codec_compress(CodecState *state, const void *bytes, size_t length, PageBuffer *buffer, ByteCursor *result) {
    if (!state->zstd_writer)
        state->zstd_writer = zstd.ZSTD_createCCtx();
    if (!state->zstd_writer)
        return fail_memory();
    size_t capacity = zstd.ZSTD_compressBound(length);
    uint8_t *packed = ts_page_buffer(buffer, capacity, 1);
    if (!packed)
        return false;
    size_t made = zstd.ZSTD_compressCCtx(state->zstd_writer, packed, capacity, bytes, length, ZSTD_LEVEL);
    if (zstd.ZSTD_isError(made))
        return fail_memory();
    *result = (ByteCursor){packed, packed + made};
    return true;
}
