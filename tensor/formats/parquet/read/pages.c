#include "tensor/formats/parquet/read/pages.h"

#include <zlib.h>

enum {
    USUAL_HEADER_BYTES = 256,
    READ_AHEAD_BYTES = 1 << 13,
    // Early versions of parquet-mr left the header of the dictionary out of a chunk's size.
    CHUNK_SLACK_BYTES = 100,
};

void ts_pages_start(PageReader *reader, const ParquetFile *file, const ParquetChunk *chunk) {
    reader->window_start = reader->window_end = 0;
    reader->file = file;
    reader->chunk = chunk;
    reader->header = (PageHeader){0};
    reader->header_offset = reader->body_offset = chunk->offset;
}

void ts_pages_free(PageReader *reader) {
    ts_free(reader->window.block);
    ts_free(reader->unpacked.block);
    ts_codec_state_free(&reader->codecs);
}

static int64_t chunk_end(const PageReader *reader) {
    return ts_min(reader->chunk->offset + reader->chunk->bytes + CHUNK_SLACK_BYTES, reader->file->data_end);
}

// Brings bytes into the window. It reads a little further, so that the next header or a run of tiny pages comes too.
static bool view(PageReader *reader, int64_t offset, int64_t length, ByteCursor *bytes) {
    assert(length >= 0 && offset + length <= chunk_end(reader));
    if (offset < reader->window_start || offset + length > reader->window_end) {
        int64_t end = ts_min(offset + length + READ_AHEAD_BYTES, chunk_end(reader));
        reader->window_start = reader->window_end = 0;
        void *window = ts_page_buffer(&reader->window, (size_t)(end - offset), 1);
        if (!window || !ts_blob_read(reader->file->blob, offset, window, (size_t)(end - offset)))
            return false;
        reader->window_start = offset;
        reader->window_end = end;
    }
    bytes->at = (const uint8_t *)reader->window.block + (offset - reader->window_start);
    bytes->end = bytes->at + length;
    return true;
}

static void read_data_header(ThriftReader *reader, PageHeader *header) {
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        switch (field.id) {
        case DATA_NUM_VALUES: header->values = ts_thrift_integer(reader, &field); break;
        case DATA_ENCODING: header->encoding = ts_thrift_integer(reader, &field); break;
        case DATA_DEFINITION_ENCODING: header->definition_encoding = ts_thrift_integer(reader, &field); break;
        case DATA_REPETITION_ENCODING: header->repetition_encoding = ts_thrift_integer(reader, &field); break;
        default: break;
        }
    }
}

static void read_v2_header(ThriftReader *reader, PageHeader *header) {
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        switch (field.id) {
        case V2_NUM_VALUES: header->values = ts_thrift_integer(reader, &field); break;
        case V2_ENCODING: header->encoding = ts_thrift_integer(reader, &field); break;
        case V2_DEFINITION_BYTES: header->definition_bytes = ts_thrift_integer(reader, &field); break;
        case V2_REPETITION_BYTES: header->repetition_bytes = ts_thrift_integer(reader, &field); break;
        case V2_IS_COMPRESSED: header->is_compressed = field.type != THRIFT_FALSE; break;
        default: break;
        }
    }
}

static void read_header(ThriftReader *reader, PageHeader *header) {
    *header = (PageHeader){.type = -1, .stored_bytes = -1, .unpacked_bytes = -1, .is_compressed = true};
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.id == HEADER_TYPE) {
            header->type = ts_thrift_integer(reader, &field);
        } else if (field.id == HEADER_UNCOMPRESSED_SIZE) {
            header->unpacked_bytes = ts_thrift_integer(reader, &field);
        } else if (field.id == HEADER_COMPRESSED_SIZE) {
            header->stored_bytes = ts_thrift_integer(reader, &field);
        } else if (field.id == HEADER_CRC) {
            header->has_crc = true;
            header->crc = (uint32_t)ts_thrift_integer(reader, &field);
        } else if (ts_thrift_is_struct(&field, HEADER_DATA) || ts_thrift_is_struct(&field, HEADER_DICTIONARY)) {
            read_data_header(reader, header);
        } else if (ts_thrift_is_struct(&field, HEADER_DATA_V2)) {
            read_v2_header(reader, header);
        }
    }
}

static bool fail_header(void) {
    return ts_fail("its header is damaged");
}

static bool check_header(const PageReader *reader) {
    const PageHeader *header = &reader->header;
    const int64_t counts[] = {header->type,   header->stored_bytes,     header->unpacked_bytes,
                              header->values, header->repetition_bytes, header->definition_bytes};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i] < 0 || counts[i] > INT32_MAX)
            return fail_header();
    if (header->repetition_bytes + header->definition_bytes > ts_min(header->stored_bytes, header->unpacked_bytes))
        return fail_header();
    if (header->stored_bytes > chunk_end(reader) - reader->body_offset)
        return ts_fail("it reaches beyond the end of its column");
    return true;
}

// Nothing gives a header's length, and its statistics can be long. So it is parsed from ever more bytes.
bool ts_pages_next(PageReader *reader) {
    int64_t offset = reader->body_offset + reader->header.stored_bytes;
    reader->header_offset = offset;
    if (offset < PARQUET_MAGIC_BYTES || offset >= reader->file->data_end || offset >= chunk_end(reader))
        return ts_fail("it lies beyond the end of its column, which lacks values");
    int64_t most = ts_min(chunk_end(reader) - offset, TS_MAX_PARQUET_PAGE_HEADER);
    for (int64_t length = ts_min(USUAL_HEADER_BYTES, most);; length = ts_min(length * 16, most)) {
        ThriftReader thrift = {0};
        if (!ts_keep_going() || !view(reader, offset, length, &thrift.bytes))
            return false;
        read_header(&thrift, &reader->header);
        if (!thrift.failed) {
            reader->body_offset = offset + length - (int64_t)ts_cursor_left(&thrift.bytes);
            return check_header(reader);
        }
        if (length == most)
            return fail_header();
    }
}

bool ts_pages_read(PageReader *reader, ByteCursor *levels, ByteCursor *body) {
    const PageHeader *header = &reader->header;
    ByteCursor stored;
    if (!view(reader, reader->body_offset, header->stored_bytes, &stored))
        return false;
    if (header->has_crc && crc32(0, stored.at, (uInt)header->stored_bytes) != header->crc)
        return ts_fail("its checksum does not match, so it is damaged");
    int64_t level_bytes = header->repetition_bytes + header->definition_bytes;
    ts_cursor_split(&stored, (uint64_t)level_bytes, levels);
    if (!body)
        return true;
    if (reader->chunk->codec == CODEC_NONE || !header->is_compressed) {
        *body = stored;
        return true;
    }
    size_t length = (size_t)(header->unpacked_bytes - level_bytes);
    uint8_t *unpacked = ts_page_buffer(&reader->unpacked, length, 1);
    if (!unpacked)
        return false;
    *body = (ByteCursor){unpacked, unpacked + length};
    return ts_codec_decompress(&reader->codecs, reader->chunk->codec, stored, unpacked, length);
}
