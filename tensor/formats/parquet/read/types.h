// The elements of a Parquet schema, and the dtypes that their types become.
#ifndef TENSOR_FORMATS_PARQUET_READ_TYPES_H
#define TENSOR_FORMATS_PARQUET_READ_TYPES_H

#include "tensor/formats/parquet/read/metadata.h"

// A group of fields, or a leaf. The numbers are as the file claims them.
typedef struct {
    TextSpan name;
    int64_t repetition;
    int64_t children;
    bool is_leaf;
    int64_t physical, length;

    // Its logical type, or else the one that its converted type stands for.
    int logical;
    int64_t scale;     // of a decimal
    int unit;          // of a time or a timestamp
    int64_t bit_width; // of an integer
    bool is_signed;
} SchemaElement;

SchemaElement ts_parquet_read_element(ThriftReader *reader);

// Sets how a column is stored, and its `stored_dtype`. A logical type that is unknown, or that does not suit the
// physical one, is ignored.
bool ts_parquet_set_type(ParquetColumn *column, const SchemaElement *leaf);

#endif
