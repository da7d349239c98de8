// Coded text: a str vector that is kept as its distinct strings and a small integer for each element.
//
// It is an ordinary tensor to all who do not ask. Its `String *` elements are written on first use, and hold no
// references, so neither making nor freeing them touches a string. Those who ask for the coding hash, compare and
// gather integers instead. A buffer with a coding is never overwritten.
#ifndef TENSOR_CORE_TEXT_CODED_TEXT_H
#define TENSOR_CORE_TEXT_CODED_TEXT_H

#include "tensor/core/tensor.h"

// Both are contiguous vectors on the host, with no history.
typedef struct TextCoding {
    Tensor *dictionary; // str; no two are equal, their order means nothing, and some may be unused
    Tensor *codes;      // i32 positions in it
} TextCoding;

void ts_coding_release(TextCoding *coding);

// Takes over both parts, also if one is NULL after a failure.
Tensor *ts_coded_text(TextCoding coding);

// Sets the coding of a computed str vector, for the caller to release. It stays zeroed if there is none, or if its
// dictionary is so much longer than the vector that work on the strings themselves is quicker.
bool ts_find_coding(const Tensor *text, TextCoding *coding);

// Lets the buffer of a contiguous str vector on the host keep a coding that was made for it, if that covers all of it.
bool ts_keep_coding(const Tensor *text, const TextCoding *coding);

// Whether a coding is of use to a vector of that length.
static inline bool ts_coding_repays(const Tensor *dictionary, int64_t length) {
    return dictionary->size / 4 <= length;
}

// For buffer.c: asks the source for a coding, and writes the elements of a buffer that has one.
bool ts_buffer_read_coding(Buffer *buffer);
bool ts_buffer_decode(Buffer *buffer);

#endif
