#include "tensor/formats/binary/unzip.h"

#include <string.h>
#include <zlib.h>

#include "tensor/formats/binary/raw.h"
#include "tensor/formats/io/gzip.h"

// The fixed parts of the records. An archive is its members, each behind a header, and then the directory's entries,
// perhaps a wide closing record and its locator, and the closing record.
enum { HEADER_BYTES = 30, ENTRY_BYTES = 46, WIDE_CLOSING_BYTES = 56, LOCATOR_BYTES = 20, CLOSING_BYTES = 22 };
enum { MARK_BYTES = 4, WIDE_FIELDS_TAG = 1, ENCRYPTED = 1, STORED = 0, FEED_BYTES = 1 << 14 };

static int64_t field(const char *record, int at, size_t bytes) {
    return (int64_t)(ts_little_endian(record + at, bytes) & INT64_MAX);
}

static bool has_mark(const char *record, const char *mark) {
    return memcmp(record, mark, MARK_BYTES) == 0;
}

static bool fail_directory(void) {
    return ts_fail("its zip directory is damaged");
}

// The closing record has only the comment after it, whose length is not known until the record is found.
static bool find_closing(const Blob *archive, char *record, int64_t *position) {
    int64_t length = ts_min(archive->size, CLOSING_BYTES + TS_ZIP_MAX_TEXT), at = length - CLOSING_BYTES;
    char *tail = ts_alloc((size_t)length);
    bool ok = tail && ts_blob_read(archive, archive->size - length, tail, (size_t)length);
    while (ok && at >= 0 && !has_mark(tail + at, "PK\5\6"))
        at--;
    if (ok && at >= 0)
        memcpy(record, tail + at, CLOSING_BYTES);
    ts_free(tail);
    *position = archive->size - length + at;
    return ok && (at >= 0 || ts_fail("it is cut short or damaged: the zip directory at its end is missing"));
}

bool ts_unzip_directory(const Blob *archive, ZipDirectory *directory) {
    char record[WIDE_CLOSING_BYTES] = "", locator[LOCATOR_BYTES] = "";
    int64_t closing;
    if (!find_closing(archive, record, &closing) ||
        (closing >= LOCATOR_BYTES && !ts_blob_read(archive, closing - LOCATOR_BYTES, locator, LOCATOR_BYTES)))
        return false;
    *directory = (ZipDirectory){.next = field(record, 16, 4),
                                .end = closing,
                                .comment = closing + CLOSING_BYTES,
                                .comment_length = (size_t)field(record, 20, 2)};
    if ((int64_t)directory->comment_length > archive->size - directory->comment)
        return ts_fail("it is cut short in its zip comment");
    int64_t length = field(record, 12, 4);
    if (directory->end - directory->next != length && has_mark(locator, "PK\6\7")) {
        directory->end = field(locator, 8, 8);
        if (!ts_blob_read(archive, directory->end, record, WIDE_CLOSING_BYTES))
            return false;
        if (!has_mark(record, "PK\6\6"))
            return fail_directory();
        length = field(record, 40, 8);
        directory->next = field(record, 48, 8);
    }
    return directory->end - directory->next == length || fail_directory();
}

// A number that does not fit its 32 bits has them all set, and follows among the entry's extra fields.
static void widen(ZipMember *member, const char *extra, int length) {
    int64_t *numbers[] = {&member->size, &member->stored_size, &member->start};
    for (int at = 0, end; at + 4 <= length; at = end) {
        end = (int)ts_min(at + 4 + field(extra, at + 2, 2), length);
        if (field(extra, at, 2) != WIDE_FIELDS_TAG)
            continue;
        at += 4;
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers && at + 8 <= end; i++) {
            if (*numbers[i] == UINT32_MAX) {
                *numbers[i] = field(extra, at, 8);
                at += 8;
            }
        }
    }
}

String *ts_unzip_next(const Blob *archive, ZipDirectory *directory, ZipMember *member) {
    char entry[ENTRY_BYTES];
    if (!ts_blob_read(archive, directory->next, entry, ENTRY_BYTES))
        return NULL;
    int64_t start = directory->next + ENTRY_BYTES;
    size_t name_length = (size_t)field(entry, 28, 2), extra_length = (size_t)field(entry, 30, 2);
    directory->next = start + (int64_t)(name_length + extra_length) + field(entry, 32, 2);
    if (!has_mark(entry, "PK\1\2") || directory->next > directory->end) {
        fail_directory();
        return NULL;
    }
    *member = (ZipMember){.flags = (uint16_t)field(entry, 8, 2),
                          .method = (uint16_t)field(entry, 10, 2),
                          .checksum = (uint32_t)field(entry, 16, 4),
                          .stored_size = field(entry, 20, 4),
                          .size = field(entry, 24, 4),
                          .start = field(entry, 42, 4)};
    String *name = NULL;
    char *text = ts_alloc(name_length + extra_length);
    if (text && ts_blob_read(archive, start, text, name_length + extra_length)) {
        widen(member, text + name_length, (int)extra_length);
        name = ts_string_new(text, name_length);
    }
    ts_free(text);
    return name;
}

typedef struct {
    Input input;
    const Blob *archive;
    ZipMember member;
    int64_t next, end; // what is left of the stored bytes
    int64_t made;
    uLong checksum;
    z_stream stream;
    char feed[]; // for a compressed member
} Reader;

// These two give the number of bytes stored, which is 0 at the end, or TS_PULL_FAILED.
static int64_t take_stored(Reader *reader, char *to, size_t capacity) {
    int64_t count = ts_min((int64_t)capacity, reader->end - reader->next);
    if (!ts_blob_read(reader->archive, reader->next, to, (size_t)count))
        return TS_PULL_FAILED;
    reader->next += count;
    return count;
}

static int64_t take_inflated(Reader *reader, char *to, size_t capacity) {
    z_stream *stream = &reader->stream;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)capacity;
    int status = Z_OK;
    while (status == Z_OK && stream->avail_out == capacity) {
        if (stream->avail_in == 0) {
            int64_t fed = take_stored(reader, reader->feed, FEED_BYTES);
            if (fed < 0)
                return TS_PULL_FAILED;
            stream->next_in = (Bytef *)reader->feed;
            stream->avail_in = (uInt)fed;
        }
        status = inflate(stream, Z_SYNC_FLUSH);
    }
    if (status == Z_OK || status == Z_STREAM_END)
        return (int64_t)(capacity - stream->avail_out);
    if (status != Z_MEM_ERROR)
        ts_error_set(TS_INVALID, "its compressed data is damaged");
    return TS_PULL_FAILED;
}

static int64_t pull_member(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    Reader *reader = (Reader *)input;
    int64_t count = (reader->member.method == STORED ? take_stored : take_inflated)(reader, to, capacity);
    if (count < 0)
        return count;
    reader->checksum = crc32(reader->checksum, (const Bytef *)to, (uInt)count);
    reader->made += count;
    if (count > 0 ? reader->made > reader->member.size : reader->made < reader->member.size)
        ts_error_set(TS_INVALID, "its data is damaged: the length is wrong");
    else if (count == 0 && reader->checksum != reader->member.checksum)
        ts_error_set(TS_INVALID, "its data is damaged: the checksum is wrong");
    else
        return count;
    return TS_PULL_FAILED;
}

static void close_compressed(Input *input) {
    inflateEnd(&((Reader *)input)->stream);
}

Input *ts_unzip_open(const Blob *archive, const ZipMember *member) {
    static const InputKind stored_kind = {pull_member, NULL}, compressed_kind = {pull_member, close_compressed};
    bool compressed = member->method != STORED;
    if (member->flags & ENCRYPTED || (compressed && member->method != Z_DEFLATED))
        return ts_fail_null("it is encrypted, or compressed with something other than deflate");
    char header[HEADER_BYTES];
    if (!ts_blob_read(archive, member->start, header, HEADER_BYTES))
        return NULL;
    int64_t data = member->start + HEADER_BYTES + field(header, 26, 2) + field(header, 28, 2);
    if (!has_mark(header, "PK\3\4") || member->stored_size > archive->size - data ||
        (!compressed && member->size != member->stored_size))
        return ts_fail_null("it is damaged: it does not match the zip directory");
    Reader *reader = compressed ? ts_input_new(&compressed_kind, sizeof *reader + FEED_BYTES, "")
                                : ts_input_new(&stored_kind, sizeof *reader, "");
    if (!reader)
        return NULL;
    reader->archive = archive;
    reader->member = *member;
    reader->next = data;
    reader->end = data + member->stored_size;
    reader->input.size = member->size;
    if (!compressed || ts_inflate_begin(&reader->stream, -MAX_WBITS))
        return &reader->input;
    ts_input_close(&reader->input);
    return NULL;
}
