#include "stdlib/files/json/columns.h"

#include "interpreter/values/record.h"
#include "interpreter/values/tree.h"

bool json_is_flat(Value value) {
    if (value.kind != VALUE_RECORD)
        return false;
    for (size_t i = 0; i < value.as.record->count; i++) {
        Value field = value.as.record->values[i];
        if (!tree_is_leaf(field) || (field.kind == VALUE_TENSOR && ts_rank(field.as.tensor) > 0))
            return false;
    }
    return true;
}

bool json_columns_init(JsonColumns *table) {
    *table = (JsonColumns){.record = record_new()};
    return !value_failed(table->record);
}

void json_columns_free(JsonColumns *table) {
    for (size_t i = 0; i < table->count; i++)
        json_items_free(&table->columns[i]);
    ts_free(table->columns);
    value_release(table->record);
}

static bool pad_column(JsonItems *column, size_t rows) {
    while (column->count < rows)
        if (!json_items_push(column, NONE))
            return false;
    return true;
}

// The column of a key, which is added if it is new. NULL on failure.
static JsonItems *column_of(JsonColumns *table, const Key *key) {
    int64_t position = layout_find_key(table->record.as.record->layout, key);
    if (position >= 0)
        return &table->columns[position];
    if (!ts_reserve(&table->columns, &table->capacity, table->count + 1, sizeof(JsonItems)))
        return NULL;
    if (!record_set_key(&table->record, key, NONE))
        return NULL;
    JsonItems *column = &table->columns[table->count++];
    *column = (JsonItems){0};
    return column;
}

bool json_columns_add(JsonColumns *table, const Record *row) {
    for (size_t i = 0; i < row->count; i++) {
        JsonItems *column = column_of(table, &row->layout->keys[i]);
        if (!column || !pad_column(column, table->rows))
            return false;
        if (!json_items_push(column, value_retain(row->values[i])))
            return false;
    }
    table->rows++;
    return ts_keep_going();
}

Value json_columns_finish(JsonColumns *table, JsonDigits *digits) {
    Record *record = table->record.as.record;
    for (size_t i = 0; i < table->count; i++) {
        if (!pad_column(&table->columns[i], table->rows))
            return FAILED;
        record->values[i] = json_items_finish(&table->columns[i], true, digits, record_key(record, i));
        if (value_failed(record->values[i]))
            return FAILED;
    }
    return value_take(&table->record);
}
