// Giving each distinct word or string a code, on all threads.
#ifndef TENSOR_TABLES_HASHING_H
#define TENSOR_TABLES_HASHING_H

#include "tensor/core/tensor.h"

typedef struct {
    const void *elements; // uint64_t, or `String *`
    int64_t count;
    bool are_strings;
} Items;

// It starts zeroed, and the caller frees `items`, also after a failure. Strings are borrowed.
typedef struct {
    void *items; // by code; for words it may be NULL
    int64_t count;
} DistinctItems;

// Sets a code for each item. The order of the codes depends on the threads, so it must not show in a result.
bool ts_hash_items(Items items, int32_t *codes, DistinctItems *distinct);

// Sets translated[i] to translation[codes[i]]. It may work in place.
bool ts_translate_codes(int32_t *translated, const int32_t *codes, int64_t count, const int32_t *translation);

#endif
