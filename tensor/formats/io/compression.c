// libarchive's *raw* format is one stream with no archive around it. Each reader and writer is given the one filter
// that it needs.
#include "tensor/formats/io/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>

#include "tensor/core/memory.h"
#include "tensor/core/shape.h"
#include "tensor/core/system/shared_object.h"
#include "tensor/formats/io/gzip.h"
#include "tensor/formats/io/history.h"

#define SYMBOLS(X)                       \
    X(archive_read_new)                  \
    X(archive_read_support_filter_zstd)  \
    X(archive_read_support_filter_xz)    \
    X(archive_read_support_filter_bzip2) \
    X(archive_read_append_filter)        \
    X(archive_read_support_format_raw)   \
    X(archive_read_support_format_empty) \
    X(archive_read_open)                 \
    X(archive_read_next_header)          \
    X(archive_read_data)                 \
    X(archive_filter_bytes)              \
    X(archive_write_new)                 \
    X(archive_write_add_filter)          \
    X(archive_write_set_filter_option)   \
    X(archive_write_set_format_raw)      \
    X(archive_write_set_bytes_per_block) \
    X(archive_write_open)                \
    X(archive_write_header)              \
    X(archive_write_data)                \
    X(archive_write_close)               \
    X(archive_entry_new)                 \
    X(archive_entry_set_filetype)        \
    X(archive_entry_free)                \
    X(archive_errno)                     \
    X(archive_error_string)              \
    X(archive_free)

static TS_SYMBOL_TABLE(SYMBOLS) libarchive;

enum { BUFFER_BYTES = 1 << 16, CLIENT_FILTER = -1 };

static const struct {
    const char *name, *extension;
    int filter;
} kinds[] = {
    [TS_GZIP] = {"gzip", ".gz", ARCHIVE_FILTER_GZIP},
    [TS_ZSTD] = {"zstd", ".zst", ARCHIVE_FILTER_ZSTD},
    [TS_XZ] = {"xz", ".xz", ARCHIVE_FILTER_XZ},
    [TS_BZIP2] = {"bzip2", ".bz2", ARCHIVE_FILTER_BZIP2},
};

// The table is filled only once, since a thread that reads ahead may be using it.
static bool load_libarchive(void) {
    static SharedObject object = TS_SHARED_OBJECT(LIBARCHIVE);
    static bool bound;
    if (!bound)
        bound = TS_SHARED_BIND(&object, SYMBOLS, &libarchive);
    return bound;
}

// "BZh" could start a text, so the block size and the mark of a block, or of the stream's end, must follow.
static bool starts_as_bzip2(const Input *input) {
    if (input->length < 9 || !ts_input_starts_with(input, "BZh", 3) || !ts_is_one_of(input->data[3], "123456789"))
        return false;
    return memcmp(input->data + 4, "1AY&S", 5) == 0 || memcmp(input->data + 4, "\x17\x72\x45\x38\x50", 5) == 0;
}

Compression ts_compression_of_content(const Input *input) {
    if (ts_input_starts_with(input, "\x1f\x8b", 2))
        return TS_GZIP;
    if (ts_input_starts_with(input, "\x28\xb5\x2f\xfd", 4) || ts_is_skippable_frame(input->data, input->length))
        return TS_ZSTD;
    if (ts_input_starts_with(input, "\xfd\x37zXZ", 5))
        return TS_XZ;
    return starts_as_bzip2(input) ? TS_BZIP2 : TS_UNCOMPRESSED;
}

Compression ts_compression_of_name(const char *path, size_t *stem) {
    const char *dot = strrchr(path, '.');
    for (Compression compression = TS_GZIP; dot && compression <= TS_BZIP2; compression++) {
        if (strcasecmp(dot, kinds[compression].extension) == 0) {
            *stem = (size_t)(dot - path);
            return compression;
        }
    }
    *stem = strlen(path);
    return TS_UNCOMPRESSED;
}

static const char *reason_of(struct archive *archive) {
    const char *reason = libarchive.archive_error_string(archive);
    return reason ? reason : "libarchive gives no reason";
}

// A libarchive that was built without a library would run a program in its place, and warns of that before it does.
static bool fail_unsupported(Compression compression) {
    return ts_fail_as(TS_IO, "this system's libarchive was built without %s", kinds[compression].name);
}

typedef struct {
    Input input;
    Compression compression;
    struct archive *archive;
    bool is_empty;     // the stream holds no bytes
    int64_t start;     // its offset in the inner input
    size_t lent;       // the bytes of the inner window that libarchive is using
    bool inner_failed; // the error is recorded already
    bool starved;      // libarchive has asked for bytes beyond the end
    uint64_t history;  // see history.h
    uint64_t made;     // the bytes given so far
} Decompressor;

// libarchive cannot be told that bytes have yet to arrive, so this waits for them.
static la_ssize_t lend_window(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    Decompressor *reader = context;
    Input *inner = reader->input.inner;
    ts_input_consume(inner, reader->lent);
    reader->lent = 0;
    if (!ts_input_fill(inner, 1)) {
        reader->inner_failed = true;
        return ARCHIVE_FATAL;
    }
    *bytes = inner->data;
    reader->lent = inner->length;
    reader->starved = inner->length == 0;
    return (la_ssize_t)inner->length;
}

static bool fail_reading(const Decompressor *reader) {
    const char *name = kinds[reader->compression].name;
    const char *reason = reason_of(reader->archive);
    if (reader->inner_failed)
        return false;
    if (libarchive.archive_errno(reader->archive) == ENOMEM)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    if (reader->starved)
        return ts_fail("its %s data is cut short at offset %" PRId64, name, reader->input.inner->offset);
    if (reader->compression == TS_ZSTD && reader->history > TS_MAX_ZSTD_WINDOW)
        return ts_fail("its zstd window of %" PRIu64
                       " bytes is past the limit of %d; pipe it through `zstd -dc --long=31`",
                       reader->history, TS_MAX_ZSTD_WINDOW);
    return ts_fail("its %s data is damaged: %s", name, reason);
}

// After a bzip2 stream, libarchive stops without a word at anything that does not start another.
static bool check_nothing_is_left(const Decompressor *reader) {
    Input *inner = reader->input.inner;
    int64_t used = reader->start + libarchive.archive_filter_bytes(reader->archive, CLIENT_FILTER);
    if (!ts_input_fill(inner, reader->lent + 1))
        return false;
    if (used < inner->offset + (int64_t)inner->length)
        return ts_fail("its %s data is damaged or cut short after offset %" PRId64, kinds[reader->compression].name,
                       used);
    return true;
}

// The history is libarchive's memory, which our allocator does not count. Only what has been filled takes any.
static bool check_history(const Decompressor *reader) {
    if (reader->history <= ts_memory_limit() || reader->made <= ts_memory_limit())
        return true;
    return ts_fail_as(TS_NO_MEMORY, "its %s window of %" PRIu64 " bytes is more than the memory limit of %zu",
                      kinds[reader->compression].name, reader->history, ts_memory_limit());
}

static int64_t pull_decompressed(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    Decompressor *reader = (Decompressor *)input;
    size_t wanted = (size_t)ts_min(capacity, BUFFER_BYTES);
    la_ssize_t count = reader->is_empty ? 0 : libarchive.archive_read_data(reader->archive, to, wanted);
    if (count < 0) {
        fail_reading(reader);
        return TS_PULL_FAILED;
    }
    reader->made += (uint64_t)count;
    bool ok = count > 0 ? check_history(reader) : check_nothing_is_left(reader);
    return ok ? count : TS_PULL_FAILED;
}

static void close_decompressor(Input *input) {
    Decompressor *reader = (Decompressor *)input;
    if (reader->archive)
        libarchive.archive_free(reader->archive);
}

static int support_filter(struct archive *archive, Compression compression) {
    switch (compression) {
    case TS_ZSTD: return libarchive.archive_read_support_filter_zstd(archive);
    case TS_XZ: return libarchive.archive_read_support_filter_xz(archive);
    default: return libarchive.archive_read_support_filter_bzip2(archive);
    }
}

// Appending the filter keeps libarchive from looking for further layers by itself.
static bool open_stream(Decompressor *reader) {
    struct archive *archive = reader->archive;
    if (support_filter(archive, reader->compression) != ARCHIVE_OK)
        return fail_unsupported(reader->compression);
    if (libarchive.archive_read_append_filter(archive, kinds[reader->compression].filter) != ARCHIVE_OK ||
        libarchive.archive_read_support_format_raw(archive) != ARCHIVE_OK ||
        libarchive.archive_read_support_format_empty(archive) != ARCHIVE_OK ||
        libarchive.archive_read_open(archive, reader, NULL, lend_window, NULL) != ARCHIVE_OK)
        return fail_reading(reader);
    // A stream that fails in its first block opens as an empty one does, and the next call would clear its error.
    if (reader->inner_failed || libarchive.archive_error_string(archive))
        return fail_reading(reader);
    struct archive_entry *entry;
    int status = libarchive.archive_read_next_header(archive, &entry);
    reader->is_empty = status == ARCHIVE_EOF;
    return status == ARCHIVE_OK || reader->is_empty || fail_reading(reader);
}

bool ts_decompress(Input **input, Compression compression) {
    static const InputKind kind = {pull_decompressed, close_decompressor};
    assert(compression != TS_UNCOMPRESSED);
    if (compression == TS_GZIP)
        return ts_decode_gzip(input);
    if (!load_libarchive())
        return false;
    Decompressor *reader = ts_input_wrap(input, &kind, sizeof *reader);
    if (!reader)
        return false;
    Input *inner = reader->input.inner;
    reader->compression = compression;
    reader->start = inner->offset;
    if (!ts_input_fill(inner, TS_HISTORY_HEADER_BYTES))
        return false;
    if (compression == TS_ZSTD)
        reader->history = ts_zstd_history(inner->data, inner->length);
    if (compression == TS_XZ)
        reader->history = ts_xz_history(inner->data, inner->length);
    reader->archive = libarchive.archive_read_new();
    if (!reader->archive)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    return open_stream(reader);
}

typedef struct {
    Sink plain; // what is written to
    Sink *compressed;
    struct archive *archive;
    bool abandoned; // nothing more is passed on, so that a stream that failed does not end as a whole one does
    char buffer[BUFFER_BYTES];
} Compressor;

// A sink keeps its failure, which is looked for after each call of libarchive.
static la_ssize_t pass_on(struct archive *archive, void *context, const void *bytes, size_t length) {
    (void)archive;
    Compressor *writer = context;
    if (!writer->abandoned)
        ts_sink_write(writer->compressed, bytes, length);
    return (la_ssize_t)length;
}

static int compress_bytes(Sink *sink, const char *bytes, size_t length) {
    Compressor *writer = (Compressor *)sink;
    for (size_t done = 0; done < length && !writer->compressed->error; done += BUFFER_BYTES) {
        if (ts_interrupt_requested())
            return EINTR;
        size_t piece = (size_t)ts_min(length - done, BUFFER_BYTES);
        if (libarchive.archive_write_data(writer->archive, bytes + done, piece) < 0)
            return EIO;
    }
    return writer->compressed->error;
}

static bool fail_writing(const Compressor *writer) {
    return ts_fail_as(TS_IO, "cannot write to %s: %s", writer->compressed->name, reason_of(writer->archive));
}

static bool begin_stream(Compressor *writer, Compression compression) {
    struct archive *archive = writer->archive;
    if (libarchive.archive_write_add_filter(archive, kinds[compression].filter) != ARCHIVE_OK)
        return fail_unsupported(compression);
    // Without the time in its header, the same value always gives the same file.
    if (compression == TS_GZIP)
        libarchive.archive_write_set_filter_option(archive, NULL, "timestamp", NULL);
    // Blocks are for tapes, and the last would be padded.
    if (libarchive.archive_write_set_format_raw(archive) != ARCHIVE_OK ||
        libarchive.archive_write_set_bytes_per_block(archive, 0) != ARCHIVE_OK ||
        libarchive.archive_write_open(archive, writer, NULL, pass_on, NULL) != ARCHIVE_OK)
        return fail_writing(writer);
    struct archive_entry *entry = libarchive.archive_entry_new();
    if (!entry)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    libarchive.archive_entry_set_filetype(entry, AE_IFREG);
    int status = libarchive.archive_write_header(archive, entry);
    libarchive.archive_entry_free(entry);
    return status == ARCHIVE_OK || fail_writing(writer);
}

static bool write_stream(Compressor *writer, Compression compression, FileWriter write, void *context) {
    if (!writer->archive)
        return ts_fail_as(TS_NO_MEMORY, "out of memory");
    if (!begin_stream(writer, compression))
        return false;
    if (!write(&writer->plain, context) || !ts_sink_flush(&writer->plain))
        return false;
    if (libarchive.archive_write_close(writer->archive) != ARCHIVE_OK)
        return fail_writing(writer);
    return ts_sink_ok(writer->compressed);
}

bool ts_write_compressed(Sink *sink, Compression compression, FileWriter write, void *context) {
    assert(compression != TS_UNCOMPRESSED);
    if (!load_libarchive())
        return false;
    Compressor *writer = ts_alloc_zeroed(1, sizeof *writer);
    if (!writer)
        return false;
    writer->plain = ts_sink_to(-1, sink->name, writer->buffer, sizeof writer->buffer);
    writer->plain.filter = compress_bytes;
    writer->compressed = sink;
    writer->archive = libarchive.archive_write_new();
    bool ok = write_stream(writer, compression, write, context);
    writer->abandoned = true;
    if (writer->archive)
        libarchive.archive_free(writer->archive);
    ts_free(writer);
    return ok;
}
