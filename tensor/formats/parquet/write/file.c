// Writing a Parquet file: its row groups, whose chunks are encoded on all threads, and its footer.
#include "config.h"
#include "tensor/core/text/utf8.h"
#include "tensor/formats/parquet/parquet.h"
#include "tensor/formats/parquet/tasks.h"
#include "tensor/formats/parquet/write/encode.h"

enum {
    MAX_GROUP_ROWS = 1 << 18,
    GROUP_BYTES = 1 << 26,
    CHUNKS_PER_THREAD = 4,
    PREFETCH_AHEAD = 16,
    FORMAT_VERSION = 2
};

typedef struct {
    int64_t bytes;
    bool is_binary; // it has text that is not UTF-8
} ColumnMeasure;

typedef struct {
    const Bundle *columns;
    ColumnMeasure *measures;
    int64_t rows, group_rows;
    size_t group_count;

    ChunkSummary *chunks; // row group after row group
    ChunkEncoder *encoders;
    // The chunks go out in order, so only a wave of them is encoded at a time.
    Sink *wave;
    size_t wave_capacity, wave_start;
} ParquetWriter;

static bool fail_long_row(void) {
    return ts_fail("Parquet holds at most %d bytes in one row of a column", TS_MAX_PARQUET_CELL);
}

static bool measure_text(const Tensor *column, int64_t width, ColumnMeasure *measure) {
    String *const *strings = (String *const *)(void *)column->data;
    for (int64_t first = 0; first < column->size; first += width) {
        int64_t bytes = width * (int64_t)sizeof(uint32_t);
        for (int64_t i = first; i < first + width; i++) {
            __builtin_prefetch(strings[ts_min(i + PREFETCH_AHEAD, column->size - 1)]);
            size_t length = ts_string_length(strings[i]);
            measure->is_binary |= !ts_is_utf8(ts_string_bytes(strings[i]), length);
            bytes += (int64_t)length;
        }
        if (bytes > TS_MAX_PARQUET_CELL)
            return fail_long_row();
        measure->bytes += bytes;
        if (!ts_keep_going())
            return false;
    }
    return true;
}

static bool measure_column(const NamedTensor *named, ColumnMeasure *measure) {
    const Tensor *column = named->tensor;
    int64_t width = ts_rank(column) == 2 ? ts_dim(column, 1) : 1;
    if (!ts_is_utf8(named->name->bytes, named->name->length))
        return ts_fail("Parquet's names must be UTF-8");
    if (named->name->length > TS_MAX_PARQUET_NAME)
        return ts_fail("a name may have at most %d bytes", TS_MAX_PARQUET_NAME);
    if (ts_is_complex(column->dtype))
        return ts_fail("Parquet has no %s; save its `real` and `imag` parts", ts_dtype_name(column->dtype));
    if (width > TS_MAX_PARQUET_CELL / (int64_t)sizeof(uint64_t))
        return fail_long_row();
    if (column->dtype == TS_STR)
        return measure_text(column, width, measure);
    measure->bytes = (int64_t)ts_bytes(column);
    return true;
}

static bool measure_task(void *context, int64_t index, int worker) {
    (void)worker;
    const ParquetWriter *writer = context;
    const NamedTensor *named = &writer->columns->items[index];
    assert(ts_is_writable(named->tensor) && ts_rank(named->tensor) <= 2 && ts_dim(named->tensor, 0) == writer->rows);
    ColumnMeasure measure = {0};
    bool ok = measure_column(named, &measure);
    writer->measures[index] = measure;
    if (!ok && ts_error_status() == TS_INVALID)
        ts_error_prefix("column %s: ", TS_QUOTE(named->name->bytes, named->name->length));
    return ok;
}

static bool plan_row_groups(ParquetWriter *writer) {
    size_t count = writer->columns->count;
    writer->measures = ts_alloc_array(count, sizeof *writer->measures);
    if (!writer->measures || !ts_parallel_checked((int64_t)count, measure_task, writer))
        return false;
    int64_t row_bytes = 1;
    for (size_t i = 0; i < count && writer->rows > 0; i++)
        row_bytes += writer->measures[i].bytes / writer->rows;
    writer->group_rows = ts_clamp(GROUP_BYTES / row_bytes, 1, MAX_GROUP_ROWS);
    writer->group_count = (size_t)ts_pieces(writer->rows, writer->group_rows);
    return true;
}

static int64_t rows_of_group(const ParquetWriter *writer, size_t group) {
    return ts_min(writer->group_rows, writer->rows - (int64_t)group * writer->group_rows);
}

static bool encode_task(void *context, int64_t index, int worker) {
    const ParquetWriter *writer = context;
    size_t chunk = writer->wave_start + (size_t)index;
    size_t group = chunk / writer->columns->count;
    const Tensor *column = writer->columns->items[chunk % writer->columns->count].tensor;
    writer->wave[index].length = 0;
    return ts_encode_chunk(&writer->encoders[worker], column, (int64_t)group * writer->group_rows,
                           rows_of_group(writer, group), &writer->wave[index], &writer->chunks[chunk]);
}

static bool write_chunks(ParquetWriter *writer, Sink *sink) {
    size_t count = writer->group_count * writer->columns->count;
    writer->wave_capacity = (size_t)ts_threads() * CHUNKS_PER_THREAD;
    writer->chunks = ts_alloc_array(count, sizeof *writer->chunks);
    writer->encoders = ts_alloc_zeroed((size_t)ts_threads(), sizeof *writer->encoders);
    writer->wave = ts_alloc_zeroed(writer->wave_capacity, sizeof *writer->wave);
    if (!writer->chunks || !writer->encoders || !writer->wave || !ts_codec_load(WRITTEN_CODEC))
        return false;
    ts_sink_text(sink, PARQUET_MAGIC);
    int64_t offset = PARQUET_MAGIC_BYTES;
    for (; writer->wave_start < count; writer->wave_start += writer->wave_capacity) {
        int64_t length = ts_min((int64_t)writer->wave_capacity, (int64_t)(count - writer->wave_start));
        if (!ts_parallel_checked(length, encode_task, writer))
            return false;
        for (int64_t i = 0; i < length; i++) {
            writer->chunks[writer->wave_start + (size_t)i].offset = offset;
            ts_sink_write(sink, writer->wave[i].data, writer->wave[i].length);
            offset += (int64_t)writer->wave[i].length;
        }
        if (!ts_sink_ok(sink))
            return false;
    }
    return true;
}

static void put_i32(ThriftWriter *thrift, int id, int64_t value) {
    ts_thrift_put_integer(thrift, id, THRIFT_I32, value);
}

static void put_i64(ThriftWriter *thrift, int id, int64_t value) {
    ts_thrift_put_integer(thrift, id, THRIFT_I64, value);
}

static void put_text(ThriftWriter *thrift, int id, const char *text) {
    ts_thrift_put_binary(thrift, id, text, strlen(text));
}

// A union whose chosen field is an empty struct.
static void put_choice(ThriftWriter *thrift, int id, int choice) {
    ts_thrift_begin(thrift, id);
    ts_thrift_begin(thrift, choice);
    ts_thrift_end(thrift);
    ts_thrift_end(thrift);
}

static void put_integer_type(ThriftWriter *thrift, DType dtype) {
    bool is_signed = ts_dtypes[dtype].kind == TS_KIND_SIGNED;
    int64_t bytes = ts_dtype_size(dtype);
    put_i32(thrift, SCHEMA_CONVERTED_TYPE, (is_signed ? CONVERTED_INT_8 : CONVERTED_UINT_8) + __builtin_ctzll(bytes));
    ts_thrift_begin(thrift, SCHEMA_LOGICAL_TYPE);
    ts_thrift_begin(thrift, LOGICAL_INTEGER);
    ts_thrift_put_integer(thrift, INTEGER_BIT_WIDTH, THRIFT_I8, bytes * 8);
    ts_thrift_put_bool(thrift, INTEGER_IS_SIGNED, is_signed);
    ts_thrift_end(thrift);
    ts_thrift_end(thrift);
}

static void put_timestamp_type(ThriftWriter *thrift) {
    put_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_TIMESTAMP_MICROS);
    ts_thrift_begin(thrift, SCHEMA_LOGICAL_TYPE);
    ts_thrift_begin(thrift, LOGICAL_TIMESTAMP);
    ts_thrift_put_bool(thrift, TIME_IS_UTC, true);
    put_choice(thrift, TIME_UNIT, UNIT_MICROS);
    ts_thrift_end(thrift);
    ts_thrift_end(thrift);
}

// Old readers know only the converted type, so it is given too where there is one.
static void put_leaf(ThriftWriter *thrift, TextSpan name, DType dtype, bool is_binary) {
    ts_thrift_begin(thrift, THRIFT_ITEM);
    put_i32(thrift, SCHEMA_TYPE, ts_physical_type(dtype));
    if (dtype == TS_F16)
        put_i32(thrift, SCHEMA_TYPE_LENGTH, ts_dtype_size(dtype));
    put_i32(thrift, SCHEMA_REPETITION, REPETITION_OPTIONAL);
    ts_thrift_put_binary(thrift, SCHEMA_NAME, name.bytes, name.length);
    if (dtype == TS_STR && !is_binary) {
        put_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_UTF8);
        put_choice(thrift, SCHEMA_LOGICAL_TYPE, LOGICAL_STRING);
    } else if (dtype == TS_F16) {
        put_choice(thrift, SCHEMA_LOGICAL_TYPE, LOGICAL_FLOAT16);
    } else if (dtype == TS_DATETIME) {
        put_timestamp_type(thrift);
    } else if (ts_is_integer(dtype) && dtype != TS_I32 && dtype != TS_I64) {
        put_integer_type(thrift, dtype);
    }
    ts_thrift_end(thrift);
}

#define LIST_NAME "list"
#define ITEM_NAME "element"

static bool is_matrix(const NamedTensor *column) {
    return ts_rank(column->tensor) == 2;
}

// The two groups around the items of a list.
static void put_list_groups(ThriftWriter *thrift, const String *name) {
    ts_thrift_begin(thrift, THRIFT_ITEM);
    put_i32(thrift, SCHEMA_REPETITION, REPETITION_OPTIONAL);
    ts_thrift_put_binary(thrift, SCHEMA_NAME, name->bytes, name->length);
    put_i32(thrift, SCHEMA_NUM_CHILDREN, 1);
    put_i32(thrift, SCHEMA_CONVERTED_TYPE, CONVERTED_LIST);
    put_choice(thrift, SCHEMA_LOGICAL_TYPE, LOGICAL_LIST);
    ts_thrift_end(thrift);
    ts_thrift_begin(thrift, THRIFT_ITEM);
    put_i32(thrift, SCHEMA_REPETITION, REPETITION_REPEATED);
    put_text(thrift, SCHEMA_NAME, LIST_NAME);
    put_i32(thrift, SCHEMA_NUM_CHILDREN, 1);
    ts_thrift_end(thrift);
}

static void put_schema(const ParquetWriter *writer, ThriftWriter *thrift) {
    const Bundle *columns = writer->columns;
    size_t elements = 1;
    for (size_t i = 0; i < columns->count; i++)
        elements += is_matrix(&columns->items[i]) ? 3 : 1;
    ts_thrift_put_list(thrift, FILE_SCHEMA, THRIFT_STRUCT, elements);
    ts_thrift_begin(thrift, THRIFT_ITEM);
    put_text(thrift, SCHEMA_NAME, "schema");
    put_i32(thrift, SCHEMA_NUM_CHILDREN, (int64_t)columns->count);
    ts_thrift_end(thrift);
    for (size_t i = 0; i < columns->count; i++) {
        const NamedTensor *column = &columns->items[i];
        TextSpan name = {column->name->bytes, column->name->length};
        if (is_matrix(column)) {
            put_list_groups(thrift, column->name);
            name = (TextSpan){ITEM_NAME, strlen(ITEM_NAME)};
        }
        put_leaf(thrift, name, column->tensor->dtype, writer->measures[i].is_binary);
    }
}

static void put_chunk(ThriftWriter *thrift, const NamedTensor *column, const ChunkSummary *chunk) {
    bool has_dictionary = chunk->dictionary_bytes > 0;
    ts_thrift_begin(thrift, THRIFT_ITEM);
    put_i64(thrift, CHUNK_FILE_OFFSET, 0);
    ts_thrift_begin(thrift, CHUNK_META_DATA);
    put_i32(thrift, META_TYPE, ts_physical_type(column->tensor->dtype));
    ts_thrift_put_list(thrift, META_ENCODINGS, THRIFT_I32, has_dictionary ? 3 : 2);
    put_i32(thrift, THRIFT_ITEM, ENCODING_PLAIN);
    put_i32(thrift, THRIFT_ITEM, ENCODING_RLE);
    if (has_dictionary)
        put_i32(thrift, THRIFT_ITEM, ENCODING_RLE_DICTIONARY);
    ts_thrift_put_list(thrift, META_PATH_IN_SCHEMA, THRIFT_BINARY, is_matrix(column) ? 3 : 1);
    ts_thrift_put_binary(thrift, THRIFT_ITEM, column->name->bytes, column->name->length);
    if (is_matrix(column)) {
        put_text(thrift, THRIFT_ITEM, LIST_NAME);
        put_text(thrift, THRIFT_ITEM, ITEM_NAME);
    }
    put_i32(thrift, META_CODEC, WRITTEN_CODEC);
    put_i64(thrift, META_NUM_VALUES, chunk->values);
    put_i64(thrift, META_UNCOMPRESSED_SIZE, chunk->unpacked_bytes);
    put_i64(thrift, META_COMPRESSED_SIZE, chunk->stored_bytes);
    put_i64(thrift, META_DATA_PAGE_OFFSET, chunk->offset + chunk->dictionary_bytes);
    if (has_dictionary)
        put_i64(thrift, META_DICTIONARY_PAGE_OFFSET, chunk->offset);
    ts_encode_statistics(thrift, column->tensor->dtype, chunk);
    ts_thrift_end(thrift);
    ts_thrift_end(thrift);
}

static void put_row_group(const ParquetWriter *writer, ThriftWriter *thrift, size_t group) {
    const Bundle *columns = writer->columns;
    const ChunkSummary *chunks = &writer->chunks[group * columns->count];
    int64_t bytes = 0;
    ts_thrift_begin(thrift, THRIFT_ITEM);
    ts_thrift_put_list(thrift, GROUP_COLUMNS, THRIFT_STRUCT, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        put_chunk(thrift, &columns->items[i], &chunks[i]);
        bytes += chunks[i].unpacked_bytes;
    }
    put_i64(thrift, GROUP_TOTAL_BYTE_SIZE, bytes);
    put_i64(thrift, GROUP_NUM_ROWS, rows_of_group(writer, group));
    ts_thrift_end(thrift);
}

static void put_footer(const ParquetWriter *writer, ThriftWriter *thrift) {
    put_i32(thrift, FILE_VERSION, FORMAT_VERSION);
    put_schema(writer, thrift);
    put_i64(thrift, FILE_NUM_ROWS, writer->rows);
    ts_thrift_put_list(thrift, FILE_ROW_GROUPS, THRIFT_STRUCT, writer->group_count);
    for (size_t group = 0; group < writer->group_count; group++)
        put_row_group(writer, thrift, group);
    put_text(thrift, FILE_CREATED_BY, "tsl version " PACKAGE_VERSION);
    // Readers ignore the least and greatest values unless they are told in what order those are.
    ts_thrift_put_list(thrift, FILE_COLUMN_ORDERS, THRIFT_STRUCT, writer->columns->count);
    for (size_t i = 0; i < writer->columns->count; i++)
        put_choice(thrift, THRIFT_ITEM, ORDER_TYPE_DEFINED);
    ts_thrift_end(thrift);
}

static bool write_footer(const ParquetWriter *writer, Sink *sink) {
    Sink footer = {0};
    put_footer(writer, &(ThriftWriter){.sink = &footer});
    bool ok = ts_sink_ok(&footer);
    if (ok && footer.length > TS_MAX_PARQUET_FOOTER)
        ok = ts_fail("its Parquet footer would have %zu bytes, and the limit is %d", footer.length,
                     TS_MAX_PARQUET_FOOTER);
    if (ok) {
        ts_sink_write(sink, footer.data, footer.length);
        ts_sink_write(sink, &(uint32_t){(uint32_t)footer.length}, sizeof(uint32_t));
        ts_sink_text(sink, PARQUET_MAGIC);
    }
    ts_sink_free(&footer);
    return ok && ts_sink_ok(sink);
}

bool ts_write_parquet(Sink *sink, const Bundle *columns) {
    assert(columns->count > 0);
    ParquetWriter writer = {.columns = columns, .rows = ts_dim(columns->items[0].tensor, 0)};
    bool ok = plan_row_groups(&writer) && write_chunks(&writer, sink) && write_footer(&writer, sink);
    for (int i = 0; writer.encoders && i < ts_threads(); i++)
        ts_encoder_free(&writer.encoders[i]);
    for (size_t i = 0; writer.wave && i < writer.wave_capacity; i++)
        ts_sink_free(&writer.wave[i]);
    ts_free(writer.measures);
    ts_free(writer.chunks);
    ts_free(writer.encoders);
    ts_free(writer.wave);
    return ok;
}
