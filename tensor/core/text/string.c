#include "tensor/core/text/string.h"

#include <assert.h>
#include <string.h>

#include "tensor/core/memory.h"

String *ts_string_new(const char *bytes, size_t length) {
    size_t size = SIZE_MAX; // which the allocator refuses, in place of a sum that could wrap
    if (length < SIZE_MAX / 2)
        size = sizeof(String) + length + 1;
    String *string = ts_alloc(size);
    if (!string)
        return NULL;
    string->refs = 1;
    string->length = length;
    if (bytes)
        memcpy(string->bytes, bytes, length);
    string->bytes[length] = '\0';
    return string;
}

void ts_string_release(String *string) {
    if (!string)
        return;
    assert(string->refs > 0);
    if (--string->refs == 0)
        ts_free(string);
}

bool ts_string_append(String **string, const char *bytes, size_t length) {
    String *grown = *string;
    assert(grown->refs == 1);
    size_t needed = sizeof(String) + grown->length + length + 1;
    if (needed > ts_block_capacity(grown)) {
        grown = ts_realloc(grown, needed + grown->length / 4);
        if (!grown)
            return false;
    }
    memcpy(grown->bytes + grown->length, bytes, length);
    grown->length += length;
    grown->bytes[grown->length] = '\0';
    *string = grown;
    return true;
}

int ts_string_compare(const String *a, const String *b) {
    size_t length_a = ts_string_length(a);
    size_t length_b = ts_string_length(b);
    size_t common = length_a < length_b ? length_a : length_b;
    int order = memcmp(ts_string_bytes(a), ts_string_bytes(b), common);
    if (order != 0)
        return order;
    return (length_a > length_b) - (length_a < length_b);
}

uint64_t ts_hash_bytes(const void *bytes, size_t length) {
    const unsigned char *at = bytes;
    uint64_t hash = length;
    uint64_t word;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = ts_hash_mix(hash, word);
    }
    word = 0;
    for (size_t i = 0; i < length; i++)
        word = word << 8 | at[i];
    return ts_hash_mix(ts_hash_mix(hash, word), 0);
}
