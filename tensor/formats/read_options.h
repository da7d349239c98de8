// How to read a file, where that should not be detected.
#ifndef TENSOR_FORMATS_READ_OPTIONS_H
#define TENSOR_FORMATS_READ_OPTIONS_H

#include "tensor/formats/format.h"
#include "tensor/formats/tables/table.h"

// Zeroed options detect everything.
typedef struct {
    FileFormat format;
    Encoding encoding;
    int64_t skip; // lines before a table or JSON
    bool lines;   // for a stream of text: each row is a line, as a string
    TableOptions table;
} ReadOptions;

#endif
