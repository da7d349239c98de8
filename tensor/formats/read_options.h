// How to read a file, where that should not be detected.
#ifndef TENSOR_FORMATS_READ_OPTIONS_H
#define TENSOR_FORMATS_READ_OPTIONS_H

#include "tensor/formats/format.h"
#include "tensor/formats/tables/table.h"

enum { TS_MAX_SHEET_NAME = 255 };

// Zeroed options detect everything.
typedef struct {
    FileFormat format;
    Encoding encoding;
    int64_t skip;                      // lines before a table or JSON
    char sheet[TS_MAX_SHEET_NAME + 1]; // of a workbook; empty for its first
    TableOptions table;
} ReadOptions;

// Sets `sheet`, or fails if no sheet can have that name.
bool ts_sheet_named(const char *name, ReadOptions *options);

#endif
