#include "tensor/formats/binary/raw.h"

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

static void swap_bytes(void *data, size_t bytes, size_t word_bytes) {
    for (char *word = data, *end = word + bytes; word_bytes > 1 && word < end; word += word_bytes) {
        for (char *low = word, *high = word + word_bytes - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

void ts_settle_elements(DType dtype, void *data, size_t bytes, bool big_endian) {
    if (big_endian)
        swap_bytes(data, bytes, (size_t)ts_dtype_size(ts_real_dtype(dtype)));
    uint8_t *flags = data;
    for (size_t i = 0; dtype == TS_BOOL && i < bytes; i++)
        flags[i] = flags[i] != 0;
}

uint64_t ts_little_endian(const char *bytes, size_t length) {
    uint64_t value = 0;
    memcpy(&value, bytes, length);
    return value;
}
