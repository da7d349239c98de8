// Transcribing a worksheet from its XML.
#ifndef TENSOR_FORMATS_XLSX_WORKSHEET_H
#define TENSOR_FORMATS_XLSX_WORKSHEET_H

#include "tensor/formats/xlsx/transcript.h"
#include "tensor/formats/xlsx/workbook.h"

// The transcript of the sheet at a path in a loaded workbook. It fills in the extent, which starts zeroed. Warnings go
// to the listener of `file`.
Blob *ts_transcribe_worksheet(const Workbook *workbook, const char *path, const Input *file, SheetExtent *extent);

#endif
