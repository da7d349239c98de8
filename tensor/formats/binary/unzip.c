// An archive is its members, each behind a local header, and then the central directory, with an entry for each. Last
// comes the end of central directory record (EOCD), which says where that is. If the numbers do not fit there, a ZIP64
// EOCD and its locator stand just before it.
#include "tensor/formats/binary/unzip.h"

#include <string.h>
#include <zlib.h>

#include "tensor/formats/binary/raw.h"
#include "tensor/formats/io/gzip.h"

// The signature of each record, the size of its fixed part, and the offsets of its fields.
#define LOCAL_SIGNATURE "PK\3\4"
enum { LOCAL_BYTES = 30, LOCAL_NAME_LENGTH = 26, LOCAL_EXTRA_LENGTH = 28 };

#define ENTRY_SIGNATURE "PK\1\2"
enum {
    ENTRY_BYTES = 46,
    ENTRY_FLAGS = 8,
    ENTRY_METHOD = 10,
    ENTRY_CRC = 16,
    ENTRY_COMPRESSED_SIZE = 20,
    ENTRY_SIZE = 24,
    ENTRY_NAME_LENGTH = 28,
    ENTRY_EXTRA_LENGTH = 30,
    ENTRY_COMMENT_LENGTH = 32,
    ENTRY_LOCAL_HEADER = 42,
};

#define EOCD_SIGNATURE "PK\5\6"
enum { EOCD_BYTES = 22, EOCD_DIRECTORY_SIZE = 12, EOCD_DIRECTORY = 16, EOCD_COMMENT_LENGTH = 20 };

#define ZIP64_EOCD_SIGNATURE "PK\6\6"
enum { ZIP64_EOCD_BYTES = 56, ZIP64_EOCD_DIRECTORY_SIZE = 40, ZIP64_EOCD_DIRECTORY = 48 };

#define LOCATOR_SIGNATURE "PK\6\7"
enum { LOCATOR_BYTES = 20, LOCATOR_ZIP64_EOCD = 8 };

enum { SIGNATURE_BYTES = 4, ZIP64_EXTRA_ID = 1, ENCRYPTED_FLAG = 1, METHOD_STORED = 0, FEED_BYTES = 1 << 14 };

// A damaged field is never negative, so that checks against the archive's size catch it.
static int64_t field(const char *record, int64_t at, size_t bytes) {
    return (int64_t)(ts_little_endian(record + at, bytes) & INT64_MAX);
}

static bool has_signature(const char *record, const char *signature) {
    return memcmp(record, signature, SIGNATURE_BYTES) == 0;
}

static bool fail_directory(void) {
    return ts_fail("its zip directory is damaged");
}

// Only the comment follows the EOCD, but its length is in that record. So the search goes back from the end.
static bool find_eocd(const Blob *archive, int64_t *position) {
    int64_t length = ts_min(archive->size, EOCD_BYTES + TS_MAX_ZIP_TEXT);
    int64_t start = archive->size - length;
    char *tail = ts_alloc((size_t)length);
    if (!tail)
        return false;
    bool read = ts_blob_read(archive, start, tail, (size_t)length);
    int64_t at = length - EOCD_BYTES;
    while (read && at >= 0 && !has_signature(tail + at, EOCD_SIGNATURE))
        at--;
    ts_free(tail);
    *position = start + at;
    if (read && at < 0)
        return ts_fail("it is cut short or damaged: the zip directory at its end is missing");
    return read;
}

static bool find_zip64_directory(const Blob *archive, int64_t eocd, ZipDirectory *directory) {
    if (eocd < LOCATOR_BYTES)
        return fail_directory();
    char locator[LOCATOR_BYTES];
    if (!ts_blob_read(archive, eocd - LOCATOR_BYTES, locator, sizeof locator))
        return false;
    if (!has_signature(locator, LOCATOR_SIGNATURE))
        return fail_directory();
    directory->end = field(locator, LOCATOR_ZIP64_EOCD, 8);
    char record[ZIP64_EOCD_BYTES];
    if (!ts_blob_read(archive, directory->end, record, sizeof record))
        return false;
    directory->next = field(record, ZIP64_EOCD_DIRECTORY, 8);
    int64_t size = field(record, ZIP64_EOCD_DIRECTORY_SIZE, 8);
    if (!has_signature(record, ZIP64_EOCD_SIGNATURE) || directory->end - directory->next != size)
        return fail_directory();
    return true;
}

// The count of entries is not used, since minizip leaves it at 65,535 for any more.
bool ts_unzip_directory(const Blob *archive, ZipDirectory *directory) {
    int64_t eocd;
    if (!find_eocd(archive, &eocd))
        return false;
    char record[EOCD_BYTES];
    if (!ts_blob_read(archive, eocd, record, sizeof record))
        return false;
    *directory = (ZipDirectory){.next = field(record, EOCD_DIRECTORY, 4),
                                .end = eocd,
                                .comment = eocd + EOCD_BYTES,
                                .comment_length = (size_t)field(record, EOCD_COMMENT_LENGTH, 2)};
    if ((int64_t)directory->comment_length > archive->size - directory->comment)
        return ts_fail("it is cut short in its zip comment");
    bool reaches_eocd = directory->end - directory->next == field(record, EOCD_DIRECTORY_SIZE, 4);
    if (reaches_eocd)
        return true;
    return find_zip64_directory(archive, eocd, directory);
}

// A number that does not fit its 32 bits has them all set, and follows in the ZIP64 extra field, in this order.
static void read_zip64_field(ZipMember *member, const char *data, int64_t length) {
    int64_t *numbers[] = {&member->size, &member->compressed_size, &member->local_header};
    int64_t at = 0;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers && at + 8 <= length; i++) {
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = field(data, at, 8);
            at += 8;
        }
    }
}

// Each extra field is an id, a length, and that much data.
static void read_extra_fields(ZipMember *member, const char *extra, int64_t length) {
    int64_t at = 0;
    while (at + 4 <= length) {
        int64_t id = field(extra, at, 2);
        int64_t data = at + 4;
        int64_t end = ts_min(data + field(extra, at + 2, 2), length);
        if (id == ZIP64_EXTRA_ID)
            read_zip64_field(member, extra + data, end - data);
        at = end;
    }
}

String *ts_unzip_next(const Blob *archive, ZipDirectory *directory, ZipMember *member) {
    char entry[ENTRY_BYTES];
    if (!ts_blob_read(archive, directory->next, entry, sizeof entry))
        return NULL;
    int64_t name_start = directory->next + ENTRY_BYTES;
    int64_t name_length = field(entry, ENTRY_NAME_LENGTH, 2);
    int64_t extra_length = field(entry, ENTRY_EXTRA_LENGTH, 2);
    directory->next = name_start + name_length + extra_length + field(entry, ENTRY_COMMENT_LENGTH, 2);
    if (!has_signature(entry, ENTRY_SIGNATURE) || directory->next > directory->end) {
        fail_directory();
        return NULL;
    }
    *member = (ZipMember){.flags = (uint16_t)field(entry, ENTRY_FLAGS, 2),
                          .method = (uint16_t)field(entry, ENTRY_METHOD, 2),
                          .crc = (uint32_t)field(entry, ENTRY_CRC, 4),
                          .compressed_size = field(entry, ENTRY_COMPRESSED_SIZE, 4),
                          .size = field(entry, ENTRY_SIZE, 4),
                          .local_header = field(entry, ENTRY_LOCAL_HEADER, 4)};

    char *name_and_extra = ts_alloc((size_t)(name_length + extra_length));
    if (!name_and_extra)
        return NULL;
    String *name = NULL;
    if (ts_blob_read(archive, name_start, name_and_extra, (size_t)(name_length + extra_length))) {
        read_extra_fields(member, name_and_extra + name_length, extra_length);
        name = ts_string_new(name_and_extra, (size_t)name_length);
    }
    ts_free(name_and_extra);
    return name;
}

String *ts_unzip_first_name(Input *input) {
    if (!ts_input_fill(input, LOCAL_BYTES))
        return NULL;
    if (input->length < LOCAL_BYTES || !has_signature(input->data, LOCAL_SIGNATURE))
        return ts_string_new("", 0);
    size_t length = (size_t)field(input->data, LOCAL_NAME_LENGTH, 2);
    if (!ts_input_fill(input, LOCAL_BYTES + length))
        return NULL;
    return ts_string_new(input->data + LOCAL_BYTES, (size_t)ts_min(length, input->length - LOCAL_BYTES));
}

typedef struct {
    Input input;
    const Blob *archive;
    ZipMember member;
    int64_t next, end; // what is left of its bytes in the archive
    int64_t made;      // the bytes given so far
    uLong crc;         // of those
    z_stream stream;
    char feed[]; // for a compressed member
} MemberReader;

// These two give the number of bytes stored, which is 0 at the end, or TS_PULL_FAILED.
static int64_t take_raw(MemberReader *reader, char *to, size_t capacity) {
    int64_t count = ts_min((int64_t)capacity, reader->end - reader->next);
    if (!ts_blob_read(reader->archive, reader->next, to, (size_t)count))
        return TS_PULL_FAILED;
    reader->next += count;
    return count;
}

static int64_t take_inflated(MemberReader *reader, char *to, size_t capacity) {
    z_stream *stream = &reader->stream;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)capacity;
    int status = Z_OK;
    while (status == Z_OK && stream->avail_out == capacity) {
        if (stream->avail_in == 0) {
            int64_t fed = take_raw(reader, reader->feed, FEED_BYTES);
            if (fed < 0)
                return TS_PULL_FAILED;
            stream->next_in = (Bytef *)reader->feed;
            stream->avail_in = (uInt)fed;
        }
        status = inflate(stream, Z_SYNC_FLUSH);
    }
    if (status == Z_OK || status == Z_STREAM_END)
        return (int64_t)(capacity - stream->avail_out);
    // If the memory ran out, the allocator has said so already.
    if (status != Z_MEM_ERROR)
        ts_error_set(TS_INVALID, "its compressed data is damaged");
    return TS_PULL_FAILED;
}

static bool check_against_directory(const MemberReader *reader, bool ended) {
    int64_t size = reader->member.size;
    if (reader->made > size || (ended && reader->made < size))
        return ts_fail("its data is damaged: the length is wrong");
    if (ended && reader->crc != reader->member.crc)
        return ts_fail("its data is damaged: the checksum is wrong");
    return true;
}

static int64_t pull_member(Input *input, char *to, size_t capacity, int wait_ms) {
    (void)wait_ms;
    MemberReader *reader = (MemberReader *)input;
    bool stored = reader->member.method == METHOD_STORED;
    int64_t count = stored ? take_raw(reader, to, capacity) : take_inflated(reader, to, capacity);
    if (count < 0)
        return TS_PULL_FAILED;
    reader->crc = crc32(reader->crc, (const Bytef *)to, (uInt)count);
    reader->made += count;
    if (!check_against_directory(reader, count == 0))
        return TS_PULL_FAILED;
    return count;
}

static void close_compressed(Input *input) {
    inflateEnd(&((MemberReader *)input)->stream);
}

// The local header has lengths of its own, which need not be those of the directory's entry.
static bool find_data(const Blob *archive, const ZipMember *member, int64_t *data) {
    char header[LOCAL_BYTES];
    if (!ts_blob_read(archive, member->local_header, header, sizeof header))
        return false;
    int64_t header_bytes = LOCAL_BYTES + field(header, LOCAL_NAME_LENGTH, 2) + field(header, LOCAL_EXTRA_LENGTH, 2);
    *data = member->local_header + header_bytes;
    bool sizes_agree = member->method != METHOD_STORED || member->size == member->compressed_size;
    if (!has_signature(header, LOCAL_SIGNATURE) || member->compressed_size > archive->size - *data || !sizes_agree)
        return ts_fail("it is damaged: it does not match the zip directory");
    return true;
}

static MemberReader *new_compressed_reader(void) {
    static const InputKind kind = {pull_member, close_compressed};
    MemberReader *reader = ts_input_new(&kind, sizeof *reader + FEED_BYTES, "");
    if (!reader)
        return NULL;
    // A negative window size asks zlib for bare deflate data, with no header.
    if (ts_inflate_begin(&reader->stream, -MAX_WBITS))
        return reader;
    ts_input_close(&reader->input);
    return NULL;
}

Input *ts_unzip_open(const Blob *archive, const ZipMember *member) {
    static const InputKind stored_kind = {pull_member, NULL};
    bool stored = member->method == METHOD_STORED;
    if ((member->flags & ENCRYPTED_FLAG) || (!stored && member->method != Z_DEFLATED))
        return ts_fail_null("it is encrypted, or compressed with something other than deflate");
    int64_t data;
    if (!find_data(archive, member, &data))
        return NULL;
    MemberReader *reader = stored ? ts_input_new(&stored_kind, sizeof *reader, "") : new_compressed_reader();
    if (!reader)
        return NULL;
    reader->archive = archive;
    reader->member = *member;
    reader->next = data;
    reader->end = data + member->compressed_size;
    reader->input.size = member->size;
    return &reader->input;
}
