// Writing values: a program's result, `emit` and `save`.
#ifndef STDLIB_FILES_OUTPUT_H
#define STDLIB_FILES_OUTPUT_H

#include "interpreter/values/value.h"

// The default is pretty on a terminal, and otherwise text. The last two are only for files.
typedef enum {
    OUTPUT_DEFAULT,
    OUTPUT_TEXT,
    OUTPUT_PRETTY,
    OUTPUT_CSV,
    OUTPUT_TSV,
    OUTPUT_JSON,
    OUTPUT_NPY,
    OUTPUT_SAFETENSORS,
    OUTPUT_NPZ,
    OUTPUT_PNG,
} OutputFormat;

// A format for standard output. Fails with a message that lists them.
bool output_format_named(const char *name, OutputFormat *format);

// With `raw`, CSV text is not guarded against being run as a formula.
void output_configure(OutputFormat format, bool raw);

// The tensor of a value, contiguous and with its data, as the writers of tensor/formats/ need it.
Tensor *writable_tensor(Value value);

// Writes to standard output and flushes it. None writes nothing, and a dataset is passed over.
bool output_write(Vm *vm, Value value);

// Replaces a file atomically. The format is that of the path's extension, unless one is named. Leaves may be variables.
bool output_save(Vm *vm, const char *path, const char *format, bool raw, Value value);

#endif
