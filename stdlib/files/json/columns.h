// Flat objects, gathered by key into a table. A key that one of them lacks is null there.
#ifndef STDLIB_FILES_JSON_COLUMNS_H
#define STDLIB_FILES_JSON_COLUMNS_H

#include "stdlib/files/json/items.h"

typedef struct {
    Value record;       // the keys so far
    JsonItems *columns; // one for each of them
    size_t count, capacity, rows;
} JsonColumns;

// It must be freed even if this fails.
bool json_columns_init(JsonColumns *table);
void json_columns_free(JsonColumns *table);

bool json_columns_add(JsonColumns *table, const Record *row);

// Gives the record of the columns.
Value json_columns_finish(JsonColumns *table, JsonDigits *digits);

#endif
