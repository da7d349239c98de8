// The values of a page, taken out of their encoding. Dictionary codes are left to decode.c.
#ifndef TENSOR_FORMATS_PARQUET_READ_VALUES_H
#define TENSOR_FORMATS_PARQUET_READ_VALUES_H

#include "tensor/formats/parquet/read/metadata.h"

// It starts zeroed, and serves page after page. The values may point into the page.
typedef struct {
    size_t count;
    const uint8_t *fixed;  // values of the column's `stored_bytes`, side by side and not aligned; a boolean is 0 or 1
    const TextSpan *spans; // or those of a BYTE_ARRAY column
    PageBuffer byte_buffer, span_buffer, length_buffer, prefix_buffer;
} PageValues;

bool ts_values_read(PageValues *values, const ParquetColumn *column, int64_t encoding, ByteCursor bytes, size_t count);
void ts_values_free(PageValues *values);

static inline TextSpan ts_value_bytes(const PageValues *values, const ParquetColumn *column, size_t position) {
    assert(position < values->count);
    if (column->stored_bytes == 0)
        return values->spans[position];
    return (TextSpan){(const char *)values->fixed + position * column->stored_bytes, column->stored_bytes};
}

// Makes elements of the values, for a column of any dtype but str.
bool ts_values_convert(const PageValues *values, const ParquetColumn *column, void *elements);

#endif
