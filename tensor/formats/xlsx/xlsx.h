// Reading Excel's xlsx workbooks (ECMA-376), one sheet at a time.
#ifndef TENSOR_FORMATS_XLSX_XLSX_H
#define TENSOR_FORMATS_XLSX_XLSX_H

#include "tensor/formats/read_options.h"

// Whether the zip archive that starts the input is an office document, as the name of its first member shows.
bool ts_starts_as_office_document(Input *input, bool *is_document);

// Puts the transcript of the sheet that the options choose in the input's place, and makes them the options for reading
// that as a table: see transcript.h. It leaves an input for the caller to close even if it fails.
bool ts_open_sheet(Input **input, ReadOptions *options);

#endif
