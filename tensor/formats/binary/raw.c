#include "tensor/formats/binary/raw.h"

#include <assert.h>
#include <string.h>

bool ts_raw_size(const Shape *shape, size_t item_bytes, size_t *bytes) {
    int64_t size, total;
    if (!ts_shape_size(shape, &size))
        return false;
    if (__builtin_mul_overflow(size, item_bytes, &total))
        return ts_fail("the shape %s is too large", TS_SHOW(shape));
    *bytes = (size_t)total;
    return true;
}

static void reverse_bytes(char *word, size_t length) {
    for (size_t i = 0; i < length / 2; i++) {
        char byte = word[i];
        word[i] = word[length - 1 - i];
        word[length - 1 - i] = byte;
    }
}

void ts_normalise_elements(DType dtype, void *data, size_t bytes, bool big_endian) {
    char *elements = data;
    // Each part of a complex number is a word of its own.
    size_t word_bytes = (size_t)ts_dtype_size(ts_real_dtype(dtype));
    if (big_endian && word_bytes > 1)
        for (size_t at = 0; at < bytes; at += word_bytes)
            reverse_bytes(elements + at, word_bytes);
    if (dtype == TS_BOOL)
        for (size_t at = 0; at < bytes; at++)
            elements[at] = elements[at] != 0;
}

uint64_t ts_little_endian(const char *bytes, size_t length) {
    uint64_t value = 0;
    assert(length <= sizeof value);
    memcpy(&value, bytes, length);
    return value;
}
