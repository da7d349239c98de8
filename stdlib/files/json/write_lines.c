// Values as JSON Lines.
#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"
#include "stdlib/files/json/json.h"
#include "stdlib/files/output.h"
#include "tensor/core/time/datetime.h"

// A tensor whose rows are being written.
typedef struct {
    Tensor *values;
    bool as_dates;
} WrittenColumn;

static bool open_column(Value value, WrittenColumn *column) {
    column->values = writable_tensor(value);
    if (!column->values)
        return false;
    column->as_dates = ts_holds_only_dates(column->values);
    return true;
}

static bool end_line(Sink *sink) {
    ts_sink_byte(sink, '\n');
    return ts_sink_ok(sink) && ts_keep_going();
}

static bool write_object(Sink *sink, const Record *table, const WrittenColumn *columns, int64_t row) {
    for (size_t i = 0; i < table->count; i++) {
        const String *key = record_key(table, i);
        ts_sink_byte(sink, i == 0 ? '{' : ',');
        ts_json_write_string(sink, ts_string_bytes(key), ts_string_length(key), false);
        ts_sink_byte(sink, ':');
        if (!ts_json_write_row(sink, columns[i].values, row, columns[i].as_dates))
            return false;
    }
    ts_sink_byte(sink, '}');
    return end_line(sink);
}

static bool write_table(Sink *sink, const Record *table, int64_t rows) {
    WrittenColumn *columns = ts_alloc_zeroed(table->count, sizeof *columns);
    if (!columns)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < table->count; i++)
        ok = open_column(table->values[i], &columns[i]);
    for (int64_t row = 0; ok && row < rows; row++)
        ok = write_object(sink, table, columns, row);
    for (size_t i = 0; i < table->count; i++)
        ts_release(columns[i].values);
    ts_free(columns);
    return ok;
}

static bool write_tensor(Sink *sink, Value value) {
    WrittenColumn column;
    bool ok = open_column(value, &column);
    for (int64_t row = 0; ok && row < ts_dim(column.values, 0); row++)
        ok = ts_json_write_row(sink, column.values, row, column.as_dates) && end_line(sink);
    ts_release(column.values);
    return ok;
}

bool json_write_lines(Sink *sink, Value value) {
    int64_t rows;
    if (table_length(value, &rows))
        return write_table(sink, value.as.record, rows);
    if (value.kind == VALUE_TENSOR && ts_rank(value.as.tensor) > 0)
        return write_tensor(sink, value);
    size_t count = 1;
    const Value *items = value.kind == VALUE_TUPLE ? tree_children(value, &count) : &value;
    for (size_t i = 0; i < count; i++)
        if (!json_write(sink, items[i]) || !end_line(sink))
            return false;
    return true;
}
