// How to read a file, where that should not be detected.
#ifndef STDLIB_FILES_READ_OPTIONS_H
#define STDLIB_FILES_READ_OPTIONS_H

#include "interpreter/values/value.h"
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

// The parameters that `load` and `dataset.rows` have after their first.
#define READ_PARAMETERS \
    "format=none, header=none, delimiter=none, decimal=none, skip=0, quote=true, text=none, encoding=none"

// Options from the arguments of those parameters. They borrow from `*keep`, which the caller releases even on failure.
bool read_options_of(const Value *args, ReadOptions *options, Value *keep);

// From the argument of `encoding=`, which may be none.
bool read_encoding_of(Value value, Encoding *encoding);

// One character, or `\t` or `tab`.
bool read_delimiter_named(const char *text, char *delimiter);

#endif
