// From a cell as a worksheet stores it to what it is in the transcript.
#ifndef TENSOR_FORMATS_XLSX_CELLS_H
#define TENSOR_FORMATS_XLSX_CELLS_H

#include "tensor/formats/xlsx/transcript.h"
#include "tensor/formats/xlsx/workbook.h"

typedef enum { STORED_NUMBER, STORED_SHARED, STORED_TEXT, STORED_BOOLEAN, STORED_ERROR, STORED_ISO_DATE } StoredType;

typedef struct {
    int32_t row, column; // from 1 and from 0
    StoredType type;
    int64_t style;
    Sink value; // the text of its `v` or `is` element
} StoredCell;

// From a cell's `t` attribute, which may be NULL.
bool ts_stored_type_named(const char *name, StoredType *type);

// Adds a cell to the transcript, unless it is empty. It may change the cell's value.
bool ts_transcribe_stored(Transcript *transcript, const Workbook *workbook, StoredCell *cell);

#endif
