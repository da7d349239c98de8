// What a workbook's sheets share, and the choice among them.
#ifndef TENSOR_FORMATS_XLSX_WORKBOOK_H
#define TENSOR_FORMATS_XLSX_WORKBOOK_H

#include "tensor/formats/xlsx/strings.h"
#include "tensor/formats/xlsx/styles.h"

typedef struct {
    String *name;
    String *id; // of its relationship
    bool hidden;
} SheetEntry;

// It starts zeroed.
typedef struct {
    Blob *package;
    Relationships relationships;
    SheetEntry *sheets;
    size_t sheet_count, sheet_capacity;
    bool from_1904;  // its dates count from that year, and not from 1900
    bool uncomputed; // it asks to be computed when it is opened, as the libraries that cannot compute do
    SharedStrings strings;
    CellStyles styles;
} Workbook;

// Reads the list of sheets from the rest of the input. The caller frees the workbook even after a failure.
bool ts_open_workbook(Input *input, Workbook *workbook);
void ts_workbook_free(Workbook *workbook);

// Reads the strings and styles, which cells refer to.
bool ts_load_workbook(Workbook *workbook);

// The sheet of a name, or else of a number from 1. For "", it is the first that has cells and is not hidden.
const SheetEntry *ts_choose_sheet(const Workbook *workbook, const char *name);

// The path of its part, or NULL if it is a chart or the like.
const char *ts_sheet_path(const Workbook *workbook, const SheetEntry *sheet);

// For messages: the names of the sheets, in quotes.
typedef struct {
    char text[1024];
} SheetNames;
SheetNames ts_sheet_names(const Workbook *workbook);

#endif
