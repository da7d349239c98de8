// Values as rows and columns of text.
#ifndef STDLIB_FILES_TABULAR_H
#define STDLIB_FILES_TABULAR_H

#include "interpreter/values/value.h"
#include "tensor/formats/tables/table.h"

// Whether a value is a scalar, a vector, a matrix, a tuple of columns, or a record of columns or of scalars.
bool tabular_is_table(Value value);
bool tabular_write_table(Sink *sink, CellStyle style, Value value);

// Whether a value is a scalar, a vector, or a tuple or record of scalars.
bool tabular_is_row(Value value);

// Records why a value is not a table or, for an element of a dataset, not a row. `format` names what cannot hold it.
bool tabular_refuse(const char *format, Value value, bool as_row);

// `*header` starts as none. The first record is kept there, its keys are written, and later ones must have the same.
// In Markdown, a first row of another kind leaves its width there.
bool tabular_write_row(Sink *sink, CellStyle style, Value row, Value *header);

#endif
