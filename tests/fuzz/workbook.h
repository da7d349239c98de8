// A fuzzer cannot mend a zip archive's checksums, and so would never get to the XML inside a workbook.
#ifndef TESTS_FUZZ_WORKBOOK_H
#define TESTS_FUZZ_WORKBOOK_H

#include "tensor/formats/io/sink.h"

// Writes a workbook whose parts are the pieces of the bytes between NULs: its sheet, strings, styles, list of sheets
// and relationships.
void fuzz_write_workbook(Sink *archive, const char *bytes, size_t length);

#endif
