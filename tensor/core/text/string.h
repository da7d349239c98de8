// Immutable byte strings: the elements of str tensors. Everywhere, NULL stands for the empty string.
#ifndef TENSOR_CORE_TEXT_STRING_H
#define TENSOR_CORE_TEXT_STRING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t refs, length;
    char bytes[]; // followed by a NUL that `length` does not count
} String;

// Gives NULL only on failure. With NULL for `bytes`, the caller fills them in.
String *ts_string_new(const char *bytes, size_t length);
void ts_string_release(String *string);

// Adds bytes, which must not be its own, to a string that nothing else holds, in amortised constant time for each. The
// string may move. On failure it is unchanged.
bool ts_string_append(String **string, const char *bytes, size_t length);

static inline String *ts_string_retain(String *string) {
    if (string)
        string->refs++;
    return string;
}

static inline size_t ts_string_length(const String *string) {
    return string ? string->length : 0;
}

static inline const char *ts_string_bytes(const String *string) {
    return string ? string->bytes : "";
}

// Unlike strchr, it never finds a NUL.
static inline bool ts_is_one_of(char c, const char *set) {
    while (*set && *set != c)
        set++;
    return *set;
}

// Orders by bytes, as memcmp does.
int ts_string_compare(const String *a, const String *b);

uint64_t ts_hash_bytes(const void *bytes, size_t length);

// Folds one more word into a hash.
static inline uint64_t ts_hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

#endif
