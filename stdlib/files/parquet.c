#include "stdlib/files/parquet.h"

#include <inttypes.h>
#include <stdio.h>

#include "interpreter/values/describe.h"
#include "interpreter/values/record.h"
#include "interpreter/values/sequence.h"
#include "interpreter/values/tuple.h"
#include "stdlib/datasets/rows.h"
#include "stdlib/files/output.h"
#include "stdlib/files/tabular.h"
#include "stdlib/tables/records.h"
#include "tensor/core/text/utf8.h"
#include "tensor/core/unreadable.h"
#include "tensor/formats/text/number.h"
#include "tensor/ops/shape/view.h"

static Value read_row_groups(ParquetFile *file, size_t first, size_t count) {
    Bundle columns = {0};
    Value table = ts_parquet_columns(file, first, count, &columns) ? record_new() : FAILED;
    for (size_t i = 0; !value_failed(table) && i < columns.count; i++)
        if (!record_set_string(&table, columns.items[i].name, value_tensor(ts_retain(columns.items[i].tensor))))
            value_replace(&table, FAILED);
    ts_bundle_free(&columns);
    return table;
}

Value parquet_read(Input *input) {
    ParquetFile *file = ts_parquet_open(input);
    if (!file)
        return FAILED;
    Value table = read_row_groups(file, 0, ts_parquet_row_groups(file));
    ts_parquet_release(file);
    return table;
}

Value parquet_concat(const Value *columns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (columns[i].kind != VALUE_TENSOR)
            return ABSENT;
    Tensor **tensors = ts_alloc_array(count, sizeof(Tensor *));
    if (!tensors)
        return FAILED;
    for (size_t i = 0; i < count; i++)
        tensors[i] = columns[i].as.tensor;
    Tensor *joined;
    bool ok = ts_parquet_concat(tensors, count, &joined);
    ts_free(tensors);
    return ok && !joined ? ABSENT : value_tensor(joined);
}

bool parquet_stream_open(ParquetStream *stream, Input *input) {
    *stream = (ParquetStream){.file = ts_parquet_open(input)};
    return stream->file != NULL;
}

void parquet_stream_close(ParquetStream *stream) {
    value_release(stream->group);
    ts_parquet_release(stream->file);
    *stream = (ParquetStream){0};
}

// Rows are much quicker to take from a column that is on the host. One that cannot be read fails only if it is used.
static bool fetch_column(Value *column) {
    Tensor *tensor = column->as.tensor;
    if (ts_why_unreadable(tensor) || ts_fetch(tensor))
        return true;
    if (ts_error_status() != TS_INVALID)
        return false;
    value_replace(column, value_tensor(ts_unreadable(ts_type(tensor), &tensor->shape, ts_error_message())));
    return !value_failed(*column);
}

static bool read_next_group(ParquetStream *stream) {
    value_replace(&stream->group, NONE);
    stream->length = stream->position = 0;
    stream->group = read_row_groups(stream->file, stream->groups_read, 1);
    if (value_failed(stream->group))
        return false;
    Record *columns = stream->group.as.record;
    for (size_t i = 0; i < columns->count; i++)
        if (!fetch_column(&columns->values[i]))
            return false;
    if (columns->count > 0)
        stream->length = ts_dim(columns->values[0].as.tensor, 0);
    stream->groups_read++;
    return true;
}

Value parquet_stream_next(ParquetStream *stream) {
    while (stream->position == stream->length) {
        if (stream->groups_read == ts_parquet_row_groups(stream->file))
            return ABSENT;
        if (!read_next_group(stream))
            return FAILED;
    }
    return rows_at(stream->group, stream->position++);
}

// For rows and columns that have no names.
static Value name_columns(Value value) {
    bool is_matrix = value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) == 2;
    int64_t count = 1;
    if (is_matrix)
        count = ts_dim(value.as.tensor, 1);
    else if (value.kind == VALUE_TUPLE)
        count = (int64_t)value.as.tuple->count;
    Value record = record_new();
    for (int64_t i = 0; !value_failed(record) && i < count; i++) {
        char name[sizeof "column_" + TS_NUMBER_MAX];
        snprintf(name, sizeof name, "column_%" PRId64, i + 1);
        Value column;
        if (is_matrix)
            column = value_tensor(ts_select(value.as.tensor, 1, i));
        else
            column = value.kind == VALUE_TUPLE ? sequence_item(value, i) : value_retain(value);
        if (!record_set(&record, name, column))
            value_replace(&record, FAILED);
    }
    return record;
}

static Value table_of(Value value) {
    if (is_made_of_records(value))
        return to_table(value);
    if (!tabular_is_table(value)) {
        tabular_refuse("parquet", value, false);
        return FAILED;
    }
    Value named = name_columns(value);
    if (!value_failed(named))
        value_replace(&named, to_table(named));
    return named;
}

static bool bundle_columns(const Record *table, Bundle *columns) {
    if (table->count == 0)
        return ts_fail("parquet needs at least one column");
    for (size_t i = 0; i < table->count; i++) {
        const String *key = record_key(table, i);
        if (ts_rank(table->values[i].as.tensor) > 2)
            return ts_fail("a column of parquet is a vector or a matrix, but %s is %s" HINT
                           "`reshape` can make it a matrix, and safetensors holds any tensor",
                           TS_QUOTE(ts_string_bytes(key), ts_string_length(key)), VALUE_DESCRIBE(table->values[i]));
        String *name = ts_string_new(ts_string_bytes(key), ts_string_length(key));
        if (!name || !ts_bundle_add(columns, name, writable_tensor(table->values[i])))
            return false;
    }
    return true;
}

bool parquet_write(Sink *sink, Value value) {
    Value table = table_of(value);
    if (value_failed(table))
        return false;
    Bundle columns = {0};
    bool ok = bundle_columns(table.as.record, &columns) && ts_write_parquet(sink, &columns);
    ts_bundle_free(&columns);
    value_release(table);
    return ok;
}
