// Parquet's ALP encoding, which keeps floats that have few decimal digits as small integers.
#ifndef TENSOR_FORMATS_PARQUET_READ_ALP_H
#define TENSOR_FORMATS_PARQUET_READ_ALP_H

#include "tensor/formats/parquet/bytes.h"

// Reads `count` floats of 4 or 8 bytes. What is read must lie in a PageBuffer.
bool ts_read_alp(ByteCursor bytes, size_t count, size_t item_bytes, void *floats);

#endif
