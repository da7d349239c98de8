// The items of a JSON array, or of a column of JSON Lines, gathered one by one into a tensor or a tuple.
#ifndef STDLIB_FILES_JSON_ITEMS_H
#define STDLIB_FILES_JSON_ITEMS_H

#include "stdlib/files/json/json.h"

// It starts zeroed. While all items are scalars they are kept unboxed, since a value for each is far larger.
typedef struct {
    Value tuple; // none while they are unboxed
    union JsonScalar *scalars;
    uint8_t *kinds;
    size_t count, capacity, kinds_capacity;
    unsigned seen;   // every kind so far
    int text_digits; // the most of any number
} JsonItems;

// Takes the item over.
bool json_items_push(JsonItems *items, Value item);

// Frees the items, and gives what they make. In a column of strings, null is the empty one. Rounding is noted
// under the key, which may be NULL.
Value json_items_finish(JsonItems *items, bool column, JsonDigits *digits, const String *key);
void json_items_free(JsonItems *items);

#endif
