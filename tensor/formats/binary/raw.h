// What the binary formats share: elements as files store them.
#ifndef TENSOR_FORMATS_BINARY_RAW_H
#define TENSOR_FORMATS_BINARY_RAW_H

#include "tensor/core/tensor.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are read and written in the machine's byte order");

// The bytes of an array of that shape. Fails if the shape is too large.
bool ts_raw_size(const Shape *shape, size_t item_bytes, size_t *bytes);

// Makes numbers from a file into valid elements: in the machine's byte order, and with every bool 0 or 1.
void ts_normalise_elements(DType dtype, void *data, size_t bytes, bool big_endian);

// An unsigned integer of up to 8 bytes, stored least significant first.
uint64_t ts_little_endian(const char *bytes, size_t length);

#endif
