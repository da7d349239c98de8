// Opening a Parquet file: its footer, and the row groups and chunks that it lists.
#include <inttypes.h>

#include "tensor/formats/parquet/read/metadata.h"

// No sum or product of counts below this overflows where it is used.
static const int64_t MAX_ROWS = (int64_t)1 << 48;

static void read_statistics(ThriftReader *reader, ParquetChunk *chunk) {
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);)
        if (field.id == STATISTICS_NULL_COUNT && field.type == THRIFT_I64)
            chunk->nulls = ts_thrift_integer(reader, &field);
}

static void read_chunk_metadata(ThriftReader *reader, ParquetChunk *chunk) {
    int64_t dictionary_offset = 0;
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        switch (field.id) {
        case META_CODEC: chunk->codec = ts_thrift_integer(reader, &field); break;
        case META_NUM_VALUES: chunk->values = ts_thrift_integer(reader, &field); break;
        case META_COMPRESSED_SIZE: chunk->bytes = ts_thrift_integer(reader, &field); break;
        case META_DATA_PAGE_OFFSET: chunk->offset = ts_thrift_integer(reader, &field); break;
        case META_DICTIONARY_PAGE_OFFSET: dictionary_offset = ts_thrift_integer(reader, &field); break;
        default:
            if (ts_thrift_is_struct(&field, META_STATISTICS))
                read_statistics(reader, chunk);
        }
    }
    // Some writers give 0 for a dictionary that is absent, or that is the page at the offset of the data.
    if (dictionary_offset >= PARQUET_MAGIC_BYTES && dictionary_offset < chunk->offset)
        chunk->offset = dictionary_offset;
}

static bool read_chunk(ParquetFile *file, ThriftReader *reader) {
    ParquetChunk chunk = {.nulls = -1};
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.id == CHUNK_FILE_PATH)
            chunk.is_elsewhere = ts_thrift_binary(reader, &field).length > 0;
        else if (field.id == CHUNK_CRYPTO_METADATA)
            chunk.is_encrypted = true;
        else if (ts_thrift_is_struct(&field, CHUNK_META_DATA))
            read_chunk_metadata(reader, &chunk);
    }
    chunk.bytes = ts_clamp(chunk.bytes, 0, file->data_end);
    if (!ts_reserve(&file->chunks, &file->chunk_capacity, file->chunk_count + 1, sizeof chunk))
        return false;
    file->chunks[file->chunk_count++] = chunk;
    return true;
}

static bool add_row_group(ParquetFile *file, ParquetRowGroup group) {
    if (group.rows < 0 || group.rows > MAX_ROWS - group.first_row)
        return ts_fail("its Parquet footer claims a row group of %" PRId64 " rows", group.rows);
    if (group.rows == 0) {
        file->chunk_count = group.first_chunk;
        return true;
    }
    if (!ts_reserve(&file->groups, &file->group_capacity, file->group_count + 1, sizeof group))
        return false;
    file->groups[file->group_count++] = group;
    return true;
}

static bool read_row_group(ParquetFile *file, ThriftReader *reader) {
    ParquetRowGroup group = {.first_row = ts_parquet_rows_before(file, file->group_count),
                             .first_chunk = file->chunk_count};
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.id == GROUP_NUM_ROWS)
            group.rows = ts_thrift_integer(reader, &field);
        if (field.id != GROUP_COLUMNS)
            continue;
        for (size_t left = ts_thrift_structs(reader, &field); left > 0 && !reader->failed; left--)
            if (!read_chunk(file, reader))
                return false;
    }
    group.chunk_count = file->chunk_count - group.first_chunk;
    return add_row_group(file, group) && ts_keep_going();
}

// Sets `*value` if the next pair has that key.
static void read_pair(ThriftReader *reader, const char *wanted, TextSpan *value) {
    TextSpan key = {"", 0};
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.id == PAIR_KEY)
            key = ts_thrift_binary(reader, &field);
        else if (field.id == PAIR_VALUE && key.length == strlen(wanted) && memcmp(key.bytes, wanted, key.length) == 0)
            *value = ts_thrift_binary(reader, &field);
    }
}

// The file's own count of rows is ignored, since some writers leave it 0.
static bool read_fields(ParquetFile *file, ThriftReader *reader) {
    bool has_schema = false;
    TextSpan arrow_schema = {"", 0};
    for (ThriftField field = {0}; ts_thrift_next(reader, &field);) {
        if (field.id == FILE_SCHEMA && !has_schema) {
            has_schema = true;
            if (!ts_parquet_read_schema(file, reader, ts_thrift_structs(reader, &field)))
                return false;
        } else if (field.id == FILE_ROW_GROUPS) {
            for (size_t left = ts_thrift_structs(reader, &field); left > 0 && !reader->failed; left--)
                if (!read_row_group(file, reader))
                    return false;
        } else if (field.id == FILE_KEY_VALUES) {
            for (size_t left = ts_thrift_structs(reader, &field); left > 0 && !reader->failed; left--)
                read_pair(reader, "ARROW:schema", &arrow_schema);
        }
    }
    if (!has_schema)
        return ts_fail("its Parquet footer has no schema");
    return arrow_schema.length == 0 || ts_parquet_find_durations(file, arrow_schema);
}

// Chunks that shared their bytes would let a small file ask for endless work.
static bool check_row_groups(const ParquetFile *file) {
    for (size_t i = 0; i < file->group_count; i++)
        if (file->groups[i].chunk_count != file->leaf_count)
            return ts_fail("its schema has %zu columns, but row group %zu has %zu", file->leaf_count, i + 1,
                           file->groups[i].chunk_count);
    int64_t bytes = 0;
    for (size_t i = 0; i < file->chunk_count; i++) {
        if (file->chunks[i].is_elsewhere)
            return ts_fail("it only describes other Parquet files, as a `_metadata` file does; read those");
        bytes += file->chunks[i].bytes;
        if (bytes / 2 > file->data_end)
            return ts_fail("its Parquet footer claims more data than the file has");
    }
    return true;
}

static bool parse_footer(ParquetFile *file, const uint8_t *footer, size_t length) {
    ThriftReader reader = {.bytes = {footer, footer + length}};
    bool ok = read_fields(file, &reader);
    if (reader.failed && (ok || ts_error_status() == TS_INVALID))
        return ts_fail("its Parquet footer, at offset %" PRId64 ", is damaged", file->data_end);
    return ok && check_row_groups(file);
}

static bool find_footer(const Blob *blob, size_t *length) {
    char tail[PARQUET_TAIL_BYTES] = {0};
    const char *magic = tail + sizeof tail - PARQUET_MAGIC_BYTES;
    int64_t room = blob->size - PARQUET_MAGIC_BYTES - PARQUET_TAIL_BYTES;
    if (room >= 0 && !ts_blob_read(blob, blob->size - PARQUET_TAIL_BYTES, tail, sizeof tail))
        return false;
    if (memcmp(magic, PARQUET_ENCRYPTED_MAGIC, PARQUET_MAGIC_BYTES) == 0)
        return ts_fail("it is an encrypted Parquet file, which is not read; save a copy without encryption");
    if (memcmp(magic, PARQUET_MAGIC, PARQUET_MAGIC_BYTES) != 0)
        return ts_fail("it does not end as a Parquet file does, so it is cut short at offset %" PRId64
                       ", or is still being written",
                       blob->size);
    *length = ts_little_endian(tail, sizeof(uint32_t));
    if ((int64_t)*length > room)
        return ts_fail("its Parquet footer claims %zu bytes, and the file has %" PRId64, *length, blob->size);
    if (*length > TS_MAX_PARQUET_FOOTER)
        return ts_fail("its Parquet footer has %zu bytes, and the limit is %d", *length, TS_MAX_PARQUET_FOOTER);
    return true;
}

static bool read_footer(ParquetFile *file) {
    size_t length;
    if (!find_footer(file->blob, &length))
        return false;
    file->data_end = file->blob->size - PARQUET_TAIL_BYTES - (int64_t)length;
    uint8_t *footer = ts_alloc(length);
    if (!footer)
        return false;
    bool ok = ts_blob_read(file->blob, file->data_end, footer, length) && parse_footer(file, footer, length);
    ts_free(footer);
    return ok;
}

ParquetFile *ts_parquet_open(Input *input) {
    ParquetFile *file = ts_alloc(sizeof *file);
    if (!file)
        return NULL;
    *file = (ParquetFile){.refs = 1, .listener = input->listener, .blob = ts_blob_of_input(input)};
    if (file->blob) {
        ts_blob_watch(file->blob);
        if (read_footer(file) && ts_parquet_survey(file))
            return file;
    }
    ts_parquet_release(file);
    return NULL;
}

void ts_parquet_release(ParquetFile *file) {
    if (!file)
        return;
    assert(file->refs > 0);
    file->refs--;
    if (file->refs > 0)
        return;
    for (size_t i = 0; i < file->column_count; i++) {
        ts_string_release(file->columns[i].name);
        ts_string_release(file->columns[i].refusal);
    }
    ts_free(file->columns);
    ts_free(file->groups);
    ts_free(file->chunks);
    ts_blob_release(file->blob);
    ts_free(file);
}

size_t ts_parquet_row_groups(const ParquetFile *file) {
    return file->group_count;
}
